"""The links that a new term might have, each with its features.

Targets come from the names in its label and definition, from labels that share its words, and from
the links of its neighbours: the siblings, and the terms that are worded most like it. Every feature
is a rate or a similarity within the one ontology, so that a model fitted on others applies to it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

import numpy as np

from ontograft.ontology import Restriction, Term
from ontograft.ontology.graph import reachable
from ontograft.place.whole_term.link_habits import (
    MAX_ANCESTORS,
    LinkHabits,
    bags,
    content_words,
    gloss_cues,
    label_cues,
)
from ontograft.place.whole_term.wording import NameScanner, NameSpan, Wording, outermost
from ontograft.ranking.topk import top_k
from ontograft.text.lexical import LexicalIndex

_NEIGHBOURS = 10
_SIMILAR_TARGETS = 5
_RELATIONS_PER_TARGET = 4
_MOST_NAMED = 30
_MOST_VOTED = 25
_TERMS_AT_ONCE = 64


@dataclass(frozen=True)
class PlacedTerm:
    """A new term, with the probability of each of its likely parents, the first one first."""

    term: Term
    parents: Mapping[str, float]


class TargetFeatures(NamedTuple):
    """How a new term's text and position point to another term."""

    in_label: float
    ends_label: float
    outermost_in_label: float
    mentions_in_gloss: float
    place_in_gloss: float
    outermost_in_gloss: float
    named_by_label: float
    name_length: float
    label_cosine: float
    label_cosine_gap: float
    covered_by_label: float
    covered_by_text: float
    words_gained: float
    words_lost: float
    names_the_term: float
    text_cosine: float
    is_new: float
    is_parent: float
    is_ancestor: float
    is_sibling: float
    target_uses: float
    linked_when_named: float


class RelationFeatures(NamedTuple):
    """How likely a new term is to have some link by one relation."""

    neighbour_share: float
    linked_neighbour_share: float
    sibling_share: float
    siblings: float
    overall_share: float
    word_rate: float
    branch_rate: float
    is_inherited_relation: float
    relation_named: float
    links_per_subject: float
    target_variety: float
    usually_in_label: float
    usually_in_gloss: float
    nearest_similarity: float
    has_gloss: float


class PairFeatures(NamedTuple):
    """What speaks for one relation to one target."""

    neighbour_vote: float
    vote_share: float
    nearest_with_link: float
    sibling_vote: float
    is_inherited: float
    narrows_inherited: float
    link_share: float
    range_rate: float
    range_share: float
    head_word_rate: float
    like_neighbours_targets: float
    beside_neighbours_targets: float
    label_cue_rate: float
    gloss_cue_rate: float
    named_rate: float
    relation_named_before: float
    analogy: float
    relation_rank: float


FEATURES = (*TargetFeatures._fields, *RelationFeatures._fields, *PairFeatures._fields)


class LinkCandidates(NamedTuple):
    """A new term's possible links.

    Attributes:
        features: A row under `FEATURES` for each link.
        examples: For some links, the nearest term that has the same one or an analogous one.
    """

    links: list[Restriction]
    features: np.ndarray
    examples: Mapping[Restriction, str]


class _Similarities(NamedTuple):
    """One new term against each of the ontology's terms, and then each new one."""

    label_cosine: np.ndarray
    text_cosine: np.ndarray
    covered_by_label: np.ndarray
    covered_by_text: np.ndarray


class SheetLinks:
    """Finds the candidates of a sheet's terms. The new terms among `targets` may be linked to."""

    def __init__(self, habits: LinkHabits, targets: Sequence[PlacedTerm]) -> None:
        self.habits = habits
        self.new = {each.term.id: each for each in targets}
        self.scanner = NameScanner((each.term for each in targets), habits.scanner)
        self.ids = [*habits.ids, *self.new]
        self.rows = habits.rows | {id: row for row, id in enumerate(self.new, len(habits.ids))}
        new_wordings = {id: Wording.of(each.term) for id, each in self.new.items()}
        self.wordings = habits.wordings | new_wordings
        by_words = {frozenset(wording.label): id for id, wording in new_wordings.items()}
        self.by_label_words = by_words | habits.by_label_words
        self.has_links = np.array([id in habits.links for id in habits.ids])
        self._labels, self._texts = [habits.labels], [habits.texts]
        if wordings := new_wordings.values():
            self._labels.append(LexicalIndex(bags([w.label for w in wordings]), habits.labels))
            texts = bags([w.label + w.gloss for w in wordings])
            self._texts.append(LexicalIndex(texts, habits.texts))

    def candidates(self, terms: Sequence[PlacedTerm]) -> Iterator[LinkCandidates]:
        """Those of each term."""
        for start in range(0, len(terms), _TERMS_AT_ONCE):
            block = terms[start : start + _TERMS_AT_ONCE]
            wordings = [Wording.of(each.term) for each in block]
            labels = bags([wording.label for wording in wordings])
            texts = bags([wording.label + wording.gloss for wording in wordings])
            tables = (
                np.vstack([index.scores(labels) for index in self._labels]),
                np.vstack([index.scores(texts) for index in self._texts]),
                np.vstack([index.covered(labels) for index in self._labels]),
                np.vstack([index.covered(texts) for index in self._labels]),
            )
            for at, (placed, wording) in enumerate(zip(block, wordings, strict=True)):
                similar = _Similarities(*(table[:, at].copy() for table in tables))
                yield _TermLinks(self, placed, wording, similar).candidates()

    def parents(self, id: str) -> Sequence[str]:
        """An old term's parents, or a new term's first."""
        if id in self.new:
            return list(self.new[id].parents)[:1]
        return self.habits.ontology.terms[id].parents if id in self.rows else ()

    def ancestors(self, id: str) -> list[str]:
        """The nearest ancestors of an old or a new term."""
        if id in self.habits.rows:
            return self.habits.ancestors(id)
        return list(islice(reachable(id, self.parents), MAX_ANCESTORS))


class _TermLinks:
    """The evidence about one new term."""

    def __init__(
        self, sheet: SheetLinks, placed: PlacedTerm, wording: Wording, similar: _Similarities
    ) -> None:
        self.sheet, self.habits, self.placed = sheet, sheet.habits, placed
        self.wording, self.similar = wording, similar
        self.label_words = frozenset(wording.label)
        if (own := sheet.rows.get(placed.term.id)) is not None:
            for values in similar:
                values[own] = 0
        self.first_parent = next(iter(placed.parents), "")
        self.lineage = [self.first_parent, *sheet.ancestors(self.first_parent)]
        self.inherited = {link for id in self.lineage for link in self.habits.links.get(id, ())}
        self.in_label, self.outermost_in_label = self._named(wording.label)
        self.in_gloss, self.outermost_in_gloss = self._named(wording.gloss)
        self.best_label_cosine = float(similar.label_cosine.max())
        self.word_rates = self.habits.by_word.rates(
            [*((word,) for word in wording.label), *content_words(wording.gloss)]
        )
        self.branch_rates = self.habits.by_branch.rates(self.lineage[:3])
        self._count_siblings()
        self._count_neighbours()

    def _named(self, text: tuple[str, ...]) -> tuple[dict[str, list[NameSpan]], set[str]]:
        spans = [span for span in self.sheet.scanner.scan(text) if span.id != self.placed.term.id]
        by_id = defaultdict(list)
        for span in sorted(spans):
            by_id[span.id].append(span)
        return dict(by_id), {span.id for span in outermost(spans)}

    def _count_siblings(self) -> None:
        """Each parent's children vote, with its probability shared among them."""
        habits = self.habits
        self.sibling_weights = np.zeros(len(habits.ids), np.float32)
        self.sibling_votes: dict[Restriction | str, float] = defaultdict(float)
        self.sibling_count = len(habits.ontology.children(self.first_parent))
        total = sum(self.placed.parents.values()) or 1
        for parent, probability in self.placed.parents.items():
            children = habits.ontology.children(parent)
            for child in children[:: 1 + len(children) // 200]:
                self.sibling_weights[habits.rows[child]] += probability / total
                links = habits.links.get(child, ())
                for key in (*links, *{link.property for link in links}):
                    self.sibling_votes[key] += probability / total / (min(len(children), 200) + 0.5)

    def _count_neighbours(self) -> None:
        """The nearest terms vote, and so do the nearest of those that have links."""
        habits, similar, old = self.habits, self.similar, len(self.habits.ids)
        likeness = 0.4 * (similar.label_cosine[:old] + similar.text_cosine[:old])
        likeness += 0.2 * np.minimum(self.sibling_weights, 1)
        self.nearest_similarity = float(likeness.max())
        self.shares: dict[str, float] = defaultdict(float)
        for row, weight in _nearest(likeness):
            for relation in {link.property for link in habits.links.get(habits.ids[row], ())}:
                self.shares[relation] += weight
        self.linked_shares: dict[str, float] = defaultdict(float)
        self.votes: dict[Restriction, float] = defaultdict(float)
        self.nearest_with: dict[Restriction, float] = {}
        self.analogies: dict[Restriction, float] = {}
        self.examples: dict[Restriction, str] = {}
        self.neighbours_targets: dict[str, list[str]] = defaultdict(list)
        for row, weight in _nearest(likeness * self.sheet.has_links):
            neighbour = habits.ids[row]
            for relation in {link.property for link in habits.links[neighbour]}:
                self.linked_shares[relation] += weight
            for link in habits.links[neighbour]:
                self.votes[link] += weight
                self.nearest_with.setdefault(link, float(likeness[row]))
                self.examples.setdefault(link, neighbour)
                self.neighbours_targets[link.property].append(link.filler)
                if analogous := self._analogous(neighbour, link):
                    self.analogies[analogous] = self.analogies.get(analogous, 0) + weight
                    self.examples.setdefault(analogous, neighbour)

    def _analogous(self, neighbour: str, link: Restriction) -> Restriction | None:
        """The link to the term that is to a neighbour's target as this is to the neighbour."""
        theirs = frozenset(self.habits.wordings[neighbour].label)
        target = frozenset(self.habits.wordings[link.filler].label)
        lost, gained = theirs - self.label_words, self.label_words - theirs
        if not lost & target:
            return None
        id = self.sheet.by_label_words.get(target - lost | gained)
        return Restriction(link.property, id) if id else None

    def candidates(self) -> LinkCandidates:
        habits, similar = self.habits, self.similar
        copied = [
            *nlargest(_MOST_VOTED, self.votes, key=self.votes.__getitem__),
            *self.analogies,
            *sorted(habits.links.get(self.first_parent, ())),
            *(link for link, _ in habits.common_links),
        ]
        relations_by_target: dict[str, list[str]] = defaultdict(list)
        for link in copied:
            relations_by_target[link.filler].append(link.property)
        named = [*self.in_label, *islice(self.in_gloss, _MOST_NAMED)]
        for scores in (similar.label_cosine, similar.covered_by_text + similar.text_cosine):
            named += (self.sheet.ids[row] for row, _ in _nearest(scores, _SIMILAR_TARGETS))
        relations = {relation: self._relation(relation) for relation in habits.link_counts}
        priors = {
            relation: (each.linked_neighbour_share + each.word_rate + each.relation_named) / 3
            for relation, each in relations.items()
        }
        links, rows = [], []
        for target in dict.fromkeys([*named, *relations_by_target]):
            if target == self.placed.term.id:
                continue
            features, rates = self._target(target), self._rates(target)
            fits = Counter(priors)
            for rate in rates:
                fits.update(rate)
            ranked = [relation for relation, _ in fits.most_common()]
            likely = ranked[:_RELATIONS_PER_TARGET] if target in named else []
            for relation in dict.fromkeys([*likely, *relations_by_target.get(target, ())]):
                links.append(link := Restriction(relation, target))
                pair = self._pair(link, rates, ranked.index(relation))
                rows.append((*features, *relations[relation], *pair))
        table = np.array(rows, np.float32).reshape(-1, len(FEATURES))
        return LinkCandidates(links, table, self.examples)

    def _target(self, id: str) -> TargetFeatures:
        sheet, similar, row = self.sheet, self.similar, self.sheet.rows[id]
        in_label, in_gloss = self.in_label.get(id, []), self.in_gloss.get(id, [])
        wording = sheet.wordings[id]
        own, words = " ".join(self.wording.label), frozenset(wording.label)
        named = self.habits.by_mentioned
        return TargetFeatures(
            in_label=bool(in_label),
            ends_label=any(span.end == len(self.wording.label) for span in in_label),
            outermost_in_label=id in self.outermost_in_label,
            mentions_in_gloss=len(in_gloss),
            place_in_gloss=in_gloss[0].start if in_gloss else -1,
            outermost_in_gloss=id in self.outermost_in_gloss,
            named_by_label=any(span.is_label for span in (*in_label, *in_gloss)),
            name_length=len(wording.label),
            label_cosine=similar.label_cosine[row],
            label_cosine_gap=self.best_label_cosine - similar.label_cosine[row],
            covered_by_label=similar.covered_by_label[row],
            covered_by_text=similar.covered_by_text[row],
            words_gained=len(words - self.label_words),
            words_lost=len(self.label_words - words),
            names_the_term=f" {own} " in f" {' '.join(wording.gloss)} ",
            text_cosine=similar.text_cosine[row],
            is_new=id in sheet.new,
            is_parent=self.placed.parents.get(id, 0),
            is_ancestor=id in self.lineage,
            is_sibling=self.first_parent in sheet.parents(id),
            target_uses=self.habits.uses_by_target[id],
            linked_when_named=sum(named.rates([id]).values()) if named.totals[id] else -1,
        )

    def _relation(self, relation: str) -> RelationFeatures:
        habits = self.habits
        name = habits.relation_words[relation]
        scanned = habits.scanned_links[relation] + 1
        return RelationFeatures(
            neighbour_share=self.shares.get(relation, 0),
            linked_neighbour_share=self.linked_shares.get(relation, 0),
            sibling_share=self.sibling_votes.get(relation, 0),
            siblings=self.sibling_count,
            overall_share=habits.subject_counts[relation] / len(habits.ids),
            word_rate=self.word_rates.get(relation, 0),
            branch_rate=self.branch_rates.get(relation, 0),
            is_inherited_relation=any(link.property == relation for link in self.inherited),
            relation_named=bool(name) and name <= {*self.wording.label, *self.wording.gloss},
            links_per_subject=habits.link_counts[relation] / habits.subject_counts[relation],
            target_variety=habits.target_counts[relation] / (habits.link_counts[relation] + 1),
            usually_in_label=habits.named_in_label[relation] / scanned,
            usually_in_gloss=habits.named_in_gloss[relation] / scanned,
            nearest_similarity=self.nearest_similarity,
            has_gloss=bool(self.wording.gloss),
        )

    def _rates(self, id: str) -> "_Rates":
        habits, (label, gloss) = self.habits, self.wording
        in_label, in_gloss = self.in_label.get(id, []), self.in_gloss.get(id, [])
        used = [node for node in (id, *self.sheet.ancestors(id)) if habits.by_target.totals[node]]
        before = {word for span in in_gloss for word in gloss[max(span.start - 5, 0) : span.end]}
        return _Rates(
            range=habits.by_target.rates(used[:2]),
            head_word=habits.by_target.rates([self.sheet.wordings[id].label[-1:]]),
            label_cue=habits.by_label_cue.rates(c for s in in_label for c in label_cues(label, s)),
            gloss_cue=habits.by_gloss_cue.rates(c for s in in_gloss for c in gloss_cues(gloss, s)),
            named=habits.by_mentioned.rates([id, tuple(self.sheet.parents(id))]),
            named_before={
                relation: 1.0
                for relation, name in habits.relation_words.items()
                if before and name and name <= before
            },
        )

    def _pair(self, link: Restriction, rates: "_Rates", rank: int) -> PairFeatures:
        habits, sheet, relation = self.habits, self.sheet, link.property
        above = sheet.ancestors(link.filler)
        words, parents = set(sheet.wordings[link.filler].label), set(sheet.parents(link.filler))
        others = [id for id in self.neighbours_targets.get(relation, ()) if id != link.filler]
        overlaps = (_jaccard(words, set(habits.wordings[id].label)) for id in others)
        in_range = (habits.by_target.count(id, relation) for id in above[:2])
        vote = self.votes.get(link, 0)
        return PairFeatures(
            neighbour_vote=vote,
            vote_share=vote / (self.linked_shares.get(relation, 0) + 0.05),
            nearest_with_link=self.nearest_with.get(link, 0),
            sibling_vote=self.sibling_votes.get(link, 0),
            is_inherited=link in self.inherited,
            narrows_inherited=any(
                each.property == relation and each.filler in above for each in self.inherited
            ),
            link_share=habits.uses[link] / (habits.subject_counts[relation] + 1),
            range_rate=rates.range.get(relation, 0),
            range_share=max(in_range, default=0) / (habits.target_counts[relation] + 1),
            head_word_rate=rates.head_word.get(relation, 0),
            like_neighbours_targets=max(overlaps, default=0),
            beside_neighbours_targets=math.fsum(
                1 / len(others) for id in others if not parents.isdisjoint(sheet.parents(id))
            ),
            label_cue_rate=rates.label_cue.get(relation, 0),
            gloss_cue_rate=rates.gloss_cue.get(relation, 0),
            named_rate=rates.named.get(relation, 0),
            relation_named_before=rates.named_before.get(relation, 0),
            analogy=self.analogies.get(link, 0),
            relation_rank=rank,
        )


class _Rates(NamedTuple):
    """For one target, the probability of each relation given each kind of cue."""

    range: dict[str, float]
    head_word: dict[str, float]
    label_cue: dict[str, float]
    gloss_cue: dict[str, float]
    named: dict[str, float]
    named_before: dict[str, float]


def _nearest(scores: np.ndarray, count: int = _NEIGHBOURS) -> list[tuple[int, float]]:
    """The rows of the highest positive scores, best first, with weights that sum to one."""
    rows = [row for row in top_k(scores[None], count)[0].tolist() if scores[row] > 0]
    weights = scores[rows].astype(float) ** 3
    return list(zip(rows, (weights / (weights.sum() + 1e-12)).tolist(), strict=True))


def _jaccard(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)
