"""Findings that a curator has rejected, in a sheet or on the page, so that none comes back."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ontograft.checking.kind import FindingKind
from ontograft.checking.results import DISJOINT_PARENTS, DUPLICATE, LOGICAL, REMOVALS, Finding
from ontograft.core.decisions import read_sheet, sheet_kind
from ontograft.core.ids import decisions_path
from ontograft.core.scope import IS_A, Scope, sheet_ontology
from ontograft.core.sheets import SheetReading, id_and_label
from ontograft.core.state import ReviewState
from ontograft.core.status import load_state
from ontograft.decisions import Item, Store
from ontograft.errors import InputError
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath, is_sqlite

Change = tuple[str, ...]
"""One part of a finding's fix: what is done, and to which two terms."""


class Rejections:
    """The changes that were rejected. A finding is in it if it would make any of them.

    So a wrong parent that was kept does not return with another proposal, nor a parent that was
    turned down as another kind of finding.

    Args:
        items: Judged findings, in the order of their verdicts. An acceptance lifts a rejection.
    """

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._changes: set[Change] = set()
        for item in items:
            subject = item.subject
            for option, is_right in sorted(item.verdicts(), key=lambda verdict: verdict[1]):
                changes = _changes(subject.status, subject.id, subject.other_id, option.id)
                if is_right:
                    self._changes.difference_update(changes)
                else:
                    self._changes.update(changes)

    @classmethod
    def load(cls, ontology: Ontology, files: Sequence[FilePath]) -> "Rejections":
        """Those in the ontology's usual file of decisions, and in some such files or sheets."""
        usual = Path(decisions_path(None, ontology))
        paths = [usual, *files] if is_sqlite(usual) else files
        return cls(item for path in paths for item in _read(path, ontology))

    def __contains__(self, finding: Finding) -> bool:
        current, _ = id_and_label(finding.current)
        changes = _changes(finding.kind, finding.term.id, current, finding.proposed.id)
        return not self._changes.isdisjoint(changes)


def judged_findings(state: ReviewState) -> list[Item]:
    """The findings of a review that have a verdict, and were made along the same hierarchy."""
    relation = state.ontology.relation or ""
    findings = (item for item in state.judged() if item.kind == FindingKind.name)
    return [item for item in findings if state.batches[item.batch].relation == relation]


def _read(path: FilePath, ontology: Ontology) -> list[Item]:
    if is_sqlite(path):
        with Store(path) as store:
            return judged_findings(load_state(Scope(ontology), store))
    table = read_sheet(path)
    kind = sheet_kind(table)
    if not isinstance(kind, FindingKind):
        raise InputError(table.source, "neither a sheet of findings nor a file of decisions")
    sheet_ontology(table, ontology, ontology.relation or IS_A)
    return kind.read(table, SheetReading(ontology), marked_only=True)


def _changes(kind: str, term: str, current: str, proposed: str) -> Iterator[Change]:
    if kind == DUPLICATE:
        yield "merge", *sorted([term, proposed])
        return
    # To turn down a guess about an edge is not to overrule what the axioms later prove about it.
    grounds = kind if kind in LOGICAL else "learnt"
    if current:
        yield "remove", grounds, term, current
    if kind not in REMOVALS:
        yield "add", grounds, term, proposed
    elif kind == DISJOINT_PARENTS:  # The next run may choose the other of two disjoint parents.
        yield "remove", grounds, term, proposed
