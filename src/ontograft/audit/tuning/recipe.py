"""`train triplets` on the one trainer."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from ontograft.audit.inputs import Data, load_triplets
from ontograft.audit.scoring import cosines, fact_of, other_facts, sample_facts
from ontograft.audit.seen import JOB, record_sources
from ontograft.audit.shortcuts import credit
from ontograft.audit.triplets import Triplet, TripletSet
from ontograft.audit.tuning.kept import KeptTexts
from ontograft.audit.tuning.lessons import Lessons
from ontograft.audit.tuning.settings import TripletSettings
from ontograft.cache import digest
from ontograft.encoding import Encoder
from ontograft.encoding.tokens import Tokenizer
from ontograft.errors import OntograftError
from ontograft.files import FilePath
from ontograft.training import Budget, Encodes, Job, Result, Stage, TrainingSettings

if TYPE_CHECKING:
    from ontograft.training import Draft

EPOCHS = 10
_VALIDATION, _FEWEST_FACTS = 500, 10


def train_triplets(
    data: Data,
    output: FilePath,
    *,
    model: FilePath | None = None,
    settings: TripletSettings | None = None,
    budget: Budget | None = None,
    seed: int = 0,
) -> Result:
    """Tune an encoder on triplets, or on those made from ontologies, and write a model folder.

    The folder holds the base model unless the tuned one does better on validation triplets.
    """
    from ontograft.training import train

    settings = settings or TripletSettings()
    triplets = load_triplets(data, seed=seed, to_train=True)
    taught, validation = _divide(triplets, seed)
    kept = None
    if settings.keep_weight:
        base = Encoder(model)
        kept = KeptTexts(taught, Tokenizer(base.folder, base.settings).words())
    stage = Stage(
        Lessons(taught, settings, kept),
        settings.losses(),
        batch_size=sys.maxsize,  # The lessons come in batches.
        learning_rate=settings.learning_rate,
        epochs=EPOCHS,
    )

    def accuracy(encoder: Encodes) -> float:
        return float(credit(cosines(encoder, validation), tie=0).mean())

    def finish(draft: "Draft") -> None:
        draft.job |= record_sources(triplets.sources, {triplet.source for triplet in taught})

    job = Job(
        JOB,
        [stage],
        accuracy,
        metric="validation triplet accuracy",
        data={
            "ontologies": sorted({triplet.source for triplet in taught} - {""}),
            "triplets": len(taught),
            "validation triplets": len(validation),
            "recipe": asdict(settings),
        },
        digest=digest([(t.anchor, t.positive, t.negative) for t in (*taught, *validation)]),
        finish=finish,
    )
    training = TrainingSettings(top_layers=settings.top_layers)
    return train(job, output, model=model, settings=training, budget=budget, seed=seed)


def _divide(triplets: TripletSet, seed: int) -> tuple[Sequence[Triplet], Sequence[Triplet]]:
    """What to train and validate on. AVA has no validation split, so some facts are held out."""
    train = sample_facts(triplets.train, None, seed)
    if len(set(map(fact_of, train))) < _FEWEST_FACTS:
        raise OntograftError(f"training needs triplets of {_FEWEST_FACTS} facts or more")
    held_out = triplets.validation or train[: len(train) // 10]
    validation = sample_facts(held_out, _VALIDATION, seed)
    return other_facts(train, validation), validation
