"""Editing the text of an OBO file, line by line. New stanzas go in the order of ids."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ontograft.export.changes import OBSOLETE, Changes, Edge, by_child, links_of
from ontograft.export.merging.splicing import Block, Splice, cut, sorted_insertions, spliced
from ontograft.export.obo import added_lines, term_stanzas, typedef_stanza, write_obo_patch
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath
from ontograft.runtime.saved_text import SavedText
from ontograft.tables import write_output

_CLAUSE_LINE = re.compile(r"(?<![^\r\n])[ \t]*+[^\s!][^\r\n]*+")
_NAME_TAG = re.compile(r"(?i)\A\s*+name\s*+:[ \t]*+")
# The tags that the format puts after the definition, in its order.
_LATE_TAGS = (
    "synonym",
    "xref",
    "builtin",
    "property_value",
    "is_a",
    "intersection_of",
    "union_of",
    "equivalent_to",
    "disjoint_from",
    "relationship",
    "created_by",
    "creation_date",
    "is_obsolete",
    "replaced_by",
    "consider",
)


@dataclass
class _Stanza:
    """The header or a stanza, with the lines that are not empty or comments."""

    kind: str
    lines: list[re.Match[str]] = field(default_factory=list)
    id: str = ""

    @property
    def block(self) -> Block:
        start = self.lines[0].start()
        return Block(self.id, start, start, self.lines[-1].end())


def edit(changes: Changes, ontology: Ontology, path: FilePath, syntax: str) -> set[Edge]:
    """Write the ontology's own file with the changes made, and give the edges that were removed."""
    saved = SavedText.read(ontology.sources[0], ontology.encoding)
    text = saved.text
    stanzas = _split_stanzas(text)
    edits = {edit.id: edit for edit in changes.edits}
    deleted_parents = by_child(changes.deleted)
    renamed = changes.obsolete_labels(ontology)
    removed: set[Edge] = set()
    cuts, additions = [], []
    for stanza in stanzas:
        if stanza.kind != "term":
            continue
        for line in stanza.lines if stanza.id in deleted_parents or stanza.id in renamed else ():
            if (parent := _parent(line[0], ontology)) in deleted_parents.get(stanza.id, ()):
                cuts.append(cut(text, *line.span()))
                removed.add(Edge(stanza.id, parent))
            elif stanza.id in renamed and (tag := _NAME_TAG.match(line[0])):
                cuts.append(Splice(line.start() + tag.end(), line.start() + tag.end(), OBSOLETE))
    if cuts:
        text = spliced(text, cuts)
        stanzas = _split_stanzas(text)
    for stanza in stanzas:
        if stanza.kind == "term" and stanza.id in edits:
            lines = added_lines(edits.pop(stanza.id), changes, ontology)
            additions += [_insertion(line, stanza) for line in lines]

    # What is left in `edits` belongs to terms that other files declare.
    terms = [*changes.new_terms, *edits.values()]
    new_terms = zip(
        (term.id for term in terms), term_stanzas(terms, changes, ontology), strict=True
    )
    additions += _new_stanzas(text, stanzas, "term", dict(new_terms))
    relations = {link.property for term in terms for link in links_of(term)}
    typedefs = {
        ontology.relation_name(relation): typedef_stanza(relation, ontology)
        for relation in relations - ontology.properties.keys()
    }
    additions += _new_stanzas(text, stanzas, "typedef", typedefs)
    write_output(path, saved.encode(spliced(text, additions), path))
    return removed


def convert(ontology: Ontology, path: FilePath, syntax: str) -> None:
    """Write every term of an ontology that was read from another format."""
    write_obo_patch(Changes.creating(ontology), ontology, path)


def _split_stanzas(text: str) -> list[_Stanza]:
    stanzas = [_Stanza("header")]
    for line in _CLAUSE_LINE.finditer(text):
        words = line[0].lstrip()
        if words.startswith("["):
            stanzas.append(_Stanza(words[1:].partition("]")[0].strip().lower()))
        stanza = stanzas[-1]
        stanza.lines.append(line)
        if not stanza.id and (clause := _clause(words))[0] == "id":
            stanza.id = clause[1]
    return [stanza for stanza in stanzas if stanza.lines]


def _new_stanzas(
    text: str, stanzas: list[_Stanza], kind: str, new: dict[str, list[str]]
) -> Iterator[Splice]:
    blocks = [stanza.block for stanza in stanzas if stanza.kind == kind]
    texts = {id: "\n".join(lines) for id, lines in new.items()}
    return sorted_insertions(text, blocks, texts, lambda _: "\n\n", stanzas[-1].block.end)


def _insertion(clause: str, stanza: _Stanza) -> Splice:
    """Put a clause where the format's order of tags has it, sorted among those of its own tag."""
    tag, _ = _clause(clause)
    later_tags = _LATE_TAGS[_LATE_TAGS.index(tag) + 1 :]
    end = stanza.lines[0].end()
    for line in stanza.lines[1:]:
        other, _ = _clause(line[0])
        if other in later_tags or (other == tag and line[0].lower() > clause.lower()):
            break
        end = line.end()
    return Splice(end, end, f"\n{clause}")


def _clause(line: str) -> tuple[str, str]:
    """A line's tag, and the ids that follow it."""
    tag, _, value = line.partition(":")
    ids = value.partition("!")[0].partition("{")[0].replace("\\", "")
    return tag.strip().lower(), " ".join(ids.split())


def _parent(line: str, ontology: Ontology) -> str:
    """The parent that a line states along the followed relation, if it states one."""
    tag, value = _clause(line)
    if "gci_relation" in line or 'all_only="true"' in line:
        return ""
    if not ontology.relation:
        return value if tag == "is_a" else ""
    name, _, filler = value.partition(" ")
    names = ontology.relation, ontology.relation_name(ontology.relation)
    follows = tag == "relationship" and name in names
    return filler if follows else ""
