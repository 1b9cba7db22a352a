"""Aligning on the review page, which also opens any tool's SSSOM or OAEI file."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ontograft.alignment.job import align
from ontograft.alignment.kind import BatchSides
from ontograft.alignment.lookup import subject_entity
from ontograft.alignment.mappings import SHEET_COLUMNS, Mapping
from ontograft.alignment.reading import Statement, read_mappings
from ontograft.alignment.round_trip import is_sssom_table
from ontograft.core.assistant import HIT_COUNT, PICKED, Assistant, JobForm, MadeSheet
from ontograft.core.sheets import MARK_COLUMN
from ontograft.core.state import DerivedIndex, ReviewState
from ontograft.core.status import decision_status, kind_of
from ontograft.core.term_search import Hit, TermSearch
from ontograft.core.workspace import Workspace, file_name
from ontograft.decisions import Item, Option
from ontograft.errors import OptionError, option
from ontograft.export.sssom import EXACT, NO_TERM
from ontograft.link import LinkSheet
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath, read_bytes, read_opening, source_name
from ontograft.tables import Cell, Table

_OPENING_BYTES = 1 << 16


class AlignAssistant(Assistant):
    """Runs `align` between the server's ontology and its target."""

    @property
    def form(self) -> JobForm:
        target = self.workspace.target
        title = f"Align with {file_name(target) if target else 'the target'}"
        hint = "Mappings to a second ontology, if the server was started with one."
        return JobForm(title, hint, takes_sheet=False, is_available=target is not None)

    def make_sheet(self) -> MadeSheet:
        workspace = self.workspace
        if not workspace.target:
            raise OptionError(f"to align, start the server with {option('target')}")
        alignment = align(workspace.ontology, workspace.target, workspace.encoder)
        rows = [*alignment.rows(), *alignment.review_rows()]
        return MadeSheet("mappings.tsv", alignment.columns, dict.fromkeys(map(tuple, rows)))

    def recognises(self, path: FilePath, table: Table | None) -> bool:
        if table and table.find("object_id") is not None:
            return _is_mapping_file(path, table)
        opening = read_opening(path, _OPENING_BYTES)
        return b"<Alignment" in opening or b"curie_map" in opening

    def convert(self, path: FilePath, table: Table | None) -> MadeSheet | None:
        """OAEI's format as a sheet of mappings, and SSSOM's literal mappings as one of links.

        Other SSSOM is opened as it is, so that it can be handed back whole.
        """
        if not _is_mapping_file(path, table):
            return None
        statements = read_mappings(path)
        name = f"{source_name(path).partition('.')[0]}.tsv"
        if statements and not any(statement.subject.id for statement in statements):
            return _link_sheet(name, statements, self.workspace.ontology)
        if table and is_sssom_table(table):
            return None
        rows = []
        for statement in statements:
            mapping = Mapping(statement.subject, statement.object, statement.predicate)
            row = mapping.row(status="", accept=_mark(statement))
            row[SHEET_COLUMNS.index("confidence")] = _confidence(statement)
            rows.append(row)
        return MadeSheet(name, SHEET_COLUMNS, rows)

    def subject_term(self, item: Item, state: ReviewState) -> tuple[Ontology, str] | None:
        subjects = state.derived(BatchSides).of(item).subjects
        id = subjects.live(subject_entity(item)) if subjects else None
        return (subjects.ontology, id) if subjects and id else None

    def option_ontology(self, item: Item, state: ReviewState) -> Ontology | None:
        objects = state.derived(BatchSides).of(item).objects
        return objects.ontology if objects else None

    def details(self, item: Item, state: ReviewState) -> dict[str, Any]:
        """`label` is the subject's own in its ontology, for a file that gives none."""
        ontology, id = self.subject_term(item, state) or (state.ontology, "")
        term = ontology.terms.get(id) or ontology.properties.get(id)
        return {"label": term.label if term else item.subject.text}

    def warning(self, item: Item, option: Option, state: ReviewState) -> str:
        others = state.derived(_ExactMatches).others(item, option)
        return f"“{others[0].subject.text}” is an exact match of this already" if others else ""

    def search(self, item: Item, query: str, state: ReviewState) -> list[Hit]:
        """The classes and properties of the objects' ontology."""
        ontology = self.option_ontology(item, state)
        if ontology is None:
            advice = f"start the server with {option('target')}"
            raise OptionError(f"to search the other ontology, {advice}")
        build = _source_search if ontology is state.ontology else _target_search
        return self.workspace.shared(build)(ontology.id(query.strip()), HIT_COUNT)

    def picked_option(self, hit: Hit) -> Option:
        return Option(hit.id, evidence=PICKED, predicate=EXACT)


class _ExactMatches(DerivedIndex):
    """The items that are accepted as an exact match, by the id of their object."""

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._items: dict[str, set[int]] = defaultdict(set)
        self.update(state.judged())

    def update(self, items: Sequence[Item]) -> None:
        for item in items:
            for accepted in item.accepted if kind_of(item).has_target else ():
                self._items[accepted.id].add(item.id)

    def others(self, item: Item, option: Option) -> list[Item]:
        """Those of other subjects that have this option's object, as their verdicts stand now."""
        state = self.state
        return [
            other
            for other in map(state.item, sorted(self._items.get(option.id, ())))
            if other.subject.id != item.subject.id
            and decision_status(other, state).state == "accepted"
            and any((o.id, o.predicate) == (option.id, EXACT) for o in other.accepted)
        ]


def _is_mapping_file(path: FilePath, table: Table | None) -> bool:
    """Whether an upload is SSSOM or OAEI's format, and not a sheet with a place for marks."""
    if table and table.find(MARK_COLUMN) is not None:
        return False
    if table and table.find("object_id") is not None:
        has_own_columns = table.find("mapping_justification", "predicate_modifier") is not None
        if has_own_columns or table.preamble:
            return True
    if table and table.find("confidence") is not None:
        return False
    return read_bytes(path).lstrip(b"\xef\xbb\xbf \r\n\t").startswith((b"<", b"#"))


def _link_sheet(name: str, statements: Sequence[Statement], ontology: Ontology) -> MadeSheet:
    """SSSOM's literal mappings lead from texts to terms, as the rows of `link` do."""
    rows = [
        LinkSheet.short_row(
            s.subject.label,
            "" if s.object.id == NO_TERM else ontology.id(s.object.iri or s.object.id),
            s.object.label,
            _confidence(s),
            _mark(s),
        )
        for s in statements
    ]
    return MadeSheet(name, LinkSheet.short_columns, rows)


def _mark(statement: Statement) -> str:
    """A file's mappings are there to be reviewed, so only a Not is taken as decided."""
    return "no" if statement.accepted is False else ""


def _confidence(statement: Statement) -> Cell:
    return "" if statement.confidence is None else statement.confidence


def _source_search(workspace: Workspace) -> TermSearch:
    return _entity_search(workspace.ontology)


def _target_search(workspace: Workspace) -> TermSearch:
    return _entity_search(workspace.target or Ontology([]))


def _entity_search(ontology: Ontology) -> TermSearch:
    properties = (each for each in ontology.properties.values() if not each.obsolete)
    return TermSearch([*ontology.terms.values(), *properties])
