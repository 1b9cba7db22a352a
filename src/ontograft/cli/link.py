"""`ontograft link` and `annotate`: the terms that texts name or mention."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ontograft.cli.command import show_table
from ontograft.cli.groups import (
    ClusterOptions,
    EncoderOptions,
    GroundingOptions,
    OutputOptions,
    ReadOptions,
)
from ontograft.cli.options import ContextColumn, DocColumn, Fast, Nested, OntologyFile, TextColumn
from ontograft.errors import InputError

if TYPE_CHECKING:
    from ontograft import Link, Mention

_TEXTS_HELP = (
    "A table with a text column, and any of context and doc; a list; a folder of documents; or -."
)
_DOCUMENTS_HELP = (
    "A table with a text column, and perhaps doc; or documents (.txt, .md), or a folder."
)


def link(
    ontology_file: OntologyFile,
    texts_file: Annotated[Path, Argument(metavar="TEXTS", help=_TEXTS_HELP)],
    *,
    output: OutputOptions,
    k: Annotated[
        int, Option("-k", min=1, max=1000, help="How many terms to give for each text.")
    ] = 5,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="A text whose best term is less sure gets no match.")
    ] = 0.5,
    prefixes: Annotated[
        list[str] | None,
        Option(
            "--prefix",
            metavar="PREFIX",
            help="Link only to terms with this id prefix. May be repeated.",
        ),
    ] = None,
    text_column: TextColumn = None,
    context_column: ContextColumn = None,
    doc_column: DocColumn = None,
    grounding: GroundingOptions,
    reading: ReadOptions,
    cluster: ClusterOptions,
    encoder: EncoderOptions,
) -> None:
    """Rank the terms that each phrase names, or that each sentence is about.

    Each text gets a verdict: match (the same thing), broader (it is a kind of the term) or no
    match. It writes a table (tsv, csv, xlsx, json, jsonl, parquet), or each text's verdict as SSSOM
    (.sssom.tsv).
    """
    from ontograft import Linker
    from ontograft.core.inputs import read_texts
    from ontograft.export.sssom import is_sssom
    from ontograft.tables import check_table_fits, table_format

    if not is_sssom(output.path, output.format):
        table_format(output.path, output.format)
    with cluster.connect() as workers:
        given = read_texts(
            texts_file,
            text=text_column,
            context=context_column,
            doc=doc_column,
            encoding=reading.encoding,
        )
        ontology = reading.load(ontology_file)
        output.check([texts_file, *ontology.sources, *(grounding.examples or ())])
        most_rows = len(given.texts) * min(k, len(ontology.terms))
        cells = chain.from_iterable(given.table.rows if given.table else ())
        check_table_fits(output.path, output.format, most_rows, cells)
        linker = Linker(
            ontology,
            encoder.load(ontology.language),
            under=grounding.under,
            prefixes=prefixes or (),
            examples=reading.load_examples(grounding.examples),
            seed=grounding.seed,
        )
        links = linker.link(given, k, min_confidence=min_confidence, cluster=workers, lazy=True)
        if output.wants_view:
            _show_links(links)
        else:
            links.write(output.path, output.format, force=output.force)


def _show_links(links: Iterable["Link"]) -> None:
    rows = []
    for found in (value for link in links for value in link.values):
        start, reason = [found.text, found.status], found.reason
        if not found.candidates:
            rows.append([*start, "", "", "", reason])
        for candidate in found.candidates:
            name = candidate.matched_name + (
                f" (via obsolete {candidate.via})" if candidate.via else ""
            )
            rows.append(
                [
                    *start,
                    f"{candidate.confidence:.0%}",
                    candidate.term_label + (f" ({candidate.path})" if candidate.path else ""),
                    candidate.term_id,
                    reason or name,
                ]
            )
            start, reason = ["", ""], ""
    show_table(["text", "status", "confidence", "term", "id", "reason, or matched name"], rows)


def annotate(
    ontology_file: OntologyFile,
    files: Annotated[list[Path], Argument(metavar="TEXTS...", help=_DOCUMENTS_HELP)],
    *,
    output: OutputOptions,
    fast: Fast = False,
    nested: Nested = False,
    text_column: TextColumn = None,
    doc_column: DocColumn = None,
    grounding: GroundingOptions,
    reading: ReadOptions,
    cluster: ClusterOptions,
    encoder: EncoderOptions,
) -> None:
    """Find where texts mention terms, and flag the mentions that are negated.

    It writes a table (tsv, csv, xlsx, json, jsonl, parquet), or the texts with highlights (html).
    """
    from ontograft import Annotator
    from ontograft.annotation.results import is_html
    from ontograft.core.inputs import is_document, read_documents, read_texts
    from ontograft.tables import table_format

    if not is_html(output.path, output.format):
        table_format(output.path, output.format)
    tables = [path for path in files if text_column or not is_document(path)]
    if tables and len(files) > 1:
        raise InputError(
            tables[0], "a table has to be the only input; documents end in .txt or .md"
        )
    with cluster.connect() as workers:
        if tables:
            given = read_texts(
                files[0], text=text_column, doc=doc_column, encoding=reading.encoding
            )
        else:
            given = read_documents(files, reading.encoding)
        ontology = reading.load(ontology_file)
        output.check([*files, *ontology.sources, *(grounding.examples or ())])
        annotator = Annotator(
            ontology,
            None if fast else encoder.load(ontology.language),
            fast=fast,
            nested=nested,
            under=grounding.under,
            examples=reading.load_examples(grounding.examples),
            seed=grounding.seed,
        )
        mentions = annotator.annotate(given, cluster=workers, lazy=True)
        if output.wants_view:
            _show_mentions(mentions)
        else:
            mentions.write(output.path, output.format, force=output.force)


def _show_mentions(found: Iterable[Sequence["Mention"]]) -> None:
    rows = (
        (
            row,
            f"{mention.start}-{mention.end}",
            mention.mention,
            mention.term_label,
            mention.term_id,
            f"{mention.confidence:.0%}",
            "negated" if mention.negated else "",
        )
        for row, mentions in enumerate(found, 1)
        for mention in mentions
    )
    show_table(["row", "at", "mention", "term", "id", "confidence", ""], rows)
