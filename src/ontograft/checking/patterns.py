"""The habits that an ontology's names and edges show, and the parents that those habits imply.

Three methods of lexical quality assurance: a name whose words are all in a label; analogy between
pairs of labels that differ in the same words; and association rules from a word, a parent or a
relation to an ancestor. Terms are nodes, and every count leaves out the term that is being judged.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ontograft.hierarchy.graph import NO_TERM, Hierarchy
from ontograft.hierarchy.namesakes import exact_names
from ontograft.hierarchy.term_features import MAX_NAMESAKES
from ontograft.ontology import Term
from ontograft.text.names import normalize_name

Words = tuple[str, ...]
Substitution = tuple[Words, Words]
"""The words of a label that are replaced, and those that replace them."""

MAX_LABEL_WORDS = 24
MAX_REPLACED_WORDS = 6
MAX_SUBSTITUTIONS = 30
"""So many replacements are kept for the same words, the commonest first."""
# An association rule proposes a parent if it has this support and confidence.
MIN_SUPPORT = 3
MIN_RULE_SHARE = 0.6


class Taxonomy:
    """Terms by node, with their words, their ancestors and their descendants as sets."""

    def __init__(self, terms: Sequence[Term], hierarchy: Hierarchy) -> None:
        self.terms = terms
        self.nodes = range(NO_TERM + 1, len(terms))
        self.parents = [tuple(p for p in own if p != NO_TERM) for own in hierarchy.parents]
        self.children = hierarchy.children
        self.above = [hierarchy.ancestors(node) - {node, NO_TERM} for node in range(len(terms))]
        self.below: list[set[int]] = [set() for _ in terms]
        for node in self.nodes:
            for ancestor in self.above[node]:
                self.below[ancestor].add(node)
        labels = [normalize_name(term.label) for term in terms]
        self.words = [label.words[:MAX_LABEL_WORDS] for label in labels]
        self.heads = [label.head for label in labels]
        self.word_sets = [frozenset(words) for words in self.words]
        node_of = {term.id: node for node, term in enumerate(terms)}
        self.fillers = [
            {node_of[r.filler] for r in term.restrictions if r.filler in node_of} for term in terms
        ]

    def is_related(self, node: int, other: int) -> bool:
        """Whether two nodes are the same, or one is above the other."""
        return other in (node, NO_TERM) or other in self.above[node] or other in self.below[node]

    def most_specific(self, nodes: Iterable[int]) -> list[int]:
        """Those of some nodes that are above none of the others."""
        given = set(nodes)
        return sorted(given.difference(*(self.above[node] for node in given)))


class Tally(NamedTuple):
    """Of `total` other cases, `agreeing` follow a habit."""

    agreeing: int = 0
    total: int = 0

    @property
    def share(self) -> float:
        """Smoothed, so that few cases count for little."""
        return self.agreeing / (self.total + 1)


class ContainedNames:
    """The terms with a name whose words are all in a term's label, as "leaf" in "leaf base".

    Attributes:
        of: For each node, those terms.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        frequency = Counter(word for words in taxonomy.word_sets for word in words)
        by_rarest: dict[str, list[tuple[frozenset[str], int]]] = defaultdict(list)
        for node in taxonomy.nodes:
            names = (normalize_name(name).words for name in exact_names(taxonomy.terms[node]))
            for words in filter(None, dict.fromkeys(map(frozenset, names))):
                by_rarest[min(words, key=lambda word: (frequency[word], word))].append(
                    (words, node)
                )
        for names_of_word in by_rarest.values():
            names_of_word.sort(key=lambda name: len(name[0]))
            del names_of_word[MAX_NAMESAKES:]
        self.of = [
            {other for word in words for name, other in by_rarest.get(word, ()) if name < words}
            - {node}
            for node, words in enumerate(taxonomy.word_sets)
        ]
        self._containing: Counter[int] = Counter()
        self._containing_below: Counter[int] = Counter()
        for node, contained in enumerate(self.of):
            self._containing.update(contained)
            self._containing_below.update(contained & taxonomy.above[node])

    def tally(self, node: int, other: int) -> Tally:
        """How many of the other labels that contain a name of `other` are below it."""
        is_counted = other in self.of[node]
        is_below = is_counted and other in self._taxonomy.above[node]
        return Tally(self._containing_below[other] - is_below, self._containing[other] - is_counted)


class Analogies:
    """Pairs of labels that differ in the same words.

    If "red wine" is below "wine" and "leaf" below "organ", then so may "red grape" be below
    "grape", and "leaf size" below "organ size".

    Attributes:
        of: For each node, the terms that its label becomes by a substitution that some edge shows.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self.of: list[dict[int, Substitution]] = [{} for _ in taxonomy.terms]
        self._counts: Counter[Substitution] = Counter()
        self._linked: dict[Substitution, list[tuple[int, int]]] = defaultdict(list)
        self._sibling_counts: Counter[Substitution] = Counter()
        replacements = self._replacements()
        labelled = {taxonomy.words[node]: node for node in taxonomy.nodes}
        for node in taxonomy.nodes:
            words = taxonomy.words[node]
            for start in range(len(words)):
                for end in range(start + 1, min(start + MAX_REPLACED_WORDS, len(words)) + 1):
                    for new in replacements.get(words[start:end], ()):
                        if other := labelled.get(words[:start] + new + words[end:]):
                            self.of[node][other] = words[start:end], new
            for other, substitution in self.of[node].items():
                self._counts[substitution] += 1
                self._sibling_counts[substitution] += self._are_siblings(node, other)
                if self._is_linked(node, other):
                    self._linked[substitution].append((node, other))

    def _replacements(self) -> dict[Words, list[Words]]:
        """What differs between a label and that of its parent, grandparent or relation's target."""
        taxonomy = self._taxonomy
        counts: dict[Words, Counter[Words]] = defaultdict(Counter)
        for node in taxonomy.nodes:
            parents = taxonomy.parents[node]
            grandparents = (above for parent in parents for above in taxonomy.parents[parent])
            for other in sorted({*parents, *grandparents, *taxonomy.fillers[node]}):
                old, new = difference(taxonomy.words[node], taxonomy.words[other])
                counts[old][new] += 1
        return {
            old: [new for new, _ in own.most_common(MAX_SUBSTITUTIONS)]
            for old, own in counts.items()
        }

    def _is_linked(self, node: int, other: int) -> bool:
        return other in self._taxonomy.above[node] or other in self._taxonomy.fillers[node]

    def _are_siblings(self, node: int, other: int) -> bool:
        return not set(self._taxonomy.parents[node]).isdisjoint(self._taxonomy.parents[other])

    def tallies(self, node: int, other: int) -> tuple[Tally, Tally]:
        """Of the other pairs that differ as these two do, how many are linked, and are siblings."""
        if (substitution := self.of[node].get(other)) is None:
            return Tally(), Tally()
        total = self._counts[substitution] - 1
        linked = len(self._linked[substitution]) - self._is_linked(node, other)
        siblings = self._sibling_counts[substitution] - self._are_siblings(node, other)
        return Tally(linked, total), Tally(siblings, total)

    def example(self, node: int, other: int) -> tuple[int, int] | None:
        """Another term and its ancestor that differ as these two do."""
        pairs = self._linked[self.of[node][other]] if other in self.of[node] else []
        return next(((a, b) for a, b in pairs if a != node and b in self._taxonomy.above[a]), None)


def difference(first: Words, second: Words) -> Substitution:
    """What is left of two labels without the words that both start with, and both end with.

    >>> difference(("dry", "red", "wine"), ("dry", "wine"))
    (('red',), ())
    """
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return first, second


class AssociationRules:
    """How often the terms that share a cue, such as a word, are below each other term.

    Args:
        cues: For each node, its cues.
    """

    def __init__(self, taxonomy: Taxonomy, cues: Sequence[Sequence[Hashable]]) -> None:
        self._taxonomy, self._cues = taxonomy, cues
        self._totals = Counter(cue for own in cues for cue in own)
        self._below: dict[Hashable, Counter[int]] = defaultdict(Counter)
        for node, own in enumerate(cues):
            for cue in own:
                if self._totals[cue] > 1:
                    self._below[cue].update(taxonomy.above[node])
        self._conclusions = {
            cue: [
                node
                for node, count in counts.items()
                if count >= max(MIN_SUPPORT, MIN_RULE_SHARE * self._totals[cue])
            ]
            for cue, counts in self._below.items()
        }

    def proposals(self, node: int) -> Iterator[int]:
        """The terms that most others with one of this term's cues are below."""
        for cue in self._cues[node]:
            yield from self._conclusions.get(cue, ())

    def count_below(self, cue: Hashable, node: int) -> int:
        """How many of a term's descendants have a cue that several terms have."""
        return self._below[cue][node] if cue in self._below else 0

    def best(self, node: int, other: int) -> tuple[Tally, Hashable]:
        """The term's cue whose other holders are most often below `other`, and their tally.

        The term's descendants go where it goes, so they are left out too.
        """
        best, best_cue = Tally(), None
        is_below = other in self._taxonomy.above[node]
        for cue in self._cues[node]:
            if cue != other and (count := self.count_below(cue, other)):
                own = 1 + self.count_below(cue, node)
                total = max(self._totals[cue] - own, 0)
                tally = Tally(min(count - own * is_below, total), total)
                if tally.share > best.share:
                    best, best_cue = tally, cue
        return best, best_cue


def word_cues(words: Words) -> list[str]:
    """A label's words, and its pairs of adjacent words."""
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))
