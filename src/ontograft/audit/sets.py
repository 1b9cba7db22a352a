"""The files of a job's set, as both a transfer file and an experiment name them."""

from dataclasses import dataclass
from pathlib import Path

from ontograft.errors import OntograftError
from ontograft.ontology import Ontology
from ontograft.place.protocol import Split, given_split


@dataclass(frozen=True)
class AlignFiles:
    source: Path
    target: Path
    reference: Path


@dataclass(frozen=True)
class LinkFiles:
    ontology: Path
    labelled: Path | None = None


@dataclass(frozen=True)
class PlaceFiles:
    ontology: Path
    queries: Path | None = None
    gold: Path | None = None

    def __post_init__(self) -> None:
        if self.gold and not self.queries:
            raise OntograftError("gold needs queries")

    def given(self, ontology: Ontology) -> Split | None:
        """The split that the files give, if they give one."""
        return given_split(ontology, self.queries, self.gold) if self.queries else None
