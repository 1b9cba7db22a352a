"""Labelled texts: reading them, resolving their terms, and turning them into names.

One reader takes all forms: tables, OWS2's records, records with spans, and Annif's corpora.
"""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from ontograft.core.scope import is_own
from ontograft.errors import InputError, UnknownTermError
from ontograft.export.sssom import BROAD
from ontograft.grounding.names import Name, NameKind, ontology_names
from ontograft.ontology import Branches, Ontology
from ontograft.runtime.files import FilePath
from ontograft.tables import (
    BULK_COLUMN,
    TEXT_COLUMNS,
    Table,
    is_yes,
    read_mark,
    read_table,
    split_cell,
)
from ontograft.tables.corpus import SUBJECT_COLUMNS
from ontograft.text.abbreviations import expand_abbreviations, find_abbreviations

logger = logging.getLogger(__name__)


_TEXT_COLUMNS = (*TEXT_COLUMNS, "subject_label")
_ID_COLUMNS = ("term_id", "positive_terms", "terms", "term_ids", "ontology_id", "object_id", "term")
_LABEL_COLUMNS = ("term_label", "term", "object_label")
_OTHER_COLUMNS = (
    "negative_terms",
    "spans",
    "context",
    "sentence_id",
    "accept",
    "status",
    "read_as",
    "predicate_id",
    "predicate_modifier",
    BULK_COLUMN,
)
_ID = re.compile(r"[A-Za-z][\w.+-]*:\S+")


@dataclass(frozen=True, slots=True)
class Tag:
    """A term as a record gives it: by id, by name, or both.

    Attributes:
        id: The term's id or IRI. If there is no `name`, a label will do.
        name: Its label. Training uses this text even where the ontology has no such term.

    >>> Tag("olive oil")
    Tag(id='olive oil', name='')
    """

    id: str = ""
    name: str = ""


@dataclass(frozen=True, slots=True)
class LabelledSpan:
    """The terms that `text[start:end]` mentions."""

    start: int
    end: int
    terms: tuple[Tag, ...]


@dataclass(frozen=True, slots=True)
class LabelledText:
    """A text with the terms that are right for it, and some that are wrong.

    Attributes:
        text: A phrase or a sentence.
        terms: The right terms.
        negatives: Terms that are wrong for it.
        spans: Where the terms are mentioned; None if the record does not say.
        context: The sentence that a phrase is from.
        doc: The id of its document.
        sentence: Whether it is a sentence about its terms, and not a phrase that names one.
        id: OWS2's `sentence_id`.
        bulk: Whether it was accepted in bulk, unseen. It may teach, but it never tests.
        broader: Whether the text is only a kind of its terms, and so no name for them.

    >>> LabelledText("EVOO", (Tag("olive oil"),), negatives=(Tag("sunflower oil"),)).term_ids
    {'olive oil'}
    """

    text: str
    terms: tuple[Tag, ...]
    negatives: tuple[Tag, ...] = ()
    spans: tuple[LabelledSpan, ...] | None = None
    context: str = ""
    doc: str = ""
    sentence: bool = False
    id: str = ""
    bulk: bool = False
    broader: bool = False

    @property
    def term_ids(self) -> set[str]:
        """The ids of the right terms, whether they label the whole text or a span."""
        in_spans = (tag for span in self.spans or () for tag in span.terms)
        return {tag.id for tag in (*self.terms, *in_spans) if tag.id}


def read_examples(path: FilePath, *, encoding: str | None = None) -> list[LabelledText]:
    """The labelled texts in a file.

    Args:
        path: A table or JSON records. Of a sheet with an `accept` column, only marked rows count.
        encoding: The file's text encoding, if it cannot be detected.

    Returns:
        The texts in order, with their terms as the file gives them.

    Raises:
        InputError: The file has no column of texts or of terms, no labelled text, or a bad span.

    >>> from ontograft import example
    >>> len(read_examples(example.ONTOLOGY.with_name("labelled.csv"))) > 3
    True
    """
    expected = (*_TEXT_COLUMNS, *_ID_COLUMNS, *SUBJECT_COLUMNS)
    table = _unwrap(read_table(path, expected=expected, encoding=encoding))
    if table.is_list:
        raise InputError(table.source, "expected the columns 'text' and 'term_id'", "header")
    wanted = {
        "text": table.require(*_TEXT_COLUMNS),
        "terms": table.require(*_ID_COLUMNS, *_LABEL_COLUMNS, *SUBJECT_COLUMNS),
        "label": table.find(*_LABEL_COLUMNS),
        "doc": table.find("doc", "source", "document_id"),
        **{name: table.find(name) for name in _OTHER_COLUMNS},
    }
    table.require_text(wanted["text"])
    sentences = table.find("text") is None and table.find("sentence") is not None
    # A document is about its subjects, and is no name of theirs.
    sentences |= wanted["terms"] == table.find(*SUBJECT_COLUMNS)
    examples = []
    for index, row in enumerate(table.rows):
        cells = {name: row[column] for name, column in wanted.items() if column is not None}
        try:
            example = _example(cells, sentences)
        except (ValueError, RecursionError) as error:
            raise InputError(table.source, str(error), table.place(index)) from error
        if example and example.text.strip():
            examples.append(example)
    if not examples:
        raise InputError(table.source, "holds no labelled text")
    return examples


def resolve_examples(examples: Iterable[LabelledText], ontology: Ontology) -> list[LabelledText]:
    """The examples with each tag's id as a live term's, or empty if the ontology has no such term.

    Tags that are left without an id are counted in a warning.
    """
    found: dict[Tag, Tag] = {}
    outside: list[Tag] = []

    def resolve_tags(tags: Iterable[Tag]) -> tuple[Tag, ...]:
        for tag in tags:
            if tag not in found:
                found[tag] = _resolve_tag(tag, ontology)
            if not found[tag].id:
                outside.append(tag)
        return tuple(dict.fromkeys(found[tag] for tag in tags))

    resolved = [
        replace(
            e,
            terms=resolve_tags(e.terms),
            negatives=resolve_tags(e.negatives),
            spans=e.spans and tuple(replace(s, terms=resolve_tags(s.terms)) for s in e.spans),
        )
        for e in examples
    ]
    if outside:
        no_id = sum(not tag.id for tag in outside)
        logger.warning(
            "Of the labels, %d have no id and %d have one outside the ontology, such as %r",
            no_id,
            len(outside) - no_id,
            outside[0].id or outside[0].name,
        )
    return resolved


def gold_only(examples: Sequence[LabelledText]) -> list[LabelledText]:
    """The examples that a score may rest on: a model's own unchecked answers would flatter it."""
    checked = [example for example in examples if not example.bulk]
    if left := len(examples) - len(checked):
        logger.warning("%d texts were accepted in bulk, so they are not scored", left)
    return checked


def _resolve_tag(tag: Tag, ontology: Ontology) -> Tag:
    term = ontology.replacement(ontology.id(tag.id)) if tag.id else None
    if term is None and tag.id and not tag.name and ":" not in tag.id:
        try:  # A table may name its terms by their labels.
            term = ontology.find(tag.id)
        except UnknownTermError:
            return Tag("", tag.id)
    return Tag(term.id, tag.name or term.label) if term else Tag("", tag.name)


def _unwrap(table: Table) -> Table:
    """The table of a JSON file that is one record, which was read as a list of its terms."""
    if not any(name in table.envelope for name in _TEXT_COLUMNS):
        return table
    inner = [
        {key: getattr(cell, "value", cell) for key, cell in zip(table.columns, row, strict=True)}
        for row in table.rows
    ]
    values = (inner if value is ... else value for value in table.envelope.values())
    row = [v if isinstance(v, str) else json.dumps(v, default=lambda _: None) for v in values]
    return Table(table.source, list(table.envelope), [row], [1], format="jsonl")


def _example(cells: dict[str, str], sentence: bool) -> LabelledText | None:
    """A row's example; None if the row is still to be marked."""
    text, terms = cells.get("read_as") or cells["text"], _tags(_values(cells["terms"]))
    negatives = _tags(_values(cells.get("negative_terms", "")))
    if len(terms) == 1 and cells.get("label", "").strip() not in ("", terms[0].id):
        terms = (replace(terms[0], name=cells["label"].strip()),)
    if cells.get("predicate_modifier", "").strip().casefold() == "not":  # SSSOM's rejection.
        terms, negatives = (), terms
    elif "accept" in cells:
        if (accepted := read_mark(cells["accept"])) is None:
            return None
        if not accepted:
            terms, negatives = (), terms
    spans = None
    if "spans" in cells:
        spans = tuple(_span(span, text) for span in _values(cells["spans"]))
    return LabelledText(
        text=text,
        terms=terms,
        negatives=negatives,
        spans=spans,
        context=cells.get("context", ""),
        doc=cells.get("doc", ""),
        sentence=sentence or spans is not None,
        id=cells.get("sentence_id", ""),
        bulk=is_yes(cells.get(BULK_COLUMN, "")),
        broader=cells.get("status", "").strip().casefold() == "broader"
        or cells.get("predicate_id", "").strip() == BROAD,
    )


def _values(cell: str) -> list[Any]:
    """A cell's list, which a CSV file holds as JSON or between bars. Any mark separates ids."""
    if isinstance(value := getattr(cell, "value", None), list):
        return value
    if cell.replace(" ", "").startswith("[{"):
        return json.loads(cell)
    ids = re.split(
        r"\s*+[,;](?=\s|[A-Za-z][\w.+-]{0,30}:)\s*|\s+",
        re.sub(r"<([^\s<>]+)>", r"\1", cell.strip()),
    )
    return ids if "|" not in cell and all(map(_ID.fullmatch, ids)) else split_cell(cell)


def _tags(values: Iterable[Any]) -> tuple[Tag, ...]:
    tags = (
        Tag(_first_text(v, "ontology_id", "uri", "label"), _first_text(v, "term"))
        if isinstance(v, dict)
        else Tag(str(v or "").strip())
        for v in values
    )
    return tuple(tag for tag in tags if tag.id or tag.name)


def _first_text(record: dict[str, Any], *keys: str) -> str:
    return next((str(record[key]).strip() for key in keys if record.get(key)), "")


def _span(span: Any, text: str) -> LabelledSpan:
    stated = (str(span.get(key)) if isinstance(span, dict) else "" for key in ("start", "end"))
    start, end = (int(float(n)) if re.fullmatch(r"\d{1,10}(\.0)?", n) else -1 for n in stated)
    if not 0 <= start < end <= len(text):
        raise ValueError("a span needs a start and an end that lie within its text")
    terms = span.get("terms") or []
    return LabelledSpan(start, end, _tags(terms if isinstance(terms, list) else [terms]))


Examples = FilePath | Iterable[LabelledText] | None


def load_examples(examples: Examples, ontology: Ontology) -> list[LabelledText]:
    """Examples from a file or as given, with their terms resolved in an ontology."""
    given = read_examples(examples) if isinstance(examples, str | PathLike) else examples
    return resolve_examples(given or (), ontology)


def candidate_terms(
    ontology: Ontology, under: Branches, prefixes: Sequence[str] = ()
) -> dict[str, None]:
    """The ids of the terms in some branches, or of all, as a set in order of id.

    With `prefixes`, only the terms whose ids have one of them count.
    """
    if not (terms := ontology.branches(under)):
        raise InputError("the ontology", "it has no terms to link to")
    prefixes = [prefixes] if isinstance(prefixes, str) else prefixes
    if not (own := [id for id in terms if is_own(id, prefixes)]):
        cause = f"no term to link to has the prefix {' or '.join(prefixes)}; one id is {min(terms)}"
        raise InputError("the ontology", cause)
    return dict.fromkeys(sorted(own))


def known_names(
    ontology: Ontology, under: Branches, examples: Sequence[LabelledText]
) -> list[Name]:
    """The names of the terms in some branches, or of all, with the texts labelled with them."""
    return term_names(ontology, candidate_terms(ontology, under), examples)


def term_names(
    ontology: Ontology, terms: Collection[str], examples: Sequence[LabelledText]
) -> list[Name]:
    """The names of some terms, with the texts that are labelled with them."""
    from_examples = (name for name in _example_names(examples) if name.term in terms)
    return [*ontology_names(ontology, terms), *from_examples]


def _example_names(examples: Sequence[LabelledText]) -> Iterator[Name]:
    """Each labelled phrase or span, also with its abbreviations expanded; or a whole sentence."""
    abbreviations: dict[str, dict[str, str]] = defaultdict(dict)
    for example in examples:
        defined = find_abbreviations(example.context or example.text)
        abbreviations[example.doc or example.context] |= defined
    for example in examples:
        if not example.sentence:
            if example.broader:
                continue
            phrases = [(example.text, example.terms)]
        elif example.spans is not None:
            phrases = [(example.text[span.start : span.end], span.terms) for span in example.spans]
        else:
            for tag in example.terms:
                yield Name(example.text, tag.id, NameKind.SENTENCE, uses=1)
            continue
        for text, tags in phrases:
            expanded = expand_abbreviations(text, abbreviations[example.doc or example.context])
            for spelling in dict.fromkeys([text, expanded]):
                for tag in tags:
                    yield Name(spelling, tag.id, NameKind.EXAMPLE, uses=1)
