"""The generator that needs no set-up: facts and their negatives, put into sentence frames.

In AVA's style, a negative keeps the anchor's wording. In the balanced style, the wordings of both
sides are found by rejection sampling against a `ShortcutBalancer`.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice
from math import inf
from random import Random
from typing import NamedTuple

from ontograft.audit.triplets.facts import Fact
from ontograft.audit.triplets.filters import (
    NEUTRAL_COST,
    UNBALANCED,
    MeasuredSentence,
    ShortcutBalancer,
    TripletFilter,
)
from ontograft.audit.triplets.perturbations import Perturber
from ontograft.audit.triplets.records import LogicTriplet
from ontograft.audit.triplets.subgraphs import Subgraph
from ontograft.audit.triplets.verbalisation import (
    EntityNames,
    SentenceFrame,
    sentence_frames,
    verbalise,
)
from ontograft.runtime.progress import tracked
from ontograft.text.tokens import words

# The most wordings that are drawn for each side of a balanced triplet.
_MAX_WORDINGS = 5
_DRAFTS_PER_TRIPLET = 2
# How often a sentence varies the anchor's own frame. It is the same for both sides.
_SAME_FRAME_RATE = 0.3


class SampledSubgraph(NamedTuple):
    """A subgraph, with what makes false versions of its facts."""

    perturber: Perturber
    subgraph: Subgraph


class _Draft(NamedTuple):
    """Three sentences and the negative's axiom. A balanced draft has `measured` the last two."""

    sentences: tuple[str, str, str]
    negative: Fact
    measured: tuple[MeasuredSentence, ...] = ()


class TemplateGenerator:
    """Writes the triplets of one split. With no `balancer`, negatives keep the anchor's words."""

    def __init__(
        self,
        split: str,
        balancer: ShortcutBalancer | None,
        triplet_filter: TripletFilter,
        random: Random,
    ) -> None:
        self._split = split
        self._balancer = balancer
        self._filter = triplet_filter
        self._random = random

    def generate(self, samples: Sequence[SampledSubgraph]) -> list[LogicTriplet]:
        """The triplets of every fact in the subgraphs, with the facts in random order."""
        subgraph_ids = {
            (perturber, fact): subgraph.id
            for perturber, subgraph in samples
            for fact in subgraph.facts
        }
        shuffled = self._random.sample(list(subgraph_ids), len(subgraph_ids))
        triplets: list[LogicTriplet] = []
        for perturber, fact in tracked(self._split, shuffled, len(shuffled)):
            triplets += self._triplets_of(fact, perturber, subgraph_ids[perturber, fact])
        return triplets

    def _triplets_of(
        self, fact: Fact, perturber: Perturber, subgraph_id: str
    ) -> Iterator[LogicTriplet]:
        """A fact's triplets, each with another negative. It gets one try more than it needs."""
        wanted = self._filter.per_fact(self._split)
        names, balancer = perturber.part.knowledge.names, self._balancer
        used: set[Fact] = set()
        for perturbation, negatives in islice(_round_robin(perturber, fact, used), wanted + 1):
            for _ in range(_DRAFTS_PER_TRIPLET):
                if balancer:
                    draft = self._balanced_draft(fact, negatives, names, balancer, perturbation)
                else:
                    draft = self._ava_draft(fact, next(negatives), names)
                triplet = perturber.make_triplet(
                    draft.sentences, subgraph_id, fact, perturbation, draft.negative
                )
                cause = self._filter.reason_to_drop(triplet, self._split)
                if not cause:
                    break
            if not cause and balancer and not balancer.admit(perturbation, *draft.measured):
                cause = UNBALANCED
            if cause:
                self._filter.dropped[cause] += 1
                continue
            self._filter.keep(triplet)
            used.add(draft.negative)
            yield triplet
            if len(used) == wanted:
                return

    def _ava_draft(self, fact: Fact, negative: Fact, names: EntityNames) -> _Draft:
        """The positive is in another frame than the anchor, and the negative as near as can be."""
        anchor_frame, positive_frame = self._random.sample(sentence_frames(fact, self._split), 2)
        anchor_template = self._random.choice(anchor_frame)
        positive_template = self._random.choice(positive_frame)
        negative_template = nearest_template(
            anchor_template, sentence_frames(negative, self._split)
        )
        sentences = (
            verbalise(fact, anchor_template, names),
            verbalise(fact, positive_template, names),
            verbalise(negative, negative_template, names),
        )
        return _Draft(sentences, negative)

    def _balanced_draft(
        self,
        fact: Fact,
        negatives: Iterator[Fact],
        names: EntityNames,
        balancer: ShortcutBalancer,
        group: str,
    ) -> _Draft:
        """Draw wordings for both sides until some pair helps no shortcut, or take the cheapest."""
        frame = self._random.choice(sentence_frames(fact, self._split))
        template = self._random.choice(frame)
        anchor = verbalise(fact, template, names)
        anchor_words = set(words(anchor))

        def draw_wording(axiom: Fact) -> MeasuredSentence:
            other = self._other_template(template, frame, sentence_frames(axiom, self._split))
            return balancer.measure(verbalise(axiom, other, names), anchor, anchor_words)

        true_sentences: list[MeasuredSentence] = []
        false_sentences: list[tuple[MeasuredSentence, Fact]] = []
        lowest_cost = inf
        for negative in islice(negatives, _MAX_WORDINGS):
            new_true, new_false = draw_wording(fact), draw_wording(negative)
            false_sentences.append((new_false, negative))
            new_pairs = [(new_true, false, axiom) for false, axiom in false_sentences]
            new_pairs += [(true, new_false, negative) for true in true_sentences]
            true_sentences.append(new_true)
            for true, false, axiom in new_pairs:
                cost = balancer.cost(group, true, false)
                if cost < lowest_cost:
                    lowest_cost = cost
                    best = _Draft((anchor, true.text, false.text), axiom, (true, false))
            if lowest_cost <= NEUTRAL_COST:
                break
        return best

    def _other_template(
        self, template: str, frame: SentenceFrame, frames: Sequence[SentenceFrame]
    ) -> str:
        """Any template of the `frames` but the anchor's, which only a negative could share."""
        same_frame = self._random.random() < _SAME_FRAME_RATE and frame in frames
        while True:
            other = self._random.choice(frame if same_frame else self._random.choice(frames))
            if other != template:
                return other


def _round_robin(
    perturber: Perturber, fact: Fact, used: set[Fact]
) -> Iterator[tuple[str, Iterator[Fact]]]:
    """The perturbations in turn, each with an endless cycle of its negatives that are not `used`.

    One that has no such negative drops out.
    """
    queue = deque(perturber.choose_perturbations(fact))
    while queue:
        perturbation = queue.popleft()
        unused = (new for new in perturber.negatives(fact, perturbation) if new not in used)
        if first := next(unused, None):
            yield perturbation, cycle(chain([first], unused))
            queue.append(perturbation)


def nearest_template(template: str, frames: Sequence[SentenceFrame]) -> str:
    """The template of the `frames` that differs from this one in the fewest words."""
    if any(template in frame for frame in frames):
        return template
    own_words = set(template.split())
    return min(chain(*frames), key=lambda other: len(own_words ^ set(other.split())))
