"""From the shared options to what they name."""

from pathlib import Path

from ontograft.ontology import Ontology


def load_ontology(
    path: Path,
    more: list[Path] | None,
    language: str,
    encoding: str | None,
    relation: str | None = None,
) -> Ontology:
    ontology = Ontology.load(path, *(more or ()), language=language, encoding=encoding)
    return ontology.following(relation) if relation else ontology
