"""`train triplets`: contrastive fine-tuning on logic triplets, with replay against forgetting.

The default recipe is InfoNCE, plus self-distillation that holds names and definitions at the base
model's vectors. AVA's triplet, hyperbolic and DPO losses can take its place.
"""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from ontograft.audit.inputs import Data, load_triplets
from ontograft.audit.replay import ReplayTexts
from ontograft.audit.scoring import cosines, fact_of, other_facts, sample_facts
from ontograft.audit.settings import DEFAULT, TripletSettings
from ontograft.audit.shortcuts import credit
from ontograft.audit.triplets import LogicTriplet, TripletSet
from ontograft.encoding import Encoder, TextEncoder
from ontograft.encoding.tokenizer import Tokenizer
from ontograft.errors import InputError
from ontograft.runtime.cache import digest
from ontograft.runtime.files import FilePath
from ontograft.training import Budget, Epoch, Example, Job, Stage, TrainingResult, TrainingSettings
from ontograft.training.record import OntologySketch, TrainingRecord

EPOCHS = 10
_MAX_WARMUP = 0.5
_MAX_TRIPLETS_PER_EPOCH = 8000
_NAMES_PER_TRIPLET = 0.75
_DEFINITIONS_PER_TRIPLET = 0.3
# An encoder already notices another name. Which name stands where takes it longest to learn.
_EMPHASIS = {"reversed": 4.0, "exchanged": 2.0, "quantifier": 2.0, "negation": 2.0, "disjoint": 0.3}
_MAX_VALIDATION_TRIPLETS = 500
_MIN_FACTS = 10
_DRIFT_TEXTS = 150
_DRIFT_PENALTY = 3.0


class TripletBatches:
    """An epoch's examples, grouped into batches that each have their share of replay texts."""

    def __init__(
        self,
        triplets: Sequence[LogicTriplet],
        settings: TripletSettings,
        replay: ReplayTexts | None,
    ) -> None:
        self._triplets, self._size, self._replay = triplets, settings.batch_size, replay
        self._probabilities = (
            _sampling_probabilities(triplets) if DEFAULT in settings.parts else None
        )
        self._per_epoch = len(triplets)
        if self._probabilities is not None:
            self._per_epoch = min(len(triplets), _MAX_TRIPLETS_PER_EPOCH)

    def __len__(self) -> int:
        """The batches in an epoch."""
        return math.ceil(self._per_epoch / self._size)

    def __call__(self, epoch: Epoch) -> list[Example]:
        random, count = epoch.random, len(self._triplets)
        if self._probabilities is None:
            order = random.permutation(count)
        else:
            order = random.choice(count, self._per_epoch, p=self._probabilities)
        examples: list[Example] = []
        for start in range(0, len(order), self._size):
            batch = [self._triplets[n] for n in order[start : start + self._size]]
            examples += (replace(e, group=str(start)) for e in self._batch(batch, random))
        return examples

    def _batch(
        self, triplets: Sequence[LogicTriplet], random: np.random.Generator
    ) -> Iterator[Example]:
        paraphrases: dict[str, set[str]] = defaultdict(set)
        for triplet in triplets:
            paraphrases[fact_of(triplet)] |= {triplet.anchor, triplet.positive}
        for t in triplets:
            yield Example(t.anchor, [t.positive], [t.negative], paraphrases[fact_of(t)])
            if self._probabilities is not None:  # The same three vectors teach a second comparison.
                yield Example(t.positive, [t.anchor], [t.negative], paraphrases[fact_of(t)])
        if replay := self._replay:
            makers = (
                (replay.name, _NAMES_PER_TRIPLET),
                (replay.definition, _DEFINITIONS_PER_TRIPLET),
            )
            for make, share in makers:
                count = int(np.ceil(share * len(triplets)))
                yield from (Example(make(random), []) for _ in range(count))


def _sampling_probabilities(triplets: Sequence[LogicTriplet]) -> np.ndarray:
    """Sampling probabilities that favour hard kinds, rare kinds, and cheap, short sentences."""
    kinds = [(triplet.fact_kind, triplet.perturbation) for triplet in triplets]
    counts = Counter(kinds)
    length = np.array([len(t.anchor) + len(t.positive) + len(t.negative) for t in triplets], float)
    weights = [_EMPHASIS.get(kind[1], 1) / counts[kind] ** 0.5 for kind in kinds] / length**2
    return weights / weights.sum()


def train_triplets(
    data: Data,
    output: FilePath,
    *,
    model: Encoder | FilePath | None = None,
    settings: TripletSettings | None = None,
    budget: Budget | None = None,
    seed: int = 0,
) -> TrainingResult:
    """Tune an encoder on triplets, or on those made from ontologies, and write a model folder.

    A test split is never trained on.

    Args:
        data: A folder or file of triplets, or ontologies to make them from.
        output: The model folder to write.
        model: The base model: an encoder, a folder or an id on Hugging Face.
        settings: The losses and their weights; by default, the default recipe.
        budget: When to stop; by default, after ten epochs.
        seed: The seed of the samples and of training.

    Returns:
        The validation scores before and after. Unless they improved, the folder holds the base.

    Raises:
        InputError: If the triplets have fewer than ten facts.
        MissingExtraError: If the `train` extra is not installed.

    Example:
        >>> from ontograft import example
        >>> train_triplets(example.ONTOLOGY, "model", budget=Budget(minutes=5))  # doctest: +SKIP
    """
    from ontograft.training import train

    settings = settings or TripletSettings()
    triplets = load_triplets(data, seed=seed, to_train=True)
    training_set, validation = _train_and_validation(triplets, seed)
    replay, drift = None, None
    if settings.keep_weight:
        # In fp32, so that a resumed run measures the same drift.
        base = Encoder.load(model).replace(precision="fp32")
        replay = ReplayTexts(training_set, Tokenizer(base.folder, base.settings).words())
        drift = _drift_measure(base, replay, seed)
    batches = TripletBatches(training_set, settings, replay)
    stage = Stage(
        batches,
        settings.losses(),
        batch_size=sys.maxsize,  # The examples come grouped into batches.
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        dropout=settings.dropout,
        epochs=EPOCHS,
    )
    if settings.warmup_steps:
        share = settings.warmup_steps / _planned_steps(batches, budget or Budget())
        stage = replace(stage, warmup=min(share, _MAX_WARMUP))

    def score(encoder: TextEncoder) -> float:
        accuracy = float(credit(cosines(encoder, validation), tie=0).mean())
        # Or weights from halfway, whose vectors have not settled back yet, could win by chance.
        return accuracy - (_DRIFT_PENALTY * drift(encoder) if drift else 0)

    known = {source.name: source.sketch for source in triplets.sources}
    names = {triplet.source for triplet in training_set} - {""}
    sketches = frozenset(known.get(name, OntologySketch(name)) for name in names)
    job = Job(
        "triplets",
        [stage],
        score,
        metric="validation triplet accuracy" + (" less drift" if drift else ""),
        data={
            "ontologies": sorted(names),
            "triplets": len(training_set),
            "validation triplets": len(validation),
            "recipe": asdict(settings),
        },
        digest=digest([(t.anchor, t.positive, t.negative) for t in (*training_set, *validation)]),
        seen=TrainingRecord(ontologies=sketches),
    )
    training = TrainingSettings(
        top_layers=settings.top_layers,
        train_embeddings=settings.train_embeddings and not settings.top_layers,
    )
    return train(job, output, model=model, settings=training, budget=budget, seed=seed)


def _planned_steps(batches: TripletBatches, budget: Budget) -> float:
    """The steps of a run that no time limit cuts short."""
    return min(len(batches) * (budget.epochs or EPOCHS), budget.steps or math.inf)


def _drift_measure(base: Encoder, replay: ReplayTexts, seed: int) -> Callable[[TextEncoder], float]:
    """A function that gives a model's mean cosine distance from the base, on replay texts."""
    random = np.random.default_rng(seed)
    texts = [make(random) for make in (replay.name, replay.definition) * (_DRIFT_TEXTS // 2)]
    before = base.encode(texts)
    return lambda encoder: 1 - float(np.sum(before * encoder.encode(texts), axis=1).mean())


def _train_and_validation(
    triplets: TripletSet, seed: int
) -> tuple[Sequence[LogicTriplet], Sequence[LogicTriplet]]:
    """What to train and validate on. AVA has no validation split, so some facts are held out."""
    train = sample_facts(triplets.train, None, seed)
    if len(set(map(fact_of, train))) < _MIN_FACTS:
        raise InputError(
            "the training split", f"training needs triplets of {_MIN_FACTS} facts or more"
        )
    held_out = triplets.validation or train[: len(train) // 10]
    validation = sample_facts(held_out, _MAX_VALIDATION_TRIPLETS, seed)
    return other_facts(train, validation), validation
