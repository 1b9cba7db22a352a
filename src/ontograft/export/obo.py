"""Writing OBO: the stanzas of new and edited terms, and a patch that is made of those."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ontograft.export.changes import (
    Changes,
    links_of,
    named_terms,
    translations,
)
from ontograft.export.conventions import deletion_note, is_obo_curie
from ontograft.ontology import Annotation, Ontology, Restriction, Synonym, Term
from ontograft.ontology.ids import OBO, prefix_of
from ontograft.runtime.files import FilePath
from ontograft.tables import write_output


def write_obo_patch(changes: Changes, ontology: Ontology, path: FilePath | None) -> None:
    """Write changes as an OBO document of their own."""
    write_output(path, obo_text(changes, ontology).encode())


def obo_text(changes: Changes, ontology: Ontology) -> str:
    """A stanza for each new term, and one with the added lines for each existing term."""
    terms = [*changes.new_terms, *changes.edits]
    named = {id for term in terms for id in named_terms(term)}
    relations = {link.property for term in terms for link in links_of(term)}
    if ontology.relation:
        relations.add(ontology.relation)
    properties = {ontology.id(each.property) for term in terms for each in term.annotations}
    ids = {*(term.id for term in terms), *named, *relations, *properties}
    idspaces = {prefix_of(id) for id in ids if not is_obo_curie(id, ontology)} - {""}
    header = ["format-version: 1.4"]
    for prefix in sorted(idspaces):
        header.append(f"idspace: {prefix} {ontology.iri(prefix + ':x').removesuffix('x')}")
    # Strict parsers take no comment in the header.
    header += [f"remark: {_escaped(line)}" for line in deletion_note(changes, ontology)]
    header.append(f"ontology: {_ontology_id(changes, ontology)}")
    blocks = [header, *term_stanzas(terms, changes, ontology)]
    # They also need a stanza for each term that another names.
    for id in sorted(named.difference(term.id for term in terms)):
        blocks.append(["[Term]", f"id: {_reference(id, changes, ontology)}"])
    blocks += (typedef_stanza(relation, ontology) for relation in sorted(relations))
    return "\n\n".join("\n".join(lines) for lines in blocks) + "\n"


def _ontology_id(changes: Changes, ontology: Ontology) -> str:
    """The id that the ontology's own header gives, or else one after its commonest prefix."""
    base = ontology.iri("")
    if base.endswith("#"):
        return base.removesuffix("#").removeprefix(OBO)
    prefixes = Counter(filter(None, map(prefix_of, ontology.terms.keys() | changes.new)))
    return max(sorted(prefixes), key=prefixes.__getitem__, default="ontology").lower()


def term_stanzas(
    terms: Iterable[Term], changes: Changes, ontology: Ontology
) -> Iterator[list[str]]:
    """The lines of a stanza for each of some new or edited terms, in the format's order of tags."""
    renamed = changes.obsolete_labels(ontology)
    for term in terms:
        label = renamed[term.id][1].text if term.id in renamed else term.label
        if label:
            lines = [f"id: {_escaped_id(term.id)}", f"name: {_escaped(label)}"]
        else:
            lines = [f"id: {_reference(term.id, changes, ontology)}"]
        if term.namespace:
            lines.append(f"namespace: {_escaped_id(term.namespace)}")
        if term.definition:
            lines.append(f"def: {_quoted(term.definition)} {_sources(term.definition_sources)}")
        if term.comment:
            lines.append(f"comment: {_escaped(term.comment)}")
        yield ["[Term]", *lines, *added_lines(term, changes, ontology)]


def added_lines(term: Term, changes: Changes, ontology: Ontology) -> Iterator[str]:
    """The clauses that follow the comment, which are all that an existing term can gain."""

    def linked(link: Restriction) -> str:
        filler = _reference(link.filler, changes, ontology)
        return f"{_escaped_id(ontology.relation_name(link.property))} {filler}"

    yield from _synonym_lines(term)
    yield from (f"xref: {_escaped_source(xref)}" for xref in term.xrefs)
    yield from (_property_value(annotation, ontology) for annotation in term.annotations)
    links = set(term.restrictions)
    if ontology.relation:
        links.update(Restriction(ontology.relation, parent) for parent in term.parents)
    else:
        yield from (f"is_a: {_reference(id, changes, ontology)}" for id in term.parents)
    for expression in term.defined_as:
        for genus in expression.classes:
            yield f"intersection_of: {_reference(genus, changes, ontology)}"
        yield from sorted(f"intersection_of: {linked(link)}" for link in expression.restrictions)
    yield from sorted(f"relationship: {linked(link)}" for link in links)
    if term.obsolete:
        yield "is_obsolete: true"
    for id in term.replaced_by:
        yield f"replaced_by: {_reference(id, changes, ontology)}"


def _synonym_lines(term: Term) -> Iterator[str]:
    """OBO has no language tags, so a translation is a synonym with its language as a qualifier."""
    labels = (Synonym(label.text, "exact", label.language) for label in translations(term))
    for synonym in (*term.synonyms, *term.foreign_synonyms, *labels):
        text, sources = _quoted(synonym.text), _sources(synonym.sources)
        yield f"synonym: {text} {synonym.scope.upper()} {sources}{_language(synonym.language)}"


def _property_value(annotation: Annotation, ontology: Ontology) -> str:
    property = ontology.id(annotation.property)
    if annotation.is_iri:
        return f"property_value: {property} {_escaped_id(annotation.value)}"
    value = f"{_quoted(annotation.value)} {annotation.datatype or 'xsd:string'}"
    return f"property_value: {property} {value}{_language(annotation.language)}"


def _language(tag: str) -> str:
    return f' {{language="{tag}"}}' if tag else ""


def _sources(sources: Iterable[str]) -> str:
    return f"[{', '.join(map(_escaped_source, sources))}]"


def _escaped_source(source: str) -> str:
    return re.sub(r"[,\[\]]", r"\\\g<0>", _escaped_id(source))


def typedef_stanza(relation: str, ontology: Ontology) -> list[str]:
    name = ontology.relation_name(relation)
    label = _escaped(ontology.relation_label(relation))
    lines = ["[Typedef]", f"id: {_escaped_id(name)}", f"name: {label}"]
    return lines if name == relation else [*lines, f"xref: {relation}"]


def _reference(id: str, changes: Changes, ontology: Ontology) -> str:
    """An id, with its label in a trailing comment."""
    return f"{_escaped_id(id)} ! {changes.label(id, ontology)}".removesuffix(" ! ")


def _escaped(text: str) -> str:
    return re.sub(r"[\\!{}]", r"\\\g<0>", " ".join(text.split()))


def _escaped_id(id: str) -> str:
    """The ids of a table may be labels or paths, with spaces."""
    return re.sub(r'[ "]', r"\\\g<0>", _escaped(id))


def _quoted(text: str) -> str:
    if text.endswith("\\"):  # fastobo takes any backslash before the closing quote for its escape.
        text += " "
    return '"' + re.sub(r"\r\n?|\n", r"\\n", re.sub(r'[\\"!]', r"\\\g<0>", text)) + '"'
