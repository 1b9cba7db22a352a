"""Changes as a Turtle patch, in OWL's vocabulary or in SKOS's, whichever the ontology uses.

It is written as text, and not by an RDF library, so that each id has its label in a comment.
"""

import json
import re
from collections.abc import Sequence

from ontograft.export.changes import Changes
from ontograft.export.conventions import PREFIXES, TYPE, XREF, deletion_note, standard_curie
from ontograft.export.statements import Statements, TermStatement, Text, Value
from ontograft.ontology import Expression, Ontology, Restriction, Term
from ontograft.ontology.vocabulary import OWL
from ontograft.runtime.files import FilePath
from ontograft.tables import write_output

_PREFIXED_NAME = re.compile(r"([A-Za-z]\w*):(\w[\w-]*)", re.ASCII)


def write_turtle_patch(changes: Changes, ontology: Ontology, path: FilePath | None) -> None:
    """Write changes as a Turtle document of their own."""
    write_output(path, turtle_text(changes, ontology).encode())


def turtle_text(changes: Changes, ontology: Ontology, *, notes: bool = True) -> str:
    """The statements that the changes add. With `notes`, comments list what must be removed."""
    writer = _TermWriter(changes, ontology)
    blocks = [writer.block(term) for term in (*changes.new_terms, *changes.edits)]
    prefixes = [f"@prefix {name}: <{iri}> ." for name, iri in sorted(writer.prefixes.items())]
    note = "\n".join(f"# {line}" for line in deletion_note(changes, ontology)) if notes else ""
    parts = ["\n".join(prefixes), note, *blocks]
    return "\n\n".join(filter(None, parts)) + "\n"


class _TermWriter:
    """Writes terms, and notes the prefixes that they use."""

    def __init__(self, changes: Changes, ontology: Ontology) -> None:
        self.changes = changes
        self.ontology = ontology
        self.statements = Statements(changes, ontology)
        self.prefixes: dict[str, str] = {}

    def block(self, term: Term) -> str:
        """All the statements about one term, and an `owl:Axiom` for each that has sources."""
        subject = self._node(term.id)
        statements = self.statements.of(term)
        heading = subject + ("" if term.label else self._comment(term.id))
        blocks = [self._paragraph(heading, statements)]
        for statement in statements:
            if statement.sources:
                blocks.append(self._paragraph("[]", _reified(term.id, statement)))
        return "\n\n".join(blocks)

    def _paragraph(self, heading: str, statements: Sequence[TermStatement]) -> str:
        lines = [heading]
        for index, statement in enumerate(statements, 1):
            property = "a" if statement.property == TYPE else self._node(statement.property)
            end = "." if index == len(statements) else ";"
            value = statement.value
            lines.append(f"    {property} {self._value(value)} {end}{self._comment(value)}")
        return "\n".join(lines)

    def _value(self, value: Value) -> str:
        match value:
            case Text("true", datatype="xsd:boolean"):
                return "true"
            case Text(text, language, datatype):
                # JSON's escapes are a subset of Turtle's.
                literal = json.dumps(text, ensure_ascii=False)
                if datatype:
                    return f"{literal}^^{self._use(datatype)}"
                return f"{literal}@{language}" if language else literal
            case Restriction(property, filler):
                return (
                    f"[ a {self._use('owl:Restriction')} ; owl:onProperty {self._node(property)} ; "
                    f"owl:someValuesFrom {self._node(filler)} ]"
                )
            case Expression(_, classes, restrictions):
                parts = " ".join([*map(self._node, classes), *map(self._value, restrictions)])
                return f"[ a {self._use('owl:Class')} ; owl:intersectionOf ( {parts} ) ]"
            case _:
                return self._node(value)

    def _use(self, curie: str) -> str:
        """A CURIE of a standard vocabulary, whose prefix is noted for declaring."""
        prefix = curie.partition(":")[0]
        self.prefixes[prefix] = PREFIXES[prefix]
        return curie

    def _node(self, id: str) -> str:
        """An id or IRI as a prefixed name if Turtle can write it so, or else as an IRI."""
        iri = self.ontology.iri(id)
        if (curie := standard_curie(iri)) != iri:
            return self._use(curie)
        id = self.ontology.id(id)
        if name := _PREFIXED_NAME.fullmatch(id):
            namespace = iri.removesuffix(name[2])
            if PREFIXES.get(name[1], namespace) == namespace:
                self.prefixes[name[1]] = namespace
                return id
        return f"<{iri}>"

    def _comment(self, value: Value) -> str:
        """The label of a term, or a class expression in words."""
        words = ""
        if isinstance(value, str):
            words = self.changes.label(value, self.ontology)
        elif not isinstance(value, Text):
            words = self.changes.in_words(value, self.ontology)
        return f"  # {words}" if words else ""


def _reified(id: str, statement: TermStatement) -> list[TermStatement]:
    """What is said of the `owl:Axiom` that gives a statement its sources."""
    return [
        TermStatement(TYPE, OWL + "Axiom"),
        TermStatement(OWL + "annotatedSource", id),
        TermStatement(OWL + "annotatedProperty", statement.property),
        TermStatement(OWL + "annotatedTarget", statement.value),
        *(TermStatement(XREF, Text(source)) for source in statement.sources),
    ]
