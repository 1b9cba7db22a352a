from pathlib import Path

from ontograft.files import FilePath, read_bytes
from ontograft.ontology.build import build_property, build_term
from ontograft.ontology.obo import read_obo
from ontograft.ontology.ontology import Ontology


def load(paths: list[FilePath], language: str, encoding: str | None) -> Ontology:
    documents = [read_obo(read_bytes(p).decode(encoding or "utf-8-sig"), str(p)) for p in paths]
    terms = {id: facts for d in reversed(documents) for id, facts in d.terms.items()}
    first = documents[0]
    ontology = Ontology(
        (build_term(id, facts, language) for id, facts in terms.items()),
        (build_property(id, facts, language) for id, facts in first.properties.items()),
        prefixes=first.prefixes,
        base=first.base,
    )
    ontology.sources, ontology.format = tuple(map(Path, paths)), first.format
    return ontology
