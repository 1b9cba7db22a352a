"""`discover`, the entry point: it merges repeated terms, gives them ids and picks their parents."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path

from ontograft.core.ids import IdRange, Numbering
from ontograft.core.new_terms import NewTerms, as_terms
from ontograft.decisions import default_store
from ontograft.discovery.ranker import choose_parents, score_parents
from ontograft.discovery.results import Discovery, text_order
from ontograft.discovery.term_list import TermListFeatures
from ontograft.encoding import Encoder, TextEncoder
from ontograft.errors import InputError, LimitError
from ontograft.ontology import Ontology, Term
from ontograft.ontology.messages import short_list
from ontograft.runtime.defaults import MIN_EDGE_CONFIDENCE
from ontograft.runtime.files import FilePath
from ontograft.text.tokens import fold_label

logger = logging.getLogger(__name__)

MAX_TERMS = 100_000
DECISIONS = default_store("discover")


def discover(
    terms: NewTerms,
    model: TextEncoder | FilePath | None = None,
    *,
    min_confidence: float = MIN_EDGE_CONFIDENCE,
    new_ids: str | None = None,
    decisions: FilePath | None = None,
    columns: Mapping[str, str] | None = None,
) -> Discovery:
    """Give each term its likely parents among the others, so that no cycle forms.

    Args:
        terms: A sequence or column of labels or `Term`s, a data frame with `label` and any of `id`,
            `definition` and `synonyms`, or such a sheet. One label has no hierarchy, so a string
            names a sheet. Any parents that the terms have are ignored.
        model: An encoder, or the id or folder of one.
        min_confidence: A term with no parent as likely as this is a root.
        new_ids: A range such as "EX:0001-EX:0999" for terms with no id; else labels become ids.
        decisions: The file that records the ids that are given out. By default it is
            discover.decisions.sqlite in the current folder.
        columns: A frame's or sheet's own names for those columns.

    Returns:
        The terms, each below its best parent, and their `ontology`.

    Raises:
        InputError: There is no term, or a term has no label.
        LimitError: There are over 100,000 terms.
        OptionError: `new_ids` is no range.

    Example:
        >>> found = discover(["bread", "rye bread", "cheese", "goat cheese"])
        >>> found.ontology.terms["rye_bread"].parents
        ('bread',)
    """
    given, inputs = as_terms(Path(terms) if isinstance(terms, str) else terms, columns)
    if inputs.request_columns:
        logger.warning("columns that are left out: %s", short_list(inputs.request_columns))
    numbering = None
    if new_ids:
        numbering = Numbering(IdRange.parse(new_ids), decisions or DECISIONS, source="discover")
    listed = _with_ids(_distinct(given), numbering)
    ids = [term.id for term in listed]
    confidence = {ids[0]: {"": 1.0}}
    if len(listed) > 1:
        shortlists, probabilities = score_parents(TermListFeatures(listed, as_encoder(model)))
        for row, parents in enumerate(choose_parents(shortlists, probabilities, min_confidence)):
            named = {ids[parent]: probability for parent, probability in parents.items()}
            confidence[ids[row]] = named or {"": float(probabilities[row, 0])}
    placed = (replace(t, parents=tuple(filter(None, confidence[t.id]))) for t in listed)
    return Discovery(Ontology(placed, skos=True), confidence, inputs=inputs)


def as_encoder(model: TextEncoder | FilePath | None) -> TextEncoder:
    """The encoder that an id or folder names; or whatever else encodes, as a model in training."""
    return Encoder(model) if model is None or isinstance(model, str | PathLike) else model


def _distinct(given: Iterable[Term]) -> list[Term]:
    """The terms once each, in an order that neither the file nor the ids decide."""
    terms = [_tidied(term) for term in given if term.label.strip() or term.id or term.definition]
    if not terms or not all(term.label.strip() for term in terms):
        raise InputError("the terms", "discover needs at least one term, and a label for each")
    if len(terms) > MAX_TERMS:
        raise LimitError(f"discover takes up to {MAX_TERMS:,} terms, not {len(terms):,}")
    kept: dict[tuple[str, ...], Term] = {}
    latest: dict[str, tuple[str, ...]] = {}
    # A label that is typed again with no id, and no other definition, is the same term.
    for term in sorted(terms, key=lambda t: (not t.id, not t.definition, text_order(t))):
        label = fold_label(term.label)
        key: tuple[str, ...] = (term.id, label, term.definition)
        if not term.id and (not term.definition or key[1:] == latest.get(label, ())[1:]):
            key = latest.get(label, key)
        first = kept.get(key, term)
        synonyms = tuple(sorted({*first.synonyms, *term.synonyms}))
        kept[key], latest[label] = Term(first.id, first.label, first.definition, synonyms), key
    if len(kept) < len(terms):
        logger.warning("repeated terms were merged: %d", len(terms) - len(kept))
    uses = Counter(label for _, label, _ in kept)
    if shared := [label for label, times in uses.items() if times > 1]:
        logger.warning(
            "labels that name several terms, which are kept apart: %s", short_list(shared)
        )
    return sorted(kept.values(), key=text_order)


def _tidied(term: Term) -> Term:
    return replace(term, label=" ".join(term.label.split()))


def _with_ids(terms: list[Term], numbering: Numbering | None) -> list[Term]:
    taken = {term.id for term in terms}
    suffixes: dict[str, Iterator[int]] = defaultdict(lambda: count(1))

    def named_after(label: str) -> str:
        name = "_".join(re.findall(r"\w+", label)) or "term"
        choices = (f"{name}_{n}" if n > 1 else name for n in suffixes[name])
        taken.add(id := next(id for id in choices if id not in taken))
        return id

    if numbering:
        ids = numbering.give(
            [numbering.describe(term) for term in terms],
            is_free=lambda id: id not in taken,
            may_keep=lambda given: given.id not in taken,
        )
    else:
        ids = [term.id or named_after(term.label) for term in terms]
    return [replace(term, id=id) for term, id in zip(terms, ids, strict=True)]
