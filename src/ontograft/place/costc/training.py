"""The CoSTC recipe: contrastive pre-training, then matching of queries with positions.

The weights are chosen by scaled MRR on held-out terms, against all positions or a weighted sample.
"""

import math
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np

from ontograft.encoding import Encoder, TextEncoder, model_files
from ontograft.encoding.settings import read_json
from ontograft.errors import LimitError, OptionError, option
from ontograft.ontology import Ontology
from ontograft.place.costc.examples import InterViewExamples, IntraViewExamples
from ontograft.place.costc.ranker import RECIPE, CandidatePositions, description
from ontograft.place.costc.settings import CostcSettings
from ontograft.place.protocol import PlacementSplit, hold_out
from ontograft.ranking.calibration import Calibration
from ontograft.ranking.metrics import completion_metrics
from ontograft.ranking.topk import top_k
from ontograft.runtime.cache import digest
from ontograft.runtime.files import FilePath
from ontograft.training import Budget, Epoch, Job, Stage, TrainingResult, TrainingSettings
from ontograft.training.record import TrainingRecord

if TYPE_CHECKING:
    from ontograft.training import ModelDraft

MIN_TERMS_WITH_PARENT = 10
# One validation gets about this share of a time limit, on two cores of this speed. The speed is
# assumed and not measured, so that a resumed run validates on the same sample.
_VALIDATION_SHARE = 0.03
_FLOPS = 1.2e11
_MIN_VALIDATION_POSITIONS = 20
_CALIBRATED_RANKS = 20


def train_costc(
    ontology: Ontology,
    output: FilePath,
    *,
    model: Encoder | FilePath | None = None,
    settings: CostcSettings | None = None,
    budget: Budget | None = None,
    seed: int = 0,
) -> TrainingResult:
    """Train a model for `CostcRanker`, validating on a tenth of the terms.

    Args:
        ontology: The ontology whose edges are the training data.
        output: The folder to write.
        model: The base model, which needs a mask token.
        settings: By default, the paper's.
        budget: Without one it runs the paper's epochs. `Budget.epochs` counts those of matching.
        seed: Seeds the held-out terms and the training.

    Returns:
        The scaled MRR before and after, and whether the folder holds trained weights.

    Raises:
        LimitError: If the ontology has too few terms with a parent, or too many positions.
        OptionError: If the encoder was given its own pooling, prompt or token limit.
        OutputError: If the folder cannot be written.
        MissingExtraError: Without the `train` extra.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> from ontograft import example
        >>> food = Ontology.load(example.ONTOLOGY)
        >>> quick = CostcSettings(pretraining="none", negatives=2, validation_positions=20)
        >>> with TemporaryDirectory() as folder:
        ...     train_costc(food, f"{folder}/model", settings=quick, budget=Budget(steps=1)).steps
        1
    """
    from ontograft.training import train

    settings, budget = settings or CostcSettings(), budget or Budget()
    settings = replace(settings, epochs=budget.epochs or settings.epochs)
    count = sum(bool(term.parents) for term in ontology.terms.values())
    if count < MIN_TERMS_WITH_PARENT:
        raise LimitError(
            f"training needs at least {MIN_TERMS_WITH_PARENT} terms that have a parent, "
            f"and this ontology has {count}"
        )
    base = Encoder.load(model)
    if base.overrides:
        raise OptionError(
            "CoSTC pools at the mask, and its prompt and max_tokens are among its own settings; "
            f"leave out {option(next(iter(base.overrides)))}"
        )
    split = hold_out(ontology, seed=seed)
    positions = CandidatePositions(split.seed, settings.sibling == "fixed", settings.position)
    limit = settings.validation_positions
    if limit is None and budget.minutes:
        limit = _affordable_positions(base, positions, budget.minutes)
    validation = CostcValidation(split, positions, limit, seed)

    def finish(draft: "ModelDraft") -> None:
        trained = base.replace(model=draft.path, precision="fp32")
        draft.job |= {
            "recipe": RECIPE,
            "position": settings.position,
            "sibling": settings.sibling,
            "calibration": asdict(validation.calibrate(trained)),
        }
        draft.seen |= TrainingRecord.from_ontology(ontology, split.seed.terms)

    content = positions.descriptions, positions.hierarchy.parents, validation.queries
    job = Job(
        "place",
        _stages(positions, settings, budget.minutes, seed),
        validation.score,
        metric="scaled MRR on a sample of positions" if validation.is_sampled else "scaled MRR",
        data={
            "ontology": [path.name for path in ontology.sources],
            "training terms": len(split.seed.terms),
            "positions": len(positions.pairs),
            "validation terms": len(validation.queries),
            "validation positions": len(validation.texts),
            "CoSTC": asdict(settings),
        },
        digest=digest(ascii(content)),
        finish=finish,
        reserve=lambda validation_seconds: validation_seconds + 2,
    )
    training = TrainingSettings(
        pooling="mask",
        prompt=settings.prompt,
        max_tokens=settings.max_tokens,
        train_embeddings=True,
    )
    budget = replace(budget, epochs=None)
    return train(job, output, model=model, settings=training, budget=budget, seed=seed)


def _stages(
    positions: CandidatePositions, settings: CostcSettings, minutes: float | None, seed: int
) -> list[Stage]:
    from ontograft.training import InfoNCE, Margin

    inter = InterViewExamples(positions, settings, minutes, seed)

    def losses(epoch: Epoch) -> list[Margin]:
        _, margin = inter.curriculum(epoch)
        return [Margin(margin=margin, hard_only=settings.sampling and settings.hard_mining)]

    matching = Stage(
        inter,
        losses,
        name="matching",
        batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        dropout=True,
        epochs=settings.epochs * inter.passes.epochs_per_pass,
        share=1 - settings.pretraining_share,
        patience=settings.patience,
        bank_steps=settings.bank_steps or None,
    )
    if settings.pretraining == "none":
        return [matching]
    intra = IntraViewExamples(positions, settings, bool(minutes), seed)
    pretraining = Stage(
        intra,
        [InfoNCE(temperature=settings.temperature)],
        name="pre-training",
        batch_size=settings.pretraining_batch_size,
        learning_rate=settings.pretraining_learning_rate,
        dropout=True,
        epochs=settings.pretraining_epochs * intra.passes.epochs_per_pass,
        share=settings.pretraining_share,
        validate=False,
    )
    return [pretraining, matching]


def _affordable_positions(base: Encoder, positions: CandidatePositions, minutes: float) -> int:
    """How many positions one validation can encode in its share of a time limit."""
    config = read_json(base.folder / base.settings.transformer / "config.json")
    layers = config.get("num_hidden_layers") or config.get("n_layers") or 12
    width = model_files.hidden_size(config) or base.dimension
    characters = 3 * sum(map(len, positions.descriptions)) / len(positions.descriptions)
    tokens = min(characters / 4 + 10, base.settings.max_tokens)  # The prompt takes about ten.
    flops_per_position = 24 * layers * width**2 * tokens
    affordable = int(60 * minutes * _VALIDATION_SHARE * _FLOPS / flops_per_position)
    return max(_MIN_VALIDATION_POSITIONS, affordable)


class CostcValidation:
    """Scores a model on held-out terms, against all positions or a fixed sample of them.

    With a `limit`, the sample holds the true positions of as many queries as fit in half of it,
    and then random positions. Each of those is weighted by the number that it stands for.

    Attributes:
        queries: The texts of the held-out terms that are used.
        texts: The texts of the positions that they are ranked against.
    """

    def __init__(
        self, split: PlacementSplit, positions: CandidatePositions, limit: int | None, seed: int
    ) -> None:
        random = np.random.default_rng(seed)
        self._total = len(positions.pairs)
        self.is_sampled = limit is not None and limit < self._total
        capacity = limit if limit and self.is_sampled else math.inf
        index_of = {positions.ids(pair): index for index, pair in enumerate(positions.pairs)}
        columns: dict[int, int] = {}
        self.queries = []
        self._gold = []
        for query in (split.queries[i] for i in random.permutation(len(split.queries))):
            gold = sorted(index_of[ids] for ids in split.gold[query.id] if ids in index_of)
            if gold and (not columns or len(columns) + len(gold) <= capacity / 2):
                self.queries.append(description(query))
                self._gold.append([columns.setdefault(index, len(columns)) for index in gold])
        if not columns:
            raise LimitError("no held-out term has a position to validate on")
        others = [index for index in random.permutation(self._total) if index not in columns]
        drawn = others[: int(min(max(capacity - len(columns), capacity / 2, 1), len(others)))]
        self.texts = [positions.text(positions.pairs[index]) for index in [*columns, *drawn]]
        self._weights = np.ones(len(self.texts))
        self._weights[len(columns) :] = len(others) / max(len(drawn), 1)

    def score(self, model: TextEncoder) -> float:
        """Scaled MRR. A tie counts against the gold position."""
        ranks = [
            [(row >= row[column]) @ self._weights for column in gold]
            for row, gold in zip(self._cosines(model), self._gold, strict=True)
        ]
        return completion_metrics(ranks)["scaled_mrr"]

    def calibrate(self, model: TextEncoder) -> Calibration:
        """Platt scaling from a cosine to a probability, fitted on each query's best positions."""
        cosines = self._cosines(model)
        top = top_k(cosines, _CALIBRATED_RANKS)
        right = np.concatenate([np.isin(*pair) for pair in zip(top, self._gold, strict=True)])
        curve = Calibration.fit_any_scale(np.take_along_axis(cosines, top, 1).ravel(), right)
        # A sample holds all the right positions but only some wrong ones, which inflates the odds.
        inflation = math.log(self._total / len(self.texts))
        return Calibration(curve.slope, curve.intercept - inflation)

    def _cosines(self, model: TextEncoder) -> np.ndarray:
        return model.encode(self.queries) @ model.encode(self.texts).T
