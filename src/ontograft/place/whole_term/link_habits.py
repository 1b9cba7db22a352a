"""How one ontology links its terms by relations other than is-a, as counts.

A *cue* is something about a term or a mention that may signal a relation: a word of the label, the
words before a mention, or the branch that the mentioned term is in.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice

from scipy import sparse

from ontograft.ontology import Ontology, Restriction, Term
from ontograft.place.whole_term.wording import (
    EMPTY_WORDS,
    NameScanner,
    NameSpan,
    Wording,
    Words,
    stems,
)
from ontograft.text.languages import ENGLISH
from ontograft.text.lexical import HashedTokens, LexicalIndex
from ontograft.text.tokens import humanize

MAX_ANCESTORS = 12
# Mentions are counted in about this many terms, evenly spaced.
_SCANNED_TERMS = 6000
_COMMON_LINKS = 4
_SHORT_WORDS = EMPTY_WORDS | ENGLISH.prepositions | ENGLISH.coordinators


class CueCounts:
    """For each cue, how often it occurs, and how often with each relation."""

    def __init__(self) -> None:
        self.totals: Counter[Hashable] = Counter()
        self.relations: dict[Hashable, Counter[str]] = defaultdict(Counter)

    def add(self, cues: Iterable[Hashable], relations: Iterable[str]) -> None:
        """Count one occurrence of each cue, with these relations."""
        cues = set(cues)
        self.totals.update(cues)
        for relation in set(relations):
            for cue in cues:
                self.relations[cue][relation] += 1

    def count(self, cue: Hashable, relation: str) -> int:
        """How often a cue occurs with a relation."""
        return self.relations[cue][relation] if cue in self.relations else 0

    def rates(self, cues: Iterable[Hashable]) -> dict[str, float]:
        """Each relation's highest smoothed probability given any one of the cues."""
        best: dict[str, float] = {}
        for cue in cues:
            for relation, count in self.relations.get(cue, {}).items():
                best[relation] = max(best.get(relation, 0), count / (self.totals[cue] + 1))
        return best


def links_in(term: Term, ontology: Ontology) -> list[Restriction]:
    """A term's "some" links to live terms, other than those of the hierarchy that is followed."""
    return [
        link
        for link in term.restrictions
        if link.quantifier == "some"
        and link.filler in ontology.terms
        and link.property != ontology.relation
    ]


def content_words(text: Words) -> Words:
    """The stems other than articles and the like."""
    return tuple(word for word in text if word not in EMPTY_WORDS)


def label_cues(label: Words, span: NameSpan) -> list[Hashable]:
    """What surrounds a mention in a label: all of it, and the word on each side."""
    before, after = label[: span.start], label[span.end :]
    return [("around", before, after), ("beside", before[-1:], after[:1]), ("end", after[-1:])]


def gloss_cues(gloss: Words, span: NameSpan) -> list[Hashable]:
    """The words before a mention in a definition."""
    before = content_words(gloss[max(span.start - 6, 0) : span.start])
    verbs = [word for word in before if word not in _SHORT_WORDS]
    return [before[-1:], before[-2:], *(("near", word) for word in verbs[-2:])]


def bags(texts: Sequence[Words]) -> sparse.csr_array:
    """Stems as the rows of a sparse matrix."""
    return HashedTokens(texts, str).bags()


class LinkHabits:
    """An ontology's links, indexed by all that predicts them.

    Attributes:
        links: Those of each term that has any.
        uses: How many terms have each link.
        by_word: The relations that a term has, by each word of its label and definition.
        by_branch: Likewise by each of its ancestors.
        by_label_cue, by_gloss_cue: The relations to a mentioned term, by the words around it.
        by_mentioned: Likewise by the mentioned term, and by its parents.
        by_target: The relations that lead to a term, by the term, its ancestors and its last word.
        named_in_label, named_in_gloss: For each relation, how many of its links' targets are.
    """

    def __init__(self, ontology: Ontology, scanner: NameScanner) -> None:
        self.ontology, self.scanner = ontology, scanner
        self.ids = list(ontology.terms)
        self.rows = {id: row for row, id in enumerate(self.ids)}
        self.wordings = {id: Wording.of(term) for id, term in ontology.terms.items()}
        wordings = self.wordings.values()
        self.labels = LexicalIndex(bags([wording.label for wording in wordings]))
        self.texts = LexicalIndex(bags([wording.label + wording.gloss for wording in wordings]))
        self.by_label_words: dict[frozenset[str], str] = {
            frozenset(wording.label): id for id, wording in self.wordings.items()
        }
        all_links = ((id, links_in(term, ontology)) for id, term in ontology.terms.items())
        self.links = {id: links for id, links in all_links if links}
        self.uses = Counter(link for links in self.links.values() for link in links)
        self.common_links = self.uses.most_common(_COMMON_LINKS)
        self.uses_by_target = Counter(link.filler for link in self.uses.elements())
        self.link_counts = Counter(link.property for link in self.uses.elements())
        self.target_counts = Counter(link.property for link in self.uses)
        self.subject_counts = Counter(
            relation for links in self.links.values() for relation in {r.property for r in links}
        )
        self.relation_words = {
            relation: set(stems(humanize(ontology.relation_label(relation)))) - _SHORT_WORDS
            for relation in self.link_counts
        }
        self._ancestors: dict[str, list[str]] = {}
        self.by_word, self.by_branch, self.by_target = CueCounts(), CueCounts(), CueCounts()
        self.by_label_cue, self.by_gloss_cue = CueCounts(), CueCounts()
        self.by_mentioned = CueCounts()
        self.named_in_label: Counter[str] = Counter()
        self.named_in_gloss: Counter[str] = Counter()
        self.scanned_links: Counter[str] = Counter()
        for link in self.uses:
            label = self.wordings[link.filler].label
            cues = (link.filler, *self.ancestors(link.filler), label[-1:])
            self.by_target.add(cues, [link.property])
        for id in self.ids[:: 1 + len(self.ids) // _SCANNED_TERMS]:
            self._count_term(id)

    def ancestors(self, id: str) -> list[str]:
        """The nearest ancestors of one of the ontology's terms."""
        if id not in self._ancestors:
            self._ancestors[id] = list(islice(self.ontology.ancestors(id), MAX_ANCESTORS))
        return self._ancestors[id]

    def _count_term(self, id: str) -> None:
        (label, gloss), links = self.wordings[id], self.links.get(id, ())
        relations = [link.property for link in links]
        self.scanned_links.update(relations)
        self.by_word.add([*((word,) for word in label), *content_words(gloss)], relations)
        self.by_branch.add(self.ancestors(id), relations)
        for text, cues, counts, named in (
            (label, label_cues, self.by_label_cue, self.named_in_label),
            (gloss, gloss_cues, self.by_gloss_cue, self.named_in_gloss),
        ):
            spans = [span for span in self.scanner.scan(text) if span.id != id]
            for span in spans:
                linked = [link.property for link in links if link.filler == span.id]
                counts.add(cues(text, span), linked)
                self.by_mentioned.add([span.id, self.ontology.terms[span.id].parents], linked)
            mentioned = {span.id for span in spans}
            named.update(link.property for link in links if link.filler in mentioned)
