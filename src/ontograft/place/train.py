"""The default recipe of `train place`: InfoNCE between each term and its parents.

The tuned encoder adds views to the reranker, which learns to weigh them on the terms that
training held out. The weights are kept only if they make that ranker better.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ontograft.encoding import Encoder, TextEncoder
from ontograft.errors import LimitError, ModelError
from ontograft.hierarchy.episodes import sample_held_out
from ontograft.hierarchy.graph import NO_TERM, Hierarchy, number_terms
from ontograft.hierarchy.indexed_ontology import PLACE_JOB
from ontograft.hierarchy.term_features import term_text
from ontograft.ontology import Ontology, Term
from ontograft.place.engine import MIN_UNSEEN, RECIPE, PlacementEngine
from ontograft.place.training_data import MAX_QUERIES
from ontograft.ranking.metrics import rank_metrics
from ontograft.runtime.cache import digest, save_arrays
from ontograft.runtime.files import FilePath, check_output_paths
from ontograft.text.tokens import humanize
from ontograft.training import Budget, Epoch, Example, Job, Stage, TrainingResult, TrainingSettings
from ontograft.training.record import TrainingRecord

if TYPE_CHECKING:
    from ontograft.training import ModelDraft

HELD_OUT_SHARE = 0.2
MAX_HELD_OUT = 1400
# Terms with more children are too valuable as parents to be left out.
MAX_HELD_OUT_CHILDREN = 8
MIN_TERMS = 5 * MIN_UNSEEN
VALIDATION_TERMS = 400
VALIDATION_PARENTS = 700
# The probability that a term also appears by its label alone.
LABEL_SHARE = 0.35
# Training only the top layers runs three times as many pairs, and learns more in the same time.
BATCH_SIZE = 96
EPOCHS = 12
LEARNING_RATE = 1e-3
TOP_LAYERS = 2
# The ranker is not compared before and after if that takes more than this share of a time limit.
MAX_COMPARISON_SHARE = 0.4


def train_place(
    ontology: Ontology,
    output: FilePath,
    *,
    model: Encoder | FilePath | None = None,
    budget: Budget | None = None,
    seed: int = 0,
) -> TrainingResult:
    """Tune an encoder on an ontology's hierarchy, and write a model folder for `Placer`.

    Args:
        ontology: The ontology whose edges are the training data.
        output: The folder to write.
        model: The base model. The folder needs it whenever it is used.
        budget: When to stop; by default after `EPOCHS`, or when validation stops improving.
        seed: Seeds the held-out terms and the training.

    Returns:
        The scores before and after, and whether the folder holds trained weights.

    Raises:
        LimitError: If fewer than `MIN_TERMS` terms have a parent.
        ModelError: If the base model is already trained to place terms.
        OutputError: If the folder cannot be written, or would replace the base model.
        MissingExtraError: Without the `train` extra.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> from ontograft import example
        >>> food = Ontology.load(example.ONTOLOGY)
        >>> with TemporaryDirectory() as folder:
        ...     train_place(food, f"{folder}/model", budget=Budget(steps=1)).steps
        1
    """
    from ontograft.training import InfoNCE, train

    budget = budget or Budget()
    terms, hierarchy = number_terms(ontology.terms.values())
    hierarchy = hierarchy.without_shortcuts()
    held_out = _held_out(hierarchy, np.random.default_rng(seed))
    rest = hierarchy.without(held_out)
    base = Encoder.load(model, ontology.language)
    if Path(output).exists():  # The new model needs its base beside it.
        check_output_paths([output], [base.folder])
    if PLACE_JOB in TrainingRecord.read(base.folder).jobs:
        raise ModelError(f"{base.name} is already trained to place terms; start from its base")
    seconds = _comparison_seconds(base, terms)
    will_compare = not budget.minutes or seconds <= MAX_COMPARISON_SHARE * 60 * budget.minutes

    def finish(draft: "ModelDraft") -> None:
        draft.job["recipe"] = RECIPE
        if base.overrides:
            draft.job["base_options"] = base.overrides
        if not draft.result.improved:
            return
        is_folder = base.folder.resolve() == Path(base.name).resolve()
        draft.job["base"] = str(base.folder.resolve()) if is_folder else base.name
        if will_compare and not _improves_ranker(draft, base, ontology, seed):
            del draft.job["base"]

    stage = Stage(
        _ParentExamples(terms, rest),
        [InfoNCE()],
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        epochs=EPOCHS,
        patience=4,
    )
    job = Job(
        PLACE_JOB,
        [stage],
        _ParentValidation(terms, hierarchy, rest, held_out, seed),
        metric="MRR of the parent by cosine",
        data={
            "ontology": [path.name for path in ontology.sources],
            "training terms": len(rest.terms),
            "held-out terms": len(held_out),
        },
        digest=digest([term_text(term) for term in terms], hierarchy.parents),
        finish=finish,
        reserve=seconds if will_compare else 0,
        seen=TrainingRecord.from_ontology(ontology, (terms[node].id for node in rest.terms)),
    )
    settings = TrainingSettings(top_layers=TOP_LAYERS)
    return train(job, output, model=model, settings=settings, budget=budget, seed=seed)


def _held_out(hierarchy: Hierarchy, rng: np.random.Generator) -> set[int]:
    """Half in families, as a release adds them, and half one by one."""
    placed = hierarchy.non_roots
    if len(placed) < MIN_TERMS:
        raise LimitError(
            f"training needs at least {MIN_TERMS} terms that have a parent, and this ontology has "
            f"{len(placed)}; place works on it without training"
        )
    count = min(round(len(placed) * HELD_OUT_SHARE), MAX_HELD_OUT)
    small = [node for node in placed if len(hierarchy.children[node]) <= MAX_HELD_OUT_CHILDREN]
    families = sample_held_out(hierarchy, small, in_families=True, budget=count // 2, rng=rng)
    chosen = {node for nodes in families for node in nodes}
    others = [node for node in rng.permutation(small).tolist() if node not in chosen]
    return chosen | set(others[: max(count - len(chosen), 0)])


class _ParentExamples:
    """Each term with its parents; some by label alone, since new terms often come that way."""

    def __init__(self, terms: Sequence[Term], hierarchy: Hierarchy) -> None:
        self._terms = terms
        self._hierarchy = hierarchy
        self._texts = [term_text(term) for term in terms]

    def __call__(self, epoch: Epoch) -> list[Example]:
        examples = []
        for node in self._hierarchy.terms:
            text = self._texts[node]
            parents = [self._texts[p] for p in self._hierarchy.parents[node] if p != NO_TERM]
            anchors = [text]
            if epoch.random.random() < LABEL_SHARE:
                label = humanize(self._terms[node].label)
                if label != text:
                    anchors.append(label)
            if parents:
                examples += [Example(anchor, parents, known=[text]) for anchor in anchors]
        return examples


class _ParentValidation:
    """The MRR of the held-out terms' parents by cosine, among a sample of all parents."""

    def __init__(
        self, terms: Sequence[Term], whole: Hierarchy, rest: Hierarchy, held: set[int], seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        gold = {n: {p for p, _ in whole.positions(n, held)} - {NO_TERM} for n in sorted(held)}
        queries = rng.permutation([node for node in gold if gold[node]])[:VALIDATION_TERMS]
        others = rng.permutation([node for node in rest.terms if rest.children[node]]).tolist()
        right = sorted(set().union(*(gold[node] for node in queries)))
        parents = list(dict.fromkeys([*right, *others]))[: max(VALIDATION_PARENTS, len(right))]
        self._queries = [term_text(terms[node]) for node in queries]
        self._parents = [term_text(terms[node]) for node in parents]
        self._right = np.array([[p in gold[node] for p in parents] for node in queries])

    def __call__(self, model: TextEncoder) -> float:
        cosines = model.encode(self._queries) @ model.encode(self._parents).T
        best = np.where(self._right, cosines, -1).max(axis=1, keepdims=True)
        return rank_metrics((cosines >= best).sum(axis=1, keepdims=True))["mrr"]


def _comparison_seconds(base: Encoder, terms: Sequence[Term]) -> float:
    """About how long it takes to encode every term with both encoders, and fit one ranker."""
    sample = [term_text(term) for term in terms[:: len(terms) // 150 + 1]]
    base.encode(sample[:2], cache=False)  # Loading the model is not part of its speed.
    start = time.monotonic()
    base.encode(sample, cache=False)
    encoding = (time.monotonic() - start) / len(sample) * len(terms)
    seconds_per_query = 2e-3 + 2e-7 * len(terms)
    fitting = min(MAX_QUERIES, 2 * len(terms)) * seconds_per_query
    return 2.3 * encoding + fitting + 3


def _improves_ranker(draft: "ModelDraft", base: Encoder, ontology: Ontology, seed: int) -> bool:
    """Whether the tuned views help the ranker itself. If so, that ranker joins the folder."""
    draft.write_settings()
    engine = PlacementEngine(ontology, base.replace(model=draft.path), seed)
    most_are_defined = 2 * sum(bool(term.definition) for term in engine.terms) > len(engine.terms)
    ranker = engine.ranker(most_are_defined)
    before, after = ranker.accuracy  # Without the reranker, and with it.
    if not draft.judge("first parent right", before, after):
        return False
    path = engine.stored_path(most_are_defined)
    path.parent.mkdir()
    save_arrays(path, ranker.to_arrays())
    return True
