"""Writing a taxonomy table: the user's own with the changes made in it, or a converted one."""

import logging
from collections import defaultdict

from ontograft.errors import OutputError, option
from ontograft.export.changes import Changes, Edge
from ontograft.export.conventions import escape_formula, warn_of_formulas
from ontograft.export.statements import Statements
from ontograft.export.table import synonyms_cell, term_details
from ontograft.ontology import Ontology
from ontograft.ontology.messages import count_warning
from ontograft.ontology.table_completion import completed_table
from ontograft.runtime.files import FilePath, read_bytes
from ontograft.tables import join_cell, save_edited, save_table, write_table

logger = logging.getLogger(__name__)

TERM_COLUMNS = ("id", "label", "parents", "definition", "synonyms")


def edit(changes: Changes, ontology: Ontology, path: FilePath, syntax: str) -> set[Edge]:
    """Write the ontology's own table with the changes made, and give the edges removed."""
    instead = f"write a change file with {option('output')} instead"
    if changes.merged:
        cause = "cannot mark a duplicate obsolete in a table"
        raise OutputError(f"{option('merged')} {cause}; {instead}")
    if changes.synonyms:
        raise OutputError(f"{option('merged')} cannot add synonyms to a table; {instead}")
    added = [(edge.child, edge.parent) for edge in changes.added]
    deleted = [(edge.child, edge.parent) for edge in changes.deleted]
    table = completed_table(ontology, changes.new_terms, added, deleted)
    _warn_of_details(changes, ontology)
    written: list[str] = []

    def guard(text: str) -> str:
        written.append(text)
        return escape_formula(text)

    if ontology.table and (source := ontology.sources[0]).is_file():
        data = read_bytes(source)
        save_edited(data, ontology.table, table, path, encoding=ontology.encoding, guard=guard)
    else:
        save_table(table, path)
    warn_of_formulas(written)
    return set(changes.deleted)


def _warn_of_details(changes: Changes, ontology: Ontology) -> None:
    """Name the parts of new terms that only a change file can hold."""
    statements = Statements(changes, ontology)
    labels = defaultdict(list)
    for term in changes.new_terms:
        names = [name for name, _ in term_details(term, statements, changes)]
        names += (ontology.relation_label(link.property) for link in term.restrictions)
        for name in dict.fromkeys(names):
            labels[name].append(term.label)
    for name, terms in labels.items():
        for warning in count_warning("new term", f"whose {name} is not written to a table", terms):
            logger.warning("%s", warning)


def convert(ontology: Ontology, path: FilePath, syntax: str) -> None:
    """Write a row for each live term of an ontology that was read from another format."""
    rows = [
        [term.id, term.label, join_cell(term.parents), term.definition, synonyms_cell(term)]
        for term in ontology.terms.values()
    ]
    write_table(TERM_COLUMNS, rows, path)
