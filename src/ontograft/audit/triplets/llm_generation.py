"""The generator that has a language model word the triplets, by few-shot prompting.

The facts and their negatives come from the ontology and its reasoner, so the model only
paraphrases. It gets one sentence at a time, and is not told whether that is true, so it cannot word
the two sides differently. A paraphrase is kept if `llm_validation` finds its fact in it.
"""

import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, cycle, islice, zip_longest
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from ontograft.audit.triplets.facts import Fact
from ontograft.audit.triplets.filters import UNBALANCED, ShortcutBalancer, TripletFilter
from ontograft.audit.triplets.llm_validation import paraphrase_error
from ontograft.audit.triplets.records import LogicTriplet
from ontograft.audit.triplets.templates import SampledSubgraph, nearest_template
from ontograft.audit.triplets.verbalisation import EntityNames, sentence_frames, verbalise
from ontograft.errors import OntograftError
from ontograft.llm import LanguageModel, without_surrogates
from ontograft.ontology import Ontology, Property, Term
from ontograft.ontology.messages import short_list
from ontograft.runtime.http_client import ServiceError
from ontograft.runtime.runner import WorkerPool, run_tasks, shared_tasks
from ontograft.text.tokens import words

logger = logging.getLogger(__name__)

_DRAFTS_PER_SUBGRAPH = 5
_SENTENCES_PER_TASK = 32
_KEY = "sentence"
# At a server's usual temperature, a small model rewords the names, which must stay as they are.
_TEMPERATURE = 0.2
_FLAT_JSON_OBJECT = re.compile(r"\{[^{}]*\}")
_RULES = (
    "Say the sentence in other words. Keep its meaning, even if it is false, and keep its names "
    f'as they are. Add nothing. Reply in JSON, as {{"{_KEY}": "..."}}.\n\n'
)
_MALFORMED = "a reply was malformed"


class _ExampleNames(NamedTuple):
    """What a worked example is about: a class with its parent, and a property with its filler."""

    subject: str
    parent: str
    property: str
    wider_property: str
    filler: str


_EXAMPLE_NAMES = (
    _ExampleNames("song sparrow", "bird", "has part", "contains", "wing"),
    _ExampleNames("claw hammer head", "tool head", "part of", "attached to", "claw hammer"),
    _ExampleNames("tree frog", "amphibian", "develops from", "derives from", "tadpole"),
    _ExampleNames("river ferry", "ferry", "located in", "close to", "river basin"),
)


class _Draft(NamedTuple):
    """A fact and a checked negative, each in its plainest wording."""

    sample: SampledSubgraph
    fact: Fact
    perturbation: str
    negative: Fact
    anchor: str
    plain_negative: str

    def to_paraphrase(self, balanced: bool) -> list[tuple[Fact, str]]:
        """In AVA's style, the negative stays as near the anchor as it is."""
        sides = [(self.fact, self.anchor), (self.negative, self.plain_negative)]
        return sides if balanced else sides[:1]


class _InvalidTripletError(Exception):
    """The model's replies make no triplet. The message says why."""


def prompted_triplets(
    samples: Mapping[str, Sequence[SampledSubgraph]],
    llm: LanguageModel,
    *,
    work: Path,
    balanced: bool,
    triplet_filter: TripletFilter,
    seed: int,
    cluster: WorkerPool | None = None,
) -> dict[str, list[LogicTriplet]]:
    """Triplets by split. Replies are kept in `work`, which several processes may share."""
    times_asked: Counter[Fact] = Counter()
    drafts = [
        draft
        for split, own in samples.items()
        for sample in own
        for draft in _drafts(sample, times_asked, triplet_filter.per_fact(split))
    ]
    asked = chain.from_iterable(draft.to_paraphrase(balanced) for draft in drafts)
    replies = _ask(llm, asked, work, seed, cluster)

    triplets: dict[str, list[LogicTriplet]] = {split: [] for split in samples}
    balancers = {split: ShortcutBalancer() for split in samples}
    dropped = triplet_filter.dropped
    malformed = []
    for draft in drafts:
        split = draft.sample.perturber.part.split
        try:
            triplet = _read_triplet(draft, replies, balanced)
        except _InvalidTripletError as error:
            dropped[str(error)] += 1
            if str(error) == _MALFORMED:
                malformed.append(str(draft.fact))
            continue
        if cause := triplet_filter.reason_to_drop(triplet, split):
            dropped[cause] += 1
        elif balanced and not _admit(triplet, balancers[split]):
            dropped[UNBALANCED] += 1
        else:
            triplet_filter.keep(triplet)
            triplets[split].append(triplet)
    if malformed:
        logger.warning("Malformed replies: %d, for %s", len(malformed), short_list(malformed))
    return triplets


def _drafts(sample: SampledSubgraph, times_asked: Counter[Fact], per_fact: int) -> Iterator[_Draft]:
    """Subgraphs overlap, so each takes the facts that have been asked about least."""
    perturber, subgraph = sample
    names = perturber.part.knowledge.names

    def negatives_of(fact: Fact) -> Iterator[tuple[Fact, str, Fact]]:
        for perturbation in perturber.choose_perturbations(fact):
            if negative := next(perturber.negatives(fact, perturbation), None):
                yield fact, perturbation, negative

    facts = sorted(subgraph.facts, key=lambda fact: times_asked[fact])
    # Each round has one negative of each fact, so a fact comes twice only if there are too few.
    rounds = chain.from_iterable(zip_longest(*map(negatives_of, facts)))
    wanted = (each for each in rounds if each and times_asked[each[0]] < per_fact)
    for fact, perturbation, negative in islice(wanted, _DRAFTS_PER_SUBGRAPH):
        # An anchor serves one triplet only, so each time a fact has another.
        plainest = sentence_frames(fact, "train")[0]
        template = plainest[times_asked[fact] % len(plainest)]
        times_asked[fact] += 1
        nearest = nearest_template(template, sentence_frames(negative, "train")[:1])
        plain = verbalise(fact, template, names), verbalise(negative, nearest, names)
        yield _Draft(sample, fact, perturbation, negative, *plain)


def _worked_examples(like: Fact) -> list[str]:
    """The turns before a request: sentences of the same relation, each with a paraphrase.

    A small model imitates its examples, so those of another relation would change the meaning.
    """
    random = Random(0)
    plainest, *others = sentence_frames(like, "train")
    turns = []
    for example, frame in zip(_EXAMPLE_NAMES, cycle(random.sample(others, len(others)))):
        fact, names = _example_fact(like, example)
        candidates = chain(random.sample(frame, len(frame)), *others)
        wordings = (verbalise(fact, template, names) for template in candidates)
        paraphrase = next(
            text for text in wordings if not paraphrase_error(text, fact, fact, names)
        )
        turns += [verbalise(fact, random.choice(plainest), names), json.dumps({_KEY: paraphrase})]
    return [_RULES + turns[0], *turns[1:]]


def _example_fact(like: Fact, example: _ExampleNames) -> tuple[Fact, EntityNames]:
    """A fact of the same relation as another, about an example's entities."""
    terms = [Term(id, getattr(example, id)) for id in ("subject", "parent", "filler")]
    properties = [
        Property(f"ex:{id}", getattr(example, id)) for id in ("property", "wider_property")
    ]
    subject, object = "subject", "parent"
    if like.kind() in ("sub-property", "inverse"):
        subject, object = "ex:property", "ex:wider_property"
    elif like.kind() in ("domain", "range"):
        subject = "ex:property"
    elif like.property or like.kind() == "disjointness":
        object = "filler"
    fact = like._replace(
        subject=subject,
        object=object,
        property="ex:property" if like.property else "",
        genus="parent" if like.genus else "",
    )
    return fact, EntityNames(Ontology(terms, properties))


def _ask(
    llm: LanguageModel,
    asked: Iterable[tuple[Fact, str]],
    work: Path,
    seed: int,
    cluster: WorkerPool | None,
) -> dict[str, str]:
    """The reply to each sentence, but for those whose request failed."""
    replies: dict[str, str] = {}

    def answer(task: dict[str, Any]) -> dict[str, str]:
        texts = llm.ask(
            task["prompts"],
            lambda reply: reply.text,
            seed=seed,
            example=task["example"],
            keys=[_KEY],
            temperature=_TEMPERATURE,
        )
        pairs = zip(task["prompts"], texts, strict=True)
        answered = {prompt: text for prompt, text in pairs if text is not None}
        if None in texts:  # The task stays unfinished, but its other replies are of use now.
            replies.update(answered)
            raise OntograftError("a request failed; run the command again to repeat it")
        return answered

    facts = {sentence: fact for fact, sentence in asked}
    logger.info("Sentences to paraphrase, each a request: %d", len(facts))
    by_relation = defaultdict(list)
    for sentence, fact in facts.items():
        by_relation[fact.signed_relation()].append(sentence)
    tasks: dict[str, dict[str, Any]] = {}
    for relation, sentences in by_relation.items():
        example = _worked_examples(facts[sentences[0]])
        for start in range(0, len(sentences), _SENTENCES_PER_TASK):
            batch = sentences[start : start + _SENTENCES_PER_TASK]
            task = {"model": llm.identity, "seed": seed, "example": example, "prompts": batch}
            tasks[f"{relation} {start + 1} to {start + len(batch)}"] = task
    for outcome in run_tasks(answer, shared_tasks(tasks, work), cluster, fatal=(ServiceError,)):
        replies.update(outcome.result or {})
        if cluster and not outcome.error and not outcome.resumed:
            logger.info("Finished %s", outcome.name)
    return replies


def _read_sentence(reply: str) -> str:
    """The sentence in a reply's JSON object, even one that is fenced or wrapped; or else nothing.

    >>> _read_sentence('Sure! ```json [{oops}, {"Sentence": "Oaks  are trees."}, {"sen')
    'Oaks are trees.'
    """
    for text in _FLAT_JSON_OBJECT.findall(reply):
        try:
            sentence = {key.lower(): value for key, value in json.loads(text).items()}.get(_KEY)
        except (ValueError, RecursionError):
            continue
        if isinstance(sentence, str):
            return " ".join(without_surrogates(sentence).split())
    return ""


def _read_triplet(draft: _Draft, replies: Mapping[str, str], balanced: bool) -> LogicTriplet:
    """A draft with the model's paraphrases in it."""
    perturber, subgraph = draft.sample
    names = perturber.part.knowledge.names
    sentences = {draft.negative: draft.plain_negative}
    for fact, plain in draft.to_paraphrase(balanced):
        if plain not in replies:
            raise _InvalidTripletError("a request failed")
        sentences[fact] = _read_sentence(replies[plain])
        if not sentences[fact]:
            raise _InvalidTripletError(_MALFORMED)
        other = draft.negative if fact == draft.fact else draft.fact
        if error := paraphrase_error(sentences[fact], fact, other, names):
            raise _InvalidTripletError(f"a paraphrase {error}")
    return perturber.make_triplet(
        (draft.anchor, sentences[draft.fact], sentences[draft.negative]),
        subgraph.id,
        draft.fact,
        draft.perturbation,
        draft.negative,
    )


def _admit(triplet: LogicTriplet, balancer: ShortcutBalancer) -> bool:
    """Whether a triplet keeps its split balanced. All perturbations count as one group."""
    anchor_words = set(words(triplet.anchor))
    positive = balancer.measure(triplet.positive, triplet.anchor, anchor_words)
    negative = balancer.measure(triplet.negative, triplet.anchor, anchor_words)
    return balancer.admit("", positive, negative)
