"""`train sparql`: an encoder, a ranker and a threshold of reuse for one graph's queries.

The default recipe fits the residual ranker, then tunes the encoder by InfoNCE on short texts, with
hard negatives from the structural shortlists. `square` is SQuARE's published recipe, and `syntax`
is its control. The validation queries then set the blend, the calibration and the threshold.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ontograft.encoding import Encoder, TextEncoder
from ontograft.errors import InputError, OptionError, option
from ontograft.ranking.topk import top_k
from ontograft.runtime.cache import digest
from ontograft.runtime.config import require_choice
from ontograft.runtime.files import FilePath, check_output_paths
from ontograft.sparql.answers import NEGATIVE, POSITIVE, QueryPairs
from ontograft.sparql.evaluation.methods import algebra
from ontograft.sparql.evaluation.protocol import CacheCurve, anchor_scores
from ontograft.sparql.evaluation.splits import ProfiledSplit
from ontograft.sparql.search.fitting import fit_calibration, fit_residual, fit_weights
from ontograft.sparql.search.index import SHORTLIST, QueryIndex, query_batches
from ontograft.sparql.search.model import JOB, QueryScorer, SearchSettings
from ontograft.sparql.split_files import as_split, split_beside
from ontograft.sparql.splits import STORED_PER_ANCHOR, QuerySplit, split_components
from ontograft.sparql.square import SquareSettings
from ontograft.training import (
    Budget,
    Epoch,
    Example,
    HardNegatives,
    Job,
    Stage,
    TrainingResult,
    TrainingSettings,
)
from ontograft.training.record import TrainingRecord

logger = logging.getLogger(__name__)


RECIPES = ("default", "square", "syntax")
Recipe = tuple[Stage, TrainingSettings]

_VALIDATION_SHARE = 0.15
_MAX_VALIDATION_QUERIES = 2000
# With fewer groups of queries that share an answer, any threshold may look safe by chance.
_MIN_VALIDATION_GROUPS = 12
# The weights of the structure's score, its residual and the cosine, before validation moves them.
_BLEND_PRIOR = np.array([1.0, 1.0, 2.0])
_BLEND_L2_PENALTY = np.array([8.0, 8.0, 0.5])

# A large component would fill every epoch with one answer.
_ANCHORS_PER_COMPONENT = 24
_HARD_NEGATIVES = 8
_MAX_HARD_NEGATIVE_OVERLAP = 0.5
# The most true matches of an anchor that are kept from being its in-batch negatives.
_MAX_MASKED = 1000


def train_sparql(
    data: QuerySplit | FilePath,
    output: FilePath,
    *,
    validation: QuerySplit | FilePath | None = None,
    recipe: str = "default",
    settings: SquareSettings | None = None,
    model: Encoder | FilePath | None = None,
    budget: Budget | None = None,
    seed: int = 0,
) -> TrainingResult:
    """Learn from labelled queries which ones share their answers, for `QuerySearch`.

    It needs the `train` extra. docs/sparql-search.md has an example, and describes the recipes.

    Args:
        data: The training queries: records with their answers, or a file from `label_log`.
        output: The folder to write the model to.
        validation: Picks the checkpoint, and calibrates the confidence and the threshold of reuse.
            By default it is the `NAME-valid.json` beside a `NAME-train.json`, or 15% of `data`.
        recipe: "default", SQuARE's "square", or its control "syntax".
        settings: Of those two recipes; by default, SQuARE's.
        model: The encoder to start from; by default all-MiniLM-L6-v2.
        budget: The limits on minutes and epochs.
        seed: Fixes the held-out queries, the ranker and the order of training.

    Returns:
        The course of the training. Its scores are the nDCG@10 of the encoder alone.

    Raises:
        InputError: The labels cannot be read, or too few queries share their answers.
        OptionError: The recipe is unknown, or takes no settings.
        MissingExtraError: The `train` extra is not installed.
    """
    require_choice("recipe", recipe, RECIPES)
    if settings and recipe == "default":
        raise OptionError("only the recipes square and syntax have settings")
    base = Encoder.load(model)
    check_output_paths([output], [base.name])  # An evaluation sets the base model beside this one.
    data = as_split(data)
    training_set, held_out = _training_and_validation(
        data, split_beside(data, "valid", validation), seed
    )

    from ontograft.training import ModelDraft, train
    from ontograft.training.folder import check_output

    check_output(Path(output))
    search = SearchSettings(recipe, prefixes=held_out.prefixes)
    if search.encoder_alone:
        labels = training_set.split
        if recipe == "syntax":
            labels = syntax_labels(labels, seed)
        stage, training = square_recipe(labels, settings)
    else:
        logger.info("Fitting the ranker to %s queries", f"{len(training_set):,}")
        index = QueryIndex(training_set.profiles)
        search = replace(search, residual=fit_residual(index, training_set.split, seed))
        stage, training = _default_recipe(training_set, index, seed)
    texts = [search.text(profile) for profile in held_out.profiles]

    def score(encoder: TextEncoder) -> float:
        vectors = encoder.encode(texts)
        found = anchor_scores(vectors @ vectors.T, held_out.overlaps, held_out.split.anchors, seed)
        return float(found["ndcg10"].mean())

    def finish(draft: ModelDraft) -> None:
        tuned = base.replace(model=draft.path)
        draft.job |= _calibrate(search, tuned, held_out, seed).save(draft.path)
        draft.seen |= TrainingRecord(
            queries=frozenset(map(digest, training_set.split.queries)),
            templates=frozenset(profile.template for profile in training_set.profiles),
        )

    job = Job(
        JOB,
        [stage],
        score,
        metric="nDCG@10 of the encoder alone",
        data={
            "recipe": recipe,
            "labels": Path(training_set.split.source).name,
            "queries": len(training_set),
            "queries with a positive": len(training_set.split.anchors),
            "validation queries": len(held_out),
        },
        digest=digest(texts, held_out.split.components.tolist(), repr(settings)),
        finish=finish,
        reserve=lambda validation_seconds: 5 + validation_seconds + len(held_out) / 200,
    )
    return train(job, output, model=model, settings=training, budget=budget, seed=seed)


def _calibrate(
    settings: SearchSettings, encoder: Encoder, held_out: ProfiledSplit, seed: int
) -> SearchSettings:
    """Fit the blend, the calibration and the threshold of reuse on the validation queries."""
    queries = np.arange(len(held_out))
    scorer = QueryScorer(held_out.profiles, encoder, settings)
    shortlists = scorer.shortlists(queries, queries, min(SHORTLIST, len(queries) - 1))
    parts = scorer.component_scores(queries[:, None], shortlists)
    overlaps = held_out.overlaps[queries[:, None], shortlists]
    blend = np.array([0.0, 0.0, 1.0])
    if not settings.encoder_alone:
        blend = fit_weights(parts, overlaps, _BLEND_PRIOR, _BLEND_L2_PENALTY, signs=[1, 1, 1])
    calibration = fit_calibration(parts @ blend, overlaps)
    settings = replace(settings, blend=tuple(blend.tolist()), calibration=calibration)
    scores = QueryScorer(held_out.profiles, encoder, settings, scorer.vectors(queries)).matrix()
    # Another spelling of a stored query is an exact hit, and would flatter the approximate ones.
    by_key = {query.key or query.text: n for n, query in enumerate(held_out.profiles)}
    one_spelling_each = sorted(by_key.values())
    distinct = np.ix_(one_spelling_each, one_spelling_each)
    curve = CacheCurve.simulate(scores[distinct], held_out.overlaps[distinct], seed)
    hits = anchor_scores(scores, held_out.overlaps, held_out.split.anchors, seed)["hits1"]
    logger.info("On validation, search has Hits@1 %.3f", hits.mean())
    if len(held_out.split.groups) < _MIN_VALIDATION_GROUPS:
        logger.warning("Too few shared answers to calibrate on, so a cache refuses this model")
        return settings
    if (threshold := curve.safe_threshold()) is None:
        logger.info("No threshold makes nine in ten reuses right, so a cache refuses this model")
    else:
        found = curve.at(threshold)
        message = "At confidence %g a cache reuses %.1f%% of answers, and %.0f%% of those are right"
        logger.info(message, threshold, 100 * found["hit_rate"], 100 * found["hit_accuracy"])
    return replace(settings, threshold=threshold)


def _training_and_validation(
    data: QuerySplit, validation: QuerySplit | None, seed: int
) -> tuple[ProfiledSplit, ProfiledSplit]:
    """Two disjoint splits with their features. Without `validation`, some of `data` is held out."""
    if validation is None:
        parts = split_components(data.components, [1 - _VALIDATION_SHARE, _VALIDATION_SHARE], seed)
        if not all(np.isin(part, data.anchors).any() for part in parts):
            cause = (
                f"too few queries share their answers to hold some out; give {option('validation')}"
            )
            raise InputError(data.source, cause)
        data, validation = map(data.subset, parts)
    shared = set(validation.queries).intersection(data.queries)
    if len(shared) == len(data):
        raise InputError(data.source, "all of its queries are validation queries too")
    if shared:
        logger.warning("%s: left out %d queries that validation has too", data.source, len(shared))
        data = data.subset(np.flatnonzero([query not in shared for query in data.queries]))
    data, validation = _top_up_validation(data, validation, seed)
    training_set = ProfiledSplit.of(data, {}).require_anchors()
    held_out = ProfiledSplit.of(validation, training_set.prefixes, _MAX_VALIDATION_QUERIES, seed)
    return training_set, held_out.require_anchors()


def _top_up_validation(
    data: QuerySplit, validation: QuerySplit, seed: int
) -> tuple[QuerySplit, QuerySplit]:
    """Give validation up to a third of training's groups, if it has too few to calibrate on."""
    groups = np.random.default_rng(seed).permutation(data.groups)
    groups = groups[np.bincount(data.components)[groups] <= _VALIDATION_SHARE * len(data)]
    wanted = min(_MIN_VALIDATION_GROUPS - len(validation.groups), len(groups) // 3)
    if wanted <= 0:
        return data, validation
    lent = np.isin(data.components, groups[:wanted])
    logger.info("Validation has few distinct answers, so it gets %d training queries", lent.sum())
    return data.subset(np.flatnonzero(~lent)), validation.joined(data.subset(np.flatnonzero(lent)))


def _default_recipe(data: ProfiledSplit, index: QueryIndex, seed: int) -> Recipe:
    """InfoNCE on short texts. The hard negatives are wrong queries of like structure."""
    from ontograft.training import InfoNCE

    split = data.split
    random = np.random.default_rng(seed)
    groups = (members for members in _component_members(split).values() if len(members) > 1)
    anchors = np.concatenate([random.permutation(g)[:_ANCHORS_PER_COMPONENT] for g in groups])
    stored = split.stored
    positives = stored.where((stored.jaccard >= POSITIVE) & np.isin(stored.first, anchors))
    pairs = QueryPairs.join([positives, *_hard_negatives(split, index, anchors)])
    examples = _examples([query.short_text for query in data.profiles], pairs, split)

    def draw(epoch: Epoch) -> list[Example]:
        return [
            replace(example, negatives=_draw_one(example.negatives, epoch))
            for example in _one_positive(examples, epoch)
        ]

    stage = Stage(draw, [InfoNCE()], batch_size=32, learning_rate=3e-4, epochs=20)
    return stage, TrainingSettings(top_layers=3)


def _hard_negatives(
    split: QuerySplit, index: QueryIndex, anchors: np.ndarray
) -> Iterator[QueryPairs]:
    """For each anchor, the first few queries of its shortlist that have another answer."""
    for batch in query_batches(anchors, len(index)):
        shortlists = index.shortlists(batch)
        overlaps = split.overlaps(batch, shortlists)
        in_other_component = split.components[shortlists] != split.components[batch, None]
        is_wrong = (overlaps <= _MAX_HARD_NEGATIVE_OVERLAP) & in_other_component
        row, column = np.nonzero(is_wrong & (is_wrong.cumsum(axis=1) <= _HARD_NEGATIVES))
        yield QueryPairs(batch[row], shortlists[row, column], overlaps[row, column])


def square_recipe(split: QuerySplit, settings: SquareSettings | None = None) -> Recipe:
    """SQuARE's method: InfoNCE on the queries as written, with mined hard negatives."""
    from ontograft.training import InfoNCE

    stored = split.stored
    pairs = stored.where((stored.jaccard >= POSITIVE) | (stored.jaccard <= NEGATIVE))
    examples = [e for e in _examples(split.queries, pairs, split) if e.negatives]
    if not examples:
        raise InputError(split.source, "no query has both a positive and a negative")
    settings = settings or SquareSettings()
    mine = HardNegatives(
        count=settings.negatives,
        hardest=settings.hardest,
        hard_share=settings.hard_share,
        start=settings.mining_start - 1,
        every=settings.mining_every,
    )
    stage = Stage(
        lambda epoch: mine(_one_positive(examples, epoch), epoch),
        [InfoNCE(temperature=settings.temperature)],
        batch_size=settings.batch_size,
        accumulate=settings.accumulate,
        learning_rate=settings.learning_rate,
        dropout=True,
        epochs=settings.epochs,
        bank_steps=settings.bank_steps or None,
    )
    return stage, TrainingSettings(train_embeddings=True)


def syntax_labels(split: QuerySplit, seed: int) -> QuerySplit:
    """Relabel a split by syntax alone, for SQuARE's control.

    An anchor keeps its number of positives, but they are now the queries most alike in algebra.
    Its negatives are drawn from the half that is least alike.
    """
    random = np.random.default_rng(seed)
    similarity = algebra(split.queries)
    stored = split.stored
    positive_counts = np.bincount(stored.first[stored.jaccard >= POSITIVE], minlength=len(split))
    triples = []
    for batch in query_batches(np.flatnonzero(positive_counts), len(split)):
        scores = similarity(batch) + 1e-9 * random.random(len(split))  # Noise breaks ties.
        scores[np.arange(len(batch)), batch] = np.inf  # Each anchor comes first, to be cut off.
        for anchor, ranked in zip(batch, top_k(scores, len(split))[:, 1:], strict=True):
            count = positive_counts[anchor]
            far = random.permutation(ranked[max(len(ranked) // 2, count) :])
            triples += [(anchor, other, POSITIVE) for other in ranked[:count]]
            triples += [(anchor, other, 0) for other in far[:STORED_PER_ANCHOR]]
    return QuerySplit(split.queries, listed=QueryPairs.from_triples(triples), source=split.source)


def _component_members(split: QuerySplit) -> dict[int, list[int]]:
    members = defaultdict(list)
    for query, component in enumerate(split.components.tolist()):
        members[component].append(query)
    return members


def _examples(texts: Sequence[str], pairs: QueryPairs, split: QuerySplit) -> list[Example]:
    """An example for each anchor with a positive in `pairs`. Its other true matches are masked."""
    positives: dict[int, list[str]] = defaultdict(list)
    negatives: dict[int, list[str]] = defaultdict(list)
    for anchor, other, overlap in pairs.triples():
        side = positives if overlap >= POSITIVE else negatives
        side[anchor].append(texts[other])
    examples = []
    for batch in query_batches(np.array(sorted(positives)), len(split)):
        for anchor, overlaps in zip(batch, split.against_all(batch), strict=True):
            matches = np.flatnonzero(overlaps >= POSITIVE)[:_MAX_MASKED]
            masked = {texts[anchor], *positives[anchor], *(texts[n] for n in matches)}
            wrong = [text for text in negatives[anchor] if text not in masked]
            examples.append(Example(texts[anchor], positives[anchor], wrong, masked))
    return examples


def _one_positive(examples: Sequence[Example], epoch: Epoch) -> list[Example]:
    """Draw one positive for each example. One that reads as its anchor does is the last choice."""
    drawn = []
    for example in examples:
        informative = [text for text in example.positives if text != example.anchor]
        drawn.append(replace(example, positives=_draw_one(informative or example.positives, epoch)))
    return drawn


def _draw_one(texts: Sequence[str], epoch: Epoch) -> list[str]:
    return [texts[int(epoch.random.integers(len(texts)))]] if texts else []
