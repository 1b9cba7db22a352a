"""Changes as a ROBOT template.

It has a row of names for people, a row of template strings for ROBOT, and then a row for each term.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ontograft.export.changes import Changes, by_child
from ontograft.export.conventions import (
    PREFIXES,
    REPLACED_BY,
    XREF,
    is_obo_curie,
    property_name,
    standard_curie,
    synonym_property,
)
from ontograft.export.statements import Statements, Text
from ontograft.ontology import Expression, Ontology, Term
from ontograft.ontology.ids import local_name, prefix_of
from ontograft.runtime.files import FilePath, extension
from ontograft.tables import looks_like_formula, write_table

_Cells = dict[str, list[str]]
"""The values in a column, by the term's id."""


class _Column(NamedTuple):
    """A column of the template. ROBOT ignores one whose template string is empty."""

    name: str
    template: str
    cell: Callable[[Term], str]


def write_robot_template(changes: Changes, ontology: Ontology, path: FilePath | None) -> None:
    """Write the template as TSV, or as CSV if the file is named so."""
    edits = {edit.id: edit for edit in changes.edits}
    changed_ids = sorted({*edits, *(edge.child for edge in changes.deleted)})
    terms = [*changes.new_terms, *(edits.get(id, Term(id, "")) for id in changed_ids)]
    columns = _columns(changes, ontology)
    rows = [[column.template for column in columns]]
    rows += ([_escaped(column.cell(term)) for column in columns] for term in terms)
    format = "csv" if extension(path or "") == "csv" else "tsv"
    write_table([column.name for column in columns], rows, path, format)


def _columns(changes: Changes, ontology: Ontology) -> list[_Column]:
    """The columns that these changes need. An existing term has an empty `label`."""
    deleted_parents = by_child(changes.deleted)
    renamed = changes.obsolete_labels(ontology)

    def ids(values: Iterable[str]) -> str:
        return "|".join(_name(id, ontology) for id in values)

    def labels(values: Iterable[str]) -> str:
        return "|".join(changes.label(id, ontology) for id in values)

    def new_label(term: Term) -> str:
        return renamed[term.id][1].text if term.id in renamed else term.label

    def old_label(term: Term) -> str:
        return renamed[term.id][0].text if term.id in renamed else ""

    def parents_to_remove(term: Term) -> str:
        return "; ".join(changes.name(id, ontology) for id in deleted_parents.get(term.id, ()))

    statements = Statements(changes, ontology)
    label = _annotation(statements.label_property, statements.tag)
    definition = _annotation(statements.definition_property, statements.tag)
    columns = [
        _Column("ID", "ID", lambda term: ids([term.id])),
        _Column("Label", "LABEL" if label == "A rdfs:label" else label, new_label),
        _Column("Parent", f"{_parent_template(ontology)} SPLIT=|", lambda term: ids(term.parents)),
        _Column("Parent label", "", lambda term: labels(term.parents)),
        _Column("Definition", definition, lambda term: term.definition),
        *_source_column("Definition", {t.id: t.definition_sources for t in changes.new_terms}),
        *_annotation_columns(changes, statements),
        *_relation_columns(changes, ontology),
        *_equivalence_columns(changes, ontology),
        # Without it, ROBOT takes the type of any entity with the same label, such as a property.
        _Column("Type", "TYPE", lambda term: "skos:Concept" if ontology.skos else "owl:Class"),
    ]
    if changes.edits or changes.deleted:
        columns.append(_Column("Existing term", "", lambda t: "" if t.label else labels([t.id])))
    if changes.merged:
        deprecated = "AT owl:deprecated^^xsd:boolean"
        columns += [
            _Column("Obsolete", deprecated, lambda term: "true" if term.obsolete else ""),
            _Column(
                "Replaced by",
                f"AI {standard_curie(REPLACED_BY)}",
                lambda term: ids(term.replaced_by),
            ),
            _Column("Replacement label", "", lambda term: labels(term.replaced_by)),
        ]
    if renamed:
        columns.append(_Column("Label to remove yourself", "", old_label))
    if deleted_parents:
        name = "Parent to remove yourself (a template cannot delete an edge)"
        columns.append(_Column(name, "", parents_to_remove))
    if changes.evidence:
        columns.append(_Column("Evidence", "", lambda term: changes.evidence.get(term.id, "")))
    return columns


def _name(id: str, ontology: Ontology) -> str:
    return id if is_obo_curie(id, ontology) else ontology.iri(id)


def _parent_template(ontology: Ontology) -> str:
    if ontology.relation:
        return _relation_template(ontology.relation, ontology)
    return "AI skos:broader" if ontology.skos else "SC %"


def _relation_template(relation: str, ontology: Ontology) -> str:
    if ontology.skos:
        return f"AI {relation if prefix_of(relation) == 'skos' else ontology.iri(relation)}"
    return f"SC {_relation_name(relation, ontology)} some %"


def _relation_columns(changes: Changes, ontology: Ontology) -> Iterator[_Column]:
    """For each relation of the new terms, a column of ids and one of labels."""
    ids: dict[str, _Cells] = defaultdict(dict)
    labels: dict[str, _Cells] = defaultdict(dict)
    for term in changes.new_terms:
        for link in term.restrictions:
            ids[link.property].setdefault(term.id, []).append(_name(link.filler, ontology))
            labels[link.property].setdefault(term.id, []).append(
                changes.label(link.filler, ontology)
            )
    for relation in sorted(ids):
        name = ontology.relation_label(relation)
        yield _split_column(name, _relation_template(relation, ontology), ids[relation])
        yield _split_column(f"{name} label", "", labels[relation])


def _equivalence_columns(changes: Changes, ontology: Ontology) -> Iterator[_Column]:
    """Each new term's logical definition, in Manchester syntax and in words."""

    def manchester(expression: Expression) -> str:
        genera = (_name(id, ontology) for id in expression.classes)
        links = (
            f"({_relation_name(link.property, ontology)} some {_name(link.filler, ontology)})"
            for link in expression.restrictions
        )
        return f"({' and '.join((*genera, *links))})"

    def in_words(term: Term) -> str:
        return "".join(changes.in_words(each, ontology) for each in term.defined_as[:1])

    if any(term.defined_as for term in changes.new_terms):
        yield _Column("Equivalent to", "EC %", lambda t: "".join(map(manchester, t.defined_as[:1])))
        yield _Column("Equivalent to, in words", "", in_words)


def _relation_name(id: str, ontology: Ontology) -> str:
    """ROBOT finds a property by its quoted label or short name, or by an id with no quotes."""
    label, is_curie = ontology.relation_label(id), is_obo_curie(id, ontology)
    is_short_name = label == local_name(id) and label != id and not is_curie
    if (label != local_name(id) or is_short_name) and "'" not in label and "%" not in label:
        return f"'{label}'"
    return id if is_curie else ontology.iri(id)


def _annotation_name(property: str) -> str:
    """ROBOT's own prefixes may lack `dcterms`, so such a property is written in full."""
    return property if property.startswith(PREFIXES["dcterms"]) else standard_curie(property)


def _annotation(property: str, tag: str = "", datatype: str = "") -> str:
    """The template string of an annotation, with its language tag or datatype if it has one."""
    name = _annotation_name(property)
    if datatype:
        return f"AT {name}^^{datatype}"
    return f"AL {name}@{tag}" if tag else f"A {name}"


def _annotation_columns(changes: Changes, statements: Statements) -> Iterator[_Column]:
    """Columns for the synonyms, the translations and all other annotations.

    A column of sources annotates every value of the cell on its left, so a term's values with
    different sources take different columns.
    """
    exact = synonym_property("exact", statements.ontology.skos)
    # A column is known by its property, its template string, and its number among such columns.
    values: dict[tuple[str, str, int], _Cells] = defaultdict(dict)
    sources: dict[tuple[str, str, int], dict[str, Sequence[str]]] = defaultdict(dict)
    values[exact, _annotation(exact, statements.tag), 0] = {}
    for term in (*changes.new_terms, *changes.edits):
        seen_sources: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for statement in statements.details(term):
            if isinstance(value := statement.value, Text):
                template = _annotation(statement.property, value.language, value.datatype)
                text = value.text
            else:
                template, text = f"AI {_annotation_name(statement.property)}", str(value)
            if statement.sources not in (seen := seen_sources[template]):
                seen.append(statement.sources)
            key = statement.property, template, seen.index(statement.sources)
            values[key].setdefault(term.id, []).append(text)
            sources[key][term.id] = statement.sources
    for key, cells in values.items():
        property, template, _ = key
        name = property_name(property).capitalize()
        yield _split_column(name, template, cells)
        yield from _source_column(name, sources[key])


def _source_column(name: str, sources: Mapping[str, Sequence[str]]) -> list[_Column]:
    """The column that annotates the axioms of the one on its left, if any has a source."""
    if not any(sources.values()):
        return []
    return [_split_column(f"{name} source", f">{_annotation(XREF)}", sources)]


def _split_column(name: str, template: str, texts: Mapping[str, Sequence[str]]) -> _Column:
    """A column with several texts in a cell, between separators that none of them holds."""
    all_texts = "\n".join(text for values in texts.values() for text in values)
    separator = "|"
    while separator in all_texts:
        separator = f"~{separator}~"
    return _Column(
        name,
        template and f"{template} SPLIT={separator}",
        lambda term: separator.join(texts.get(term.id, ())),
    )


def _escaped(text: str) -> str:
    """Double each backslash, and put one before a formula.

    ROBOT drops a lone backslash, so it stops a spreadsheet from running the cell and leaves no
    trace in the ontology.
    """
    escaped = text.replace("\\", "\\\\")
    return f"\\{escaped}" if looks_like_formula(text) else escaped
