"""`harmonize`: link each distinct value of some columns once, and apply a review's decisions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from typing import Any

from ontograft.encoding import Encoder
from ontograft.errors import InputError, OptionError, UnknownTermError, option
from ontograft.harmonization.decided import ColumnDecisions, read_decisions
from ontograft.harmonization.results import (
    HarmonizedTable,
    HarmonizedValue,
    TableSource,
    answer_columns,
)
from ontograft.harmonization.values import contexts, encode_columns
from ontograft.link import MIN_CONFIDENCE, Link, Linker
from ontograft.ontology import Branches, Ontology
from ontograft.runtime.files import FilePath, extension, read_bytes
from ontograft.runtime.runner import WorkerPool
from ontograft.tables import is_binary_table, parse_table, read_table
from ontograft.tables.columns import frame_table, is_frame
from ontograft.tables.parquet import parquet_files

Vocabulary = Ontology | FilePath
_STRENGTH = {"match": 2, "broader": 1}


def harmonize(
    table: Any,
    columns: Mapping[str, Vocabulary | Sequence[Vocabulary]],
    model: Encoder | FilePath | None = None,
    *,
    under: Mapping[str, Branches] | None = None,
    decisions: FilePath | Iterable[FilePath] = (),
    min_confidence: float = MIN_CONFIDENCE,
    k: int = 3,
    encoding: str | None = None,
    cluster: WorkerPool | None = None,
) -> HarmonizedTable:
    """Give the values in some columns of a table the ids of ontology terms.

    Each distinct value is linked once, with the cells that most of its rows share as its context.

    Args:
        table: A data frame, a dictionary of columns, or the name of a table's file.
        columns: By column, an ontology or its name; or several, in order of preference.
        model: An encoder, or the id or folder of one.
        under: By column, the terms whose branches alone are candidates. They narrow those of the
            column's ontologies that have them.
        decisions: Marked sheets from `write_review`, or the review page's files of decisions.
        min_confidence: A value whose first term is less sure than this gets no id.
        k: How many candidates each value has in the sheet to review.
        encoding: The code page of files that are not Unicode.
        cluster: Share the work among a `Cluster`'s workers.

    Returns:
        The table's rows with, for each column, `NAME_id`, `NAME_label`, `NAME_status` and
        `NAME_confidence`. The id and label are empty unless a term is asserted.

    Raises:
        InputError: The table lacks a column or has its answers, or a decision names no term.
        OptionError: No column is given, or `under` names a column that is not.
        UnknownTermError: None of a column's ontologies has a term of `under`.

    Example:
        >>> from ontograft import example
        >>> basket = {"item": ["eggplants", "n/a", "eggplants"]}
        >>> harmonize(basket, {"item": example.ONTOLOGY}).to_dict()["item_label"]
        ['aubergine', None, 'aubergine']
    """
    under = under or {}
    if not columns:
        raise OptionError(f"name a column and its ontology with {option('columns')}")
    if stray := under.keys() - columns.keys():
        raise OptionError(f"{option('under')} names {min(stray)!r}, which is not harmonised")
    source = _read(table, columns, encoding)
    positions = _find_columns(source, columns)
    paths = [decisions] if isinstance(decisions, str | PathLike) else list(decisions)
    decided = read_decisions(paths, encoding)
    ontologies = _load_ontologies(columns, encoding)
    branches = {name: _branches(ontologies[name], under.get(name)) for name in columns}
    verdicts = {name: ColumnDecisions(name, ontologies[name], decided) for name in columns}

    encoded = encode_columns(source.table, positions.values())
    encoder = cache(partial(Encoder.load, model))

    @cache
    def linker(ontology: Ontology, roots: tuple[str, ...]) -> Linker:
        return Linker(ontology, encoder(ontology.language), under=roots)

    values = {}
    for name, at in positions.items():
        texts, around = encoded[at].values, contexts(at, encoded)
        links = [Link(text, "no match" if text else "empty", ()) for text in texts]
        for ontology, roots in zip(ontologies[name], branches[name], strict=True):
            # A later ontology is asked only for what has no match yet.
            asked = [
                index
                for index, link in enumerate(links)
                if link.text and link.status != "match" and not verdicts[name].is_decided(link.text)
            ]
            if not asked:
                break
            found = linker(ontology, roots).link(
                [texts[index] for index in asked],
                k,
                min_confidence=min_confidence,
                contexts=[around[index] for index in asked],
                cluster=cluster,
            )
            for index, link in zip(asked, found, strict=True):
                links[index] = _preferred(links[index], _reviewed(link, verdicts[name]))
        rows = zip(links, encoded[at].counts.tolist(), around, strict=True)
        values[name] = [_value(*row, verdicts[name]) for row in rows]
    files = [*paths, *(path for own in ontologies.values() for o in own for path in o.sources)]
    codes = {name: encoded[at].codes for name, at in positions.items()}
    return HarmonizedTable(replace(source, files=[*source.files, *files]), values, codes)


def _read(table: Any, columns: Iterable[str], encoding: str | None) -> TableSource:
    if is_frame(table):
        return TableSource(frame_table(table), frame=table)
    if not isinstance(table, str | PathLike):
        raise TypeError(f"expected a data frame or a file's name, not {type(table).__name__}")
    names = list(columns)
    if parquet_files(table):
        return TableSource(read_table(table, expected=names, keep_empty=True), [table])
    data = read_bytes(table)
    # Rows on disk lose the types of their cells, which only delimited text does not have.
    is_delimited = not (is_binary_table(data) or "json" in extension(table))
    read = parse_table(
        data, table, expected=names, encoding=encoding, keep_empty=True, on_disk=is_delimited
    )
    return TableSource(read, [table], data, encoding)


def _find_columns(source: TableSource, columns: Mapping[str, object]) -> dict[str, int]:
    table = source.table
    positions = {name: table.require(name) for name in columns}
    if len(set(positions.values())) < len(positions):
        cause = f"{' and '.join(map(repr, columns))} must each be a column of its own"
        raise InputError(table.source, cause, "header")
    if taken := [name for name in answer_columns(columns) if table.find(name) is not None]:
        remedy = "harmonise the table as it was without the answers, or rename that column"
        raise InputError(table.source, f"it already has a column {taken[0]!r}; {remedy}", "header")
    return positions


def _load_ontologies(
    columns: Mapping[str, Vocabulary | Sequence[Vocabulary]], encoding: str | None
) -> dict[str, list[Ontology]]:
    loaded: dict[Vocabulary, Ontology] = {}

    def load(vocabulary: Vocabulary) -> Ontology:
        if isinstance(vocabulary, Ontology):
            return vocabulary
        if vocabulary not in loaded:
            loaded[vocabulary] = Ontology.load(vocabulary, encoding=encoding)
        return loaded[vocabulary]

    ontologies = {}
    for name, given in columns.items():
        several = [given] if isinstance(given, Ontology | str | PathLike) else given
        if not several:
            raise OptionError(f"the column {name!r} has no ontology")
        ontologies[name] = [load(each) for each in several]
    return ontologies


def _branches(ontologies: Sequence[Ontology], under: Branches) -> list[tuple[str, ...]]:
    """For each ontology, those of the branches that it has."""
    roots: list[list[str]] = [[] for _ in ontologies]
    for name in [under] if isinstance(under, str) else under or ():
        count = sum(map(len, roots))
        for own, ontology in zip(roots, ontologies, strict=True):
            with suppress(UnknownTermError):
                own += ontology.branch_roots([name])
        if sum(map(len, roots)) == count:
            ontologies[0].branch_roots([name])  # For its message, with the nearest names.
    return [tuple(own) for own in roots]


def _reviewed(link: Link, verdicts: ColumnDecisions) -> Link:
    """A cell's link with the verdicts on its values. One that has no term is then left out."""
    if verdicts.is_decided(link.text) or not link.parts:
        return verdicts.applied(link)
    parts = [value for part in link.parts for value in verdicts.applied(part).values]
    meant = [part for part in parts if part.linked_id or not verdicts.is_decided(part.text)]
    return Link.from_parts(link.text, meant or parts)


def _preferred(earlier: Link, later: Link) -> Link:
    """The stronger verdict, or else the earlier ontology's. With none, a reviewer sees both."""
    if not earlier.candidates and not earlier.reason:
        return later
    if earlier.linked_id or later.linked_id or earlier.parts or later.parts:
        return max(earlier, later, key=lambda link: _STRENGTH.get(link.status, 0))
    candidates = sorted((*earlier.candidates, *later.candidates), key=lambda c: -c.confidence)
    return replace(earlier, candidates=tuple(candidates))


def _value(link: Link, rows: int, context: str, verdicts: ColumnDecisions) -> HarmonizedValue:
    if verdicts.is_decided(link.text):
        return HarmonizedValue(link.text, rows, context, verdicts.applied(link), is_decided=True)
    is_decided = all(verdicts.is_decided(value.text) for value in link.values)
    return HarmonizedValue(link.text, rows, context, link, is_decided)
