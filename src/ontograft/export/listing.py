"""Changes, or a whole taxonomy, as a plain table."""

from ontograft.export.changes import Changes
from ontograft.ontology import Ontology, Term
from ontograft.tables import join_cell

CHANGE_COLUMNS = (
    *("change", "term_id", "term_label", "target_id", "target_label"),
    *("definition", "synonyms", "evidence"),
)
TERM_COLUMNS = ("id", "label", "parents", "definition", "synonyms")


def change_rows(changes: Changes, ontology: Ontology) -> list[list[str]]:
    """A row for each synonym, edge of a new term, added or deleted edge, and merge."""
    steps = [
        *(("new term", t.id, parent) for t in changes.new_terms for parent in t.parents or [""]),
        *(("add parent", edge.child, edge.parent) for edge in changes.added),
        *(("remove parent", edge.child, edge.parent) for edge in changes.deleted),
        *(("merge into", merge.term, merge.replacement) for merge in changes.merged),
    ]
    synonyms = [
        ["add synonym", s.term, changes.label(s.term, ontology), "", "", "", s.text, ""]
        for s in changes.synonyms
    ]
    return synonyms + [
        [
            *(change, id, changes.label(id, ontology), target, changes.label(target, ontology)),
            *_texts(changes.new.get(id, Term(id, ""))),
            changes.evidence.get(id, ""),
        ]
        for change, id, target in steps
    ]


def term_rows(ontology: Ontology) -> list[list[str]]:
    return [[t.id, t.label, join_cell(t.parents), *_texts(t)] for t in ontology.terms.values()]


def _texts(term: Term) -> tuple[str, str]:
    return term.definition, join_cell([synonym.text for synonym in term.synonyms])
