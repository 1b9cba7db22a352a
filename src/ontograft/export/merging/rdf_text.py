"""What editing Turtle and RDF/XML has in common: the spans of the text, and their triples.

No parser says where a triple is stated. So the text is parsed with a marker triple after each
span, and the triples between two markers are those that the span states.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field

from pyoxigraph import NamedNode, Quad

from ontograft.export.merging.descriptions import (
    Anonymous,
    Descriptions,
    PropertyValue,
    predicate_order,
    reified_axioms,
)
from ontograft.export.merging.splicing import (
    Block,
    Splice,
    line_end,
    sorted_insertions,
    spliced,
    usual_lead,
)
from ontograft.ontology.vocabulary import OWL

MARKER = NamedNode("urn:ontograft:marker")
_ANNOTATED_SOURCE = NamedNode(OWL + "annotatedSource")


@dataclass(slots=True)
class Span:
    """A stretch of text, with its smaller parts or else the triples that it states.

    Attributes:
        subject: The node that it is about.
    """

    start: int
    end: int
    parts: list["Span"] = field(default_factory=list)
    quads: list[Quad] = field(default_factory=list)
    subject: object = None

    def all_quads(self) -> Iterator[Quad]:
        yield from self.quads
        for part in self.parts:
            yield from part.all_quads()

    def is_removed(self, removed: Set[Quad]) -> bool:
        quads = list(self.all_quads())
        return bool(quads) and removed >= set(quads)

    @property
    def predicate(self) -> str:
        """The IRI of the predicate by which it says something of its subject."""
        found = (q for q in self.all_quads() if q.subject == self.subject)
        return next((quad.predicate.value for quad in found), "")


def assign_to_spans(marked: Iterable[Quad], spans: list[Span]) -> Iterator[Quad]:
    """The triples without the markers. Each is also added to the span that states it."""
    index = 0
    for quad in marked:
        if quad.object == MARKER:
            spans[index].subject = quad.subject
            index += 1
        else:
            spans[index].quads.append(quad)
            yield quad


class RdfText(ABC):
    """The text of a valid file.

    Attributes:
        quads: Its triples.
        entries: Its outermost statements or elements. Their parts are their predicates.
        indent: What an entry's lines start with.
    """

    text: str
    quads: list[Quad]
    entries: list[Span]
    indent = ""
    _entries_start = 0
    _default_lead = "\n\n"

    @abstractmethod
    def __init__(self, text: str, source: str) -> None:
        """`source` is the file's name, against which the loader resolves relative IRIs."""

    @abstractmethod
    def triples_in(self, text: str, source: str) -> Iterable[Quad]:
        """The triples of another text in this syntax."""

    @abstractmethod
    def without(self, removed: Set[Quad]) -> str:
        """The text without these triples."""

    @abstractmethod
    def _entry_lines(self, subject: str | None, statements: Iterable[PropertyValue]) -> list[str]:
        """A new entry. With no subject, it is a blank node's."""

    @abstractmethod
    def _insertion_within(self, entry: Span, statement: PropertyValue) -> Splice | None:
        """Add a statement to an entry as lines of its own, if the entry's layout allows."""

    def with_statements(self, descriptions: Descriptions, terms: Set[str]) -> str:
        """The text with more statements, each with its subject's others.

        Args:
            descriptions: The statements to add.
            terms: The IRIs of the terms, among which a new subject is sorted.
        """
        blocks, first_entries = self._blocks()
        term_blocks = [block for iri, block in blocks.items() if iri in terms]
        lead = usual_lead(self.text, term_blocks, self._default_lead + self.indent)
        splices: list[Splice] = []
        new = {}
        for iri, statements in descriptions.items():
            axioms = list(reified_axioms(iri, statements))
            if iri not in blocks:
                new[iri] = self._entries_text(iri, statements, axioms)
                continue
            placed = [self._insertion_within(first_entries[iri], each) for each in statements]
            splices += filter(None, placed)
            rest = [each for each, splice in zip(statements, placed, strict=True) if not splice]
            if rest or axioms:
                at = line_end(self.text, blocks[iri].end)
                splices.append(
                    Splice(at, at, f"\n{self.indent}{self._entries_text(iri, rest, axioms)}")
                )
        end = self.entries[-1].end if self.entries else self._entries_start
        splices += sorted_insertions(self.text, term_blocks, new, lead, end)
        return spliced(self.text, splices)

    def _entries_text(
        self, iri: str, statements: list[PropertyValue], axioms: list[Anonymous]
    ) -> str:
        lines = self._entry_lines(iri, statements) if statements else []
        for axiom in axioms:
            lines += self._entry_lines(None, axiom.statements)
        return f"\n{self.indent}".join(lines)

    def _blocks(self) -> tuple[Mapping[str, Block], Mapping[str, Span]]:
        """By IRI, a subject's first run of entries with its axioms, and its first entry."""
        runs: dict[str, list[Block]] = defaultdict(list)
        first_entries: dict[str, Span] = {}
        current, position = None, self._entries_start
        for entry in self.entries:
            about = entry.subject
            if not isinstance(about, NamedNode):
                sources = (q.object for q in entry.all_quads() if q.predicate == _ANNOTATED_SOURCE)
                about = next(sources, None)
            iri = about.value if isinstance(about, NamedNode) else None
            if current and iri == current.key:
                current.end = entry.end
            elif iri and about is entry.subject:
                current = Block(iri, position, entry.start, entry.end, name=iri)
                runs[iri].append(current)
                first_entries.setdefault(iri, entry)
            else:
                current = None
            position = entry.end
        return {iri: blocks[0] for iri, blocks in runs.items()}, first_entries


def parts_before(entry: Span, statement: PropertyValue) -> int:
    """How many of an entry's parts a new statement follows.

    It goes after the last that has its predicate, or else where the OWL API would sort it.
    """
    predicates = [part.predicate for part in entry.parts]
    order = predicate_order(statement.predicate)
    same = [at for at, each in enumerate(predicates, 1) if each == statement.predicate]
    earlier = [at for at, each in enumerate(predicates, 1) if predicate_order(each) < order]
    return max(same or earlier, default=0)
