"""Logical definitions by templates, which are induced from the ontology's own defined terms.

In "leaf hair", defined as `hair and part_of some leaf`, the names of the parts become slots: the
template "_ hair" gives `hair and part_of some _`. The first sentence of a text definition gives
templates in the same way. Each template is then tried on the ontology's terms, and is trusted as
far as it gives their definitions back.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ontograft.ontology import Expression, Ontology, Restriction, Term
from ontograft.place.whole_term.wording import (
    EMPTY_WORDS,
    NameScanner,
    NameSpan,
    Words,
    outermost,
    stems,
)
from ontograft.text.phrases import gloss
from ontograft.text.tokens import humanize

LABEL = "label"
DEFINITION = "definition"

_SLOT = "_"
_END = "."
_SENTENCE_END = re.compile(r"\.(?:\s|$)")
_MOST_MATCHES = 200
# Terms with no logical definition are tried only up to about this number, evenly spaced.
_UNDEFINED_TERMS = 4000
# A term that fits a template but has no logical definition counts as this much of a miss, and
# every template starts with `_PRIOR_MISSES`.
_UNDEFINED_MISS = 0.1
_PRIOR_MISSES = 0.4
# What is left of the confidence if the genus is not above the term's likely parents, if a target is
# unlike those of the examples, or if a slot is filled by a synonym or by part of a longer name.
_GENUS_ELSEWHERE = 0.5
_OUT_OF_RANGE = 0.75
_INEXACT_NAME = 0.8
_RANGE_DEPTH = 4


class _Shape(NamedTuple):
    """A logical definition in which each term is an id, or else the number of a slot."""

    genus: str | int
    links: tuple[tuple[str, str | int], ...]

    def filled(self, slots: Sequence[NameSpan]) -> Expression:
        def term(part: str | int) -> str:
            return slots[part].id if isinstance(part, int) else part

        links = {Restriction(relation, term(target)) for relation, target in self.links}
        return Expression("and", (term(self.genus),), tuple(sorted(links)))


@dataclass
class _Template:
    """Words with slots, and how it fares on the ontology's terms.

    Attributes:
        hits: For each shape, the terms whose logical definition it gives.
        ranges: For each shape, the targets of those terms, with their nearest ancestors.
        defined, undefined: How many terms fit it, with a logical definition and without one.
    """

    hits: dict[_Shape, list[str]] = field(default_factory=dict)
    ranges: dict[_Shape, set[str]] = field(default_factory=lambda: defaultdict(set))
    defined: int = 0
    undefined: float = 0


@dataclass
class _Node:
    """A node in a trie of templates, by word."""

    children: dict[str, "_Node"] = field(default_factory=dict)
    template: _Template | None = None


class InducedDefinition(NamedTuple):
    """A logical definition for a new term.

    Attributes:
        part: `LABEL` or `DEFINITION`: the text whose template speaks most for it.
        examples: The terms that follow that template.
    """

    expression: Expression
    confidence: float
    part: str
    examples: Sequence[str]


def genus_differentia(term: Term) -> Expression | None:
    """A term's one logical definition, if that is a genus and some "some" restrictions."""
    if len(term.defined_as) != 1:
        return None
    [expression] = term.defined_as
    links = expression.restrictions
    is_plain = expression.operator == "and" and expression.complete and len(expression.classes) == 1
    return expression if is_plain and links and all(r.quantifier == "some" for r in links) else None


class DefinitionTemplates:
    """The templates that an ontology's defined terms follow."""

    def __init__(self, ontology: Ontology, scanner: NameScanner) -> None:
        self._ontology = ontology
        self._tries = {LABEL: _Node(), DEFINITION: _Node()}
        defined = [term for term in ontology.terms.values() if term.defined_as]
        for term in defined:
            if expression := genus_differentia(term):
                self._induce(term, expression, scanner)
        undefined = [term for term in ontology.terms.values() if not term.defined_as]
        step = 1 + len(undefined) // _UNDEFINED_TERMS
        for term in (*defined, *undefined[::step]) if defined else ():
            self._try_on(term, scanner, weight=step)

    def propose(
        self,
        term: Term,
        parents: Sequence[str],
        scanner: NameScanner,
        ancestors: Callable[[str], Sequence[str]],
    ) -> InducedDefinition | None:
        """The likeliest logical definition of a new term, if any template fits it.

        Args:
            parents: Its likely parents.
            scanner: Knows the terms that may fill a slot.
            ancestors: Gives those of an old or a new term, nearest first.
        """
        lineage = {id for parent in parents for id in (parent, *ancestors(parent))}
        best: dict[Expression, dict[str, InducedDefinition]] = defaultdict(dict)
        for part, template, slots, is_exact in self._matches(term, scanner):
            tried = template.defined + _UNDEFINED_MISS * template.undefined + _PRIOR_MISSES
            for shape, examples in template.hits.items():
                expression = shape.filled(slots)
                targets = [link.filler for link in expression.restrictions]
                if expression.classes[0] in targets or term.id in (*expression.classes, *targets):
                    continue
                confidence = len(examples) / tried * (1 if is_exact else _INEXACT_NAME)
                if expression.classes[0] not in lineage:
                    confidence *= _GENUS_ELSEWHERE
                for id in targets:
                    if template.ranges[shape].isdisjoint([id, *ancestors(id)]):
                        confidence *= _OUT_OF_RANGE
                known = best[expression].get(part)
                if not known or confidence > known.confidence:
                    best[expression][part] = InducedDefinition(
                        expression, confidence, part, examples
                    )
        return _likeliest([list(by_part.values()) for by_part in best.values()])

    def _induce(self, term: Term, expression: Expression, scanner: NameScanner) -> None:
        """Add the term's templates: with its genus as a slot, and with that left as it is."""
        [genus], targets = expression.classes, {link.filler for link in expression.restrictions}
        for part, text in _texts(term):
            spans = scanner.scan(text)
            for wanted in (targets, {genus, *targets}):
                slots = _disjoint([span for span in spans if span.id in wanted])
                numbers = {span.id: number for number, span in enumerate(slots)}
                if targets.isdisjoint(numbers):
                    continue
                node = self._tries[part]
                for word in _template_words(text, slots, is_whole=part == LABEL):
                    node = node.children.setdefault(word, _Node())
                links = (
                    (r.property, numbers.get(r.filler, r.filler)) for r in expression.restrictions
                )
                node.template = node.template or _Template()
                shape = _Shape(numbers.get(genus, genus), tuple(sorted(links, key=str)))
                node.template.hits[shape] = []

    def _try_on(self, term: Term, scanner: NameScanner, weight: int) -> None:
        counted = set()
        for _, template, slots, _ in self._matches(term, scanner):
            if id(template) not in counted:
                counted.add(id(template))
                template.defined += bool(term.defined_as)
                template.undefined += 0 if term.defined_as else weight
            for shape, examples in template.hits.items() if term.defined_as else ():
                expression = shape.filled(slots)
                if expression in term.defined_as and term.id not in examples[-1:]:
                    examples.append(term.id)
                    for link in expression.restrictions:
                        template.ranges[shape].update(self._lineage(link.filler))

    def _lineage(self, id: str) -> list[str]:
        above = self._ontology.ancestors(id) if id in self._ontology.terms else ()
        return [id, *islice(above, _RANGE_DEPTH)]

    def _matches(
        self, term: Term, scanner: NameScanner
    ) -> Iterator[tuple[str, _Template, Sequence[NameSpan], bool]]:
        """Each template that a term fits, with its slots, and whether those are whole labels."""
        for part, text in _texts(term):
            if not self._tries[part].children:
                continue
            spans = [span for span in scanner.scan(text) if span.id != term.id]
            whole = {span for span in outermost(spans) if span.is_label}
            for template, slots in islice(_walk(self._tries[part], text, spans), _MOST_MATCHES):
                yield part, template, slots, whole.issuperset(slots)


def _texts(term: Term) -> Iterator[tuple[str, Words]]:
    """A term's label, and the first sentence of its definition."""
    label = humanize(term.label)
    yield LABEL, stems(label)
    if sentence := _SENTENCE_END.split(gloss(label, term.definition), maxsplit=1)[0]:
        yield DEFINITION, stems(sentence)


def _disjoint(spans: Sequence[NameSpan]) -> list[NameSpan]:
    """One span for each term, the longest first and none overlapping, in the text's order."""
    kept: list[NameSpan] = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if all(span.id != k.id and (span.end <= k.start or k.end <= span.start) for k in kept):
            kept.append(span)
    return sorted(kept)


def _template_words(text: Words, slots: Sequence[NameSpan], is_whole: bool) -> list[str]:
    """A text's content words and slots. Unless it `is_whole`, it ends one word after the last."""
    words, at = [], 0
    for span in slots:
        words += [*(word for word in text[at : span.start] if word not in EMPTY_WORDS), _SLOT]
        at = span.end
    rest = [*(word for word in text[at:] if word not in EMPTY_WORDS), _END]
    return words + (rest if is_whole else rest[:1])


def _walk(
    root: _Node, text: Words, spans: Sequence[NameSpan]
) -> Iterator[tuple[_Template, tuple[NameSpan, ...]]]:
    """The templates in a trie that a text fits, by a depth-first search."""
    starting = defaultdict(list)
    for span in spans:
        starting[span.start].append(span)
    stack: list[tuple[_Node, int, tuple[NameSpan, ...]]] = [(root, 0, ())]
    while stack:
        node, at, slots = stack.pop()
        if slot := node.children.get(_SLOT):
            stack += ((slot, span.end, (*slots, span)) for span in starting[at])
        word = text[at] if at < len(text) else _END
        if word in EMPTY_WORDS:
            stack.append((node, at + 1, slots))
        elif child := node.children.get(word):
            if child.template:
                yield child.template, slots
            stack.append((child, at + 1, slots))


def _likeliest(rivals: Sequence[Sequence[InducedDefinition]]) -> InducedDefinition | None:
    """Label and definition add their evidence by a noisy OR, and rivals share the probability."""
    odds = [1 / math.prod(1 - each.confidence for each in parts) - 1 for parts in rivals]
    if not odds:
        return None
    parts = rivals[odds.index(max(odds))]
    strongest = max(parts, key=lambda each: each.confidence)
    return strongest._replace(confidence=max(odds) / (1 + sum(odds)))
