"""Placements as items to review, and which of them a threshold may take."""

from collections.abc import Iterable

from ontograft.core.inputs import Inputs
from ontograft.core.kind import Question
from ontograft.core.sheets import id_and_label, one_line
from ontograft.decisions import Item, Option, Subject
from ontograft.hierarchy.kind import NewTermKind
from ontograft.place.results import NEW, NO_FIT, PLACEABLE, Placement
from ontograft.place.sheet import CONFIDENCE_DIGITS, PlacementSheet


class PlacementKind(NewTermKind[Placement]):
    """The results of `place`."""

    name = "placement"
    sheet = PlacementSheet()
    addable_statuses = ("", NO_FIT, *PLACEABLE)
    unique_status = NEW

    def questions(
        self, result: Placement, position: int, inputs: Inputs | None
    ) -> Iterable[Question]:
        term = result.term
        if not term.label.strip():
            return []
        other_id, other_label = id_and_label(result.match)
        subject = Subject(
            one_line(term.label),
            term.id,
            definition=one_line(term.definition),
            synonyms=tuple(synonym.text for synonym in term.synonyms),
            status=result.status,
            other_id=other_id,
            other_label=other_label,
            request=tuple((header, cell.strip()) for header, cell in term.request if cell.strip()),
            proposals=result.proposals,
        )
        options = [
            Option(
                *id_and_label(place.parent),
                round(place.confidence, CONFIDENCE_DIGITS),
                place.evidence,
                *id_and_label(place.child),
            )
            for place in result.positions
        ]
        return [(subject, options)]

    def objection(self, item: Item, option: Option) -> str:
        if item.subject.status not in ("", *PLACEABLE):
            return f"with the status “{item.subject.status}”"
        if option.child_id:
            return "above an existing term, which would move"
        return "" if option.id else "as a new root"
