"""The whole ontology with the changes made in it, as a new file.

An output in the source's own syntax is an edit of its text. One in another syntax of RDF is a
translation of its triples. Any other is a conversion of names, definitions and one hierarchy.
"""

import logging
from importlib import import_module

from ontograft.errors import OutputError, option
from ontograft.export.changes import Changes, Edge
from ontograft.export.formats import ONTOLOGY_WRITERS, OntologyWriter
from ontograft.export.outputs import check_outputs
from ontograft.ontology import Expression, Ontology
from ontograft.ontology.messages import short_list
from ontograft.runtime.files import FilePath, extension

logger = logging.getLogger(__name__)

_WITH_TRIPLES = (
    "Turtle",
    "N-Triples",
    "RDF/XML",
    "JSON-LD",
    "OWL/XML",
    "OWL functional syntax",
    "OWL Manchester syntax",
)


def check_merged(ontology: Ontology, path: FilePath, *, force: bool = False) -> None:
    """Refuse, before any work, a name under which the merged ontology cannot be written."""
    check_outputs([path], ontology.sources, force=force)
    _, method = _choose_writer(ontology, path)
    if method != "convert" and ontology.table is None and not ontology.sources[0].is_file():
        raise OutputError(
            f"{option('merged')} reads the ontology again, so give it as a file, not a pipe"
        )


def _choose_writer(ontology: Ontology, path: FilePath) -> tuple[OntologyWriter, str]:
    """The writer for a file's name, and the method by which it takes this ontology.

    The source's own extension means the source's own syntax, since .owl may stand for any.
    """
    ending, syntax = extension(path), ontology.format
    own_ending = extension(ontology.sources[0]) if ontology.sources else None
    if syntax == "N-Triples" and own_ending == "ttl":  # Turtle may open with a plain triple.
        syntax = "Turtle"
    writers = dict(ONTOLOGY_WRITERS)
    if ontology.table is None:
        del writers["json"]  # It would promise OBO Graphs, and give a table.
    refusal = f"{option('merged')} cannot write {path}"
    if ending and ending == own_ending:
        own = next((each for each in ONTOLOGY_WRITERS.values() if each.syntax == syntax), None)
        if own is None:
            raise OutputError(
                f"{refusal}, since it does not edit {syntax}; write a change file with "
                f"{option('output')}, or convert it by naming another format, such as .ttl"
            )
        if syntax != "table" or ending == "xlsm":
            writers[ending] = own
    usable = {
        name: each
        for name, each in writers.items()
        if each.syntax == syntax or "convert" in each.methods
    }
    if ending not in usable:
        raise OutputError(f"{refusal}; end its name in one of .{', .'.join(usable)}")
    writer = usable[ending]
    if writer.syntax == syntax and "edit" in writer.methods:
        return writer, "edit"
    is_translated = syntax in _WITH_TRIPLES and "translate" in writer.methods
    return writer, "translate" if is_translated else "convert"


def write_merged(
    changes: Changes, ontology: Ontology, path: FilePath, *, force: bool = False
) -> None:
    """Write the ontology's first file with the changes made.

    In the file's own syntax, only the lines or cells that the changes touch differ. Any other
    format is written anew in UTF-8, with a warning that says what is left out.

    Args:
        changes: What to change.
        ontology: The ontology that they apply to.
        path: The file to write. The ontology's own extension keeps its syntax, and any other
            picks a format.
        force: Replace a file that holds marks, decisions or someone's ontology.

    Raises:
        OutputError: If the format is unknown or cannot hold the result, or if the file would
            replace a person's work.
    """
    check_merged(ontology, path, force=force)
    writer, method = _choose_writer(ontology, path)
    write = getattr(import_module(f"ontograft.export.merging.{writer.module}"), method)
    if method == "convert":
        write(changes.applied_to(ontology), path, writer.syntax)
        logger.warning(
            "%s is a conversion: it holds ids, labels, definitions, synonyms and one hierarchy, "
            "and leaves out other relations, axioms, annotations and languages%s",
            path,
            ", and obsolete terms" if writer.syntax == "table" else "",
        )
        return
    removed = write(changes, ontology, path, writer.syntax)
    if method == "translate":
        logger.warning(
            "%s is written anew as %s: it has the statements of the %s, but not its layout",
            path,
            writer.syntax,
            ontology.format,
        )
    remaining = [
        edge
        for edge in changes.deleted
        if edge not in removed or _is_in_logical_definition(edge, ontology)
    ]
    if remaining:
        logger.warning(
            "%s: edges that a logical definition or another file states are not deleted: %s",
            path,
            short_list(changes.describe(edge, ontology) for edge in remaining),
        )


def _is_in_logical_definition(edge: Edge, ontology: Ontology) -> bool:
    """Whether the child's equivalence axiom states the edge too."""

    def states_edge(intersection: Expression) -> bool:
        if not ontology.relation:
            return edge.parent in intersection.classes
        links = ((link.property, link.filler) for link in intersection.restrictions)
        return (ontology.relation, edge.parent) in links

    expressions = ontology.terms[edge.child].defined_as
    return any(states_edge(each) for each in expressions if each.operator == "and")
