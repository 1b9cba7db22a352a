"""Choosing among a sentence's overlapping candidate mentions, greedily.

Names come first, and then paraphrases by falling probability. Of nested mentions the longest is
kept, with those inner ones that the ontology says are true of it.
"""

import re
from collections.abc import Iterator, Sequence, Set

from ontograft.grounding.mentions import MentionCandidates
from ontograft.grounding.names import NameIndex
from ontograft.ontology import Ontology
from ontograft.runtime.index import stored, subkey

# The probability is that of the exact span, so it errs low. The threshold was set directly.
MIN_PARAPHRASE_PROBABILITY = 0.2
# A word that is in the names of this many terms, and this share of them, picks none of them out.
_VAGUE_TERMS = 300
_VAGUE_SHARE = 0.1
# Under a root of this many terms, a branch that holds this share of them is the ontology's subject.
_LARGE_ROOT = 1000
_MAIN_BRANCH_SHARE = 0.9
# A word of another branch qualifies that subject if more terms than this have it in their names,
# or if it is an adjective or the noun of one.
_MODIFIER_TERMS = 3
_QUALITY = re.compile(r"[a-z]{4}(?:al|ic|ed|ive|ous|ent|ile|thy|ity|[ae]nc[ey])$")


class MentionSelector:
    """Selects the mentions to assert.

    A basal cell carcinoma is a carcinoma, so both are mentioned. Apple juice is not an apple.

    Args:
        names: The names that candidates refer to.
        ontology: Their terms.
        ignored: Names that are never a mention. Vague words are added to these.
    """

    def __init__(self, names: NameIndex, ontology: Ontology, ignored: Set[int]) -> None:
        self._names = names
        self._ontology = ontology
        key = subkey(names.index_key, "vague names")
        self._ignored = {
            *ignored,
            *stored(key, set[int], lambda: set(_vague_names(names, ontology))),
        }

    def select(
        self, candidates: Sequence[MentionCandidates], *, keep_nested: bool
    ) -> list[tuple[MentionCandidates, bool]]:
        """The mentions to assert, each with whether it lies within another."""
        usable = [found for found in candidates if found.names[0] not in self._ignored]
        chosen = [found for found in usable if found.span.names]
        paraphrases = [
            found
            for found in usable
            if not found.span.names and found.probabilities[0] >= MIN_PARAPHRASE_PROBABILITY
        ]
        for paraphrase in sorted(paraphrases, key=lambda found: -found.probabilities[0]):
            if not any(self._conflict(paraphrase, other) for other in chosen):
                chosen.append(paraphrase)

        kept: list[tuple[MentionCandidates, bool]] = []
        for found in sorted(chosen, key=lambda found: -len(found.span.places)):
            places, term = set(found.span.places), self._term(found)
            outer = [self._term(other) for other, _ in kept if places < set(other.span.places)]
            if term in outer:
                continue
            if keep_nested or not outer or any(term in self._ontology.ancestors(t) for t in outer):
                kept.append((found, bool(outer)))
        return kept

    def _term(self, found: MentionCandidates) -> str:
        return self._names.names[found.names[0]].term

    def _conflict(self, paraphrase: MentionCandidates, other: MentionCandidates) -> bool:
        """Whether they overlap, unless as another term's name or as parts of a coordination."""
        if set(paraphrase.span.places).isdisjoint(other.span.places):
            return False
        may_share_words = other.span.names or paraphrase.span.gapped or other.span.gapped
        return self._term(paraphrase) == self._term(other) or not may_share_words


def _vague_names(names: NameIndex, ontology: Ontology) -> Iterator[int]:
    """One-word names that are no mention on their own: "syndrome", or a qualifier like "mild"."""
    single = {key[0]: entries for key, entries in names.by_key.items() if len(key) == 1}
    terms_with: dict[str, set[str]] = {word: set() for word in single}
    for name, phrase in zip(names.names, names.phrases, strict=True):
        for word in phrase.key:
            if word in terms_with:
                terms_with[word].add(name.term)
    too_many = max(_VAGUE_TERMS, _VAGUE_SHARE * len(ontology.terms))
    side_terms = _side_branch_terms(ontology, {name.term for name in names.names})
    for word, entries in single.items():
        term_count = len(terms_with[word])
        is_modifier = _QUALITY.search(word) or term_count > _MODIFIER_TERMS
        for index in entries:
            if term_count > too_many or (is_modifier and names.names[index].term in side_terms):
                yield index


def _side_branch_terms(ontology: Ontology, terms: set[str]) -> set[str]:
    """Where one top branch holds nearly all of a large ontology, the terms of the others."""
    side_terms: set[str] = set()
    for root in ontology.roots:
        below = terms.intersection(ontology.descendants(root))
        if len(below) < _LARGE_ROOT:
            continue
        for top in ontology.children(root):
            branch = below.intersection(ontology.descendants(top))
            if len(branch) > _MAIN_BRANCH_SHARE * len(below):
                side_terms |= below - branch
    return side_terms
