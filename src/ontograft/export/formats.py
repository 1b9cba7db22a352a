"""The table of output formats, and choosing one from `--format` or a file's name.

Each entry of `OUTPUT_FORMATS` names the functions that write changes, mappings or a whole ontology
in that format. Plain tables have their own table of formats, in `tables.formats`.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ontograft.errors import OptionError, OutputError, option
from ontograft.export.changes import Changes
from ontograft.export.kgcl import write_java_kgcl, write_python_kgcl
from ontograft.export.oaei import write_oaei
from ontograft.export.obo import write_obo_patch
from ontograft.export.robot import write_robot_template
from ontograft.export.sssom import Iris, write_sssom
from ontograft.export.table import CHANGE_COLUMNS, change_rows
from ontograft.export.turtle import write_turtle_patch
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath, extension
from ontograft.tables import TABLE_FORMATS, Cell, table_format, write_table

logger = logging.getLogger(__name__)

MappingWriter = Callable[[Sequence[Mapping[str, Cell]], Mapping[str, Iris], FilePath | None], None]


@dataclass(frozen=True)
class ChangeWriter:
    """How a format holds changes.

    Attributes:
        write: Writes the changes to a file, or to standard output if the path is None.
        can_delete: Whether it can remove an edge or a label. If not, `write` lists them.
        fits_skos: Whether its tools can apply it to SKOS concepts.
    """

    write: Callable[[Changes, Ontology, FilePath | None], None]
    can_delete: bool = False
    fits_skos: bool = True


@dataclass(frozen=True)
class OntologyWriter:
    """How a format holds a whole ontology.

    Its module in `export.merging` is imported only when it is needed, and has these functions:
    `edit` writes the ontology's own file with the changes made; `convert` writes the terms of an
    ontology in any other format; and, for RDF, `translate` writes the triples of another syntax.

    Attributes:
        syntax: What `Ontology.format` calls it.
        module: The module's name.
        methods: Which of those functions serve this syntax.
    """

    syntax: str
    module: str
    methods: tuple[str, ...] = ("edit", "convert")


@dataclass(frozen=True)
class OutputFormat:
    """An output format, with a writer for each kind of content that it can hold.

    Attributes:
        title: What a message calls a file of it.
        extensions: The file extensions that choose it.
        aliases: Other names that choose it.
        file_ending: How a file of changes or mappings is named when the user gives no name.
    """

    title: str
    extensions: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    file_ending: str = ""
    changes: ChangeWriter | None = None
    mappings: MappingWriter | None = None
    ontology: OntologyWriter | None = None


_ALL_METHODS = ("edit", "translate", "convert")

OUTPUT_FORMATS = {
    "robot": OutputFormat(
        "a ROBOT template",
        file_ending="robot.tsv",
        changes=ChangeWriter(write_robot_template),
    ),
    "kgcl": OutputFormat(
        "KGCL",
        extensions=("kgcl",),
        file_ending="kgcl",
        changes=ChangeWriter(write_java_kgcl, can_delete=True, fits_skos=False),
    ),
    "kgcl-python": OutputFormat(
        "KGCL",
        file_ending="kgcl",
        changes=ChangeWriter(write_python_kgcl, can_delete=True, fits_skos=False),
    ),
    "obo": OutputFormat(
        "an OBO patch",
        extensions=("obo",),
        file_ending="patch.obo",
        changes=ChangeWriter(write_obo_patch),
        ontology=OntologyWriter("OBO", "obo"),
    ),
    "ttl": OutputFormat(
        "a Turtle patch",
        extensions=("ttl",),
        aliases=("turtle",),
        file_ending="patch.ttl",
        changes=ChangeWriter(write_turtle_patch),
        ontology=OntologyWriter("Turtle", "rdf", _ALL_METHODS),
    ),
    "nt": OutputFormat(
        "N-Triples", extensions=("nt",), ontology=OntologyWriter("N-Triples", "rdf", _ALL_METHODS)
    ),
    "owl": OutputFormat(
        "RDF/XML",
        extensions=("owl", "rdf"),
        ontology=OntologyWriter("RDF/XML", "rdf", _ALL_METHODS),
    ),
    "jsonld": OutputFormat(
        "JSON-LD",
        extensions=("jsonld",),
        ontology=OntologyWriter("JSON-LD", "rdf", ("translate", "convert")),
    ),
    "ofn": OutputFormat(
        "functional syntax",
        extensions=("ofn",),
        ontology=OntologyWriter("OWL functional syntax", "rdf"),
    ),
    "owx": OutputFormat(
        "OWL/XML", extensions=("owx",), ontology=OntologyWriter("OWL/XML", "rdf", ("edit",))
    ),
    "table": OutputFormat(
        "a taxonomy table",
        extensions=(*TABLE_FORMATS, "txt"),
        ontology=OntologyWriter("table", "table"),
    ),
    "sssom": OutputFormat("SSSOM", file_ending="sssom.tsv", mappings=write_sssom),
    "oaei": OutputFormat(
        "Alignment RDF",
        extensions=("rdf", "xml"),
        file_ending="rdf",
        mappings=write_oaei,
    ),
}


def _by_spelling(names: Iterable[str]) -> dict[str, str]:
    """The names of some formats, by each name, extension and alias that chooses one."""
    return {
        spelling: name
        for name in names
        for spelling in (name, *OUTPUT_FORMATS[name].extensions, *OUTPUT_FORMATS[name].aliases)
    }


# The writers for each kind of content: by the format's name, or for an ontology by extension.
CHANGE_FORMATS = {name: each.changes for name, each in OUTPUT_FORMATS.items() if each.changes}
MAPPING_FORMATS = {name: each.mappings for name, each in OUTPUT_FORMATS.items() if each.mappings}
ONTOLOGY_WRITERS = {
    ending: each.ontology
    for each in OUTPUT_FORMATS.values()
    for ending in each.extensions
    if each.ontology
}
CHANGE_NAMES = _by_spelling(CHANGE_FORMATS)
MAPPING_NAMES = _by_spelling(MAPPING_FORMATS)


def output_format(path: FilePath | None, format: str | None, own: Mapping[str, str]) -> str:
    """The format that `format`, or else the file's extension, asks for.

    Args:
        path: The output, or None for standard output.
        format: A format's name, in any case.
        own: The formats that the caller can write besides tables, by each spelling that chooses
            one, as in `CHANGE_NAMES` and `MAPPING_NAMES`.

    Returns:
        A value of `own`, or the name of a table format.

    Raises:
        OptionError: If it is neither.

    >>> [output_format(name, None, MAPPING_NAMES) for name in ("tea.RDF", "tea.csv", None)]
    ['oaei', 'csv', 'tsv']
    """
    name = format.lower() if format else extension(path or "")
    if name in own:
        return own[name]
    try:
        return table_format(path, format)
    except OptionError:
        known = ", ".join(dict.fromkeys((*TABLE_FORMATS, *own.values())))
        raise OptionError(f"no output format {name!r}; {option('format')} takes {known}") from None


def change_format(path: FilePath | None, format: str | None = None) -> str | None:
    """The change format that `format` or else the file's name asks for; None for a plain table.

    >>> change_format("new.robot.tsv"), change_format("a.txt", "KGCL"), change_format("a.tsv")
    ('robot', 'kgcl', None)
    """
    name = output_format(path, format, CHANGE_NAMES)
    ending = extension(path or "")
    # A ROBOT template is itself a table, so its files have two extensions.
    if not format and name in TABLE_FORMATS and f".robot.{ending}" in str(path).lower():
        name = "robot"
    if name == "robot" and ending in TABLE_FORMATS and ending not in ("tsv", "csv"):
        raise OutputError(f"cannot write {path}: a ROBOT template is a .tsv or .csv file")
    return name if name in CHANGE_FORMATS else None


def can_apply(format: str | None, ontology: Ontology) -> bool:
    """Whether a file in this format could be applied to the ontology."""
    writer = CHANGE_FORMATS.get(format or "")
    return writer is None or writer.fits_skos or not ontology.skos


def check_changes(ontology: Ontology, path: FilePath | None, format: str | None = None) -> None:
    """Refuse, before any work, a change file that could not be applied to this ontology."""
    name = change_format(path, format)
    if name and not can_apply(name, ontology):
        raise OutputError(
            f"{OUTPUT_FORMATS[name].title}'s tools work on OWL classes, so they cannot apply it to "
            "a SKOS scheme; write a Turtle patch (.ttl) or a ROBOT template, "
            f"or use {option('merged')}"
        )


def write_changes(
    changes: Changes, ontology: Ontology, path: FilePath | None, format: str | None = None
) -> None:
    """Write a change file, or a plain table of the changes.

    Args:
        changes: What to write.
        ontology: The ontology that they apply to.
        path: The file to write, or None for standard output.
        format: A name in `CHANGE_FORMATS` or a table format. By default the file's name decides.

    Raises:
        OptionError: If the format is unknown.
        OutputError: If the format does not suit the ontology or the file's name.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from ontograft import Term
    >>> tea = Ontology([Term("EX:1", "tea")])
    >>> changes = Changes(new_terms=(Term("EX:2", "oolong", parents=("EX:1",)),))
    >>> with TemporaryDirectory() as folder:
    ...     write_changes(changes, tea, Path(folder, "new.kgcl"))
    ...     print(Path(folder, "new.kgcl").read_text(), end="")
    create class EX:2 'oolong'
    # EX:2 (oolong) is a EX:1 (tea)
    create edge EX:2 rdfs:subClassOf EX:1
    """
    check_changes(ontology, path, format)
    name = change_format(path, format)
    if name is None:
        write_table(CHANGE_COLUMNS, change_rows(changes, ontology), path, format)
        return
    writer = CHANGE_FORMATS[name]
    writer.write(changes, ontology, path)
    if not writer.can_delete:
        _warn_of_deletions(changes, ontology, OUTPUT_FORMATS[name].title)


def _warn_of_deletions(changes: Changes, ontology: Ontology, title: str) -> None:
    if changes.deleted:
        logger.warning(
            "%s cannot delete an edge; the file lists the %d that you must remove yourself "
            "(KGCL and %s do delete them)",
            title,
            len(changes.deleted),
            option("merged"),
        )
    if renamed := changes.obsolete_labels(ontology):
        logger.warning(
            "%s cannot replace a label; the file lists the %d that you must remove yourself",
            title,
            len(renamed),
        )
