"""Fitting the ranker to one ontology, on terms that are hidden from it in turn."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ontograft.calibration import Calibration, logit
from ontograft.network import (
    PADDING,
    Network,
    Schedule,
    binary,
    cross_fit,
    listed,
    listwise,
    softmax,
)
from ontograft.ontology import Ontology, Term
from ontograft.parallel import in_threads
from ontograft.place.comparison import Comparison
from ontograft.place.consensus import MAX_MATES, Mates, nearest_mates, second_pass_features
from ontograft.place.features import Block, leaf_features
from ontograft.place.hierarchy import NONE, Hierarchy, number_terms
from ontograft.place.lessons import Lesson, flattened, independent_lesson, release_lesson, sheets
from ontograft.place.mentions import opening_ancestors
from ontograft.place.profile import Models, Profile
from ontograft.place.ranker import Mode, Ranker, nearest_similarity
from ontograft.place.scene import Corpus, Scene
from ontograft.progress import progress

# Each term is hidden twice at most, within these bounds on the total.
FEW_QUERIES, QUERIES = 1000, 6000
SHORTLIST = 48
FOLDS = 4
# Weight decay, times the number of terms. Real releases differ from the hidden families that
# stand in for them, so their ranker is held simpler.
DECAY, RELEASE_DECAY = 3000, 9000
# An ontology with fewer terms to learn from borrows lessons from the bundled example.
ENOUGH_TERMS = 200
BORROWED_QUERIES = 900
NEW_ROOT_SHARE = 0.03
REMOTE_SHARE = 0.01


class Source(NamedTuple):
    """A lesson with its texts. `fresh` says that a tuned encoder has seen none of its sheet."""

    corpus: Corpus
    terms: Sequence[Term]
    lesson: Lesson
    fresh: bool = True


class Examples(NamedTuple):
    """Features and answers. All but the last four have a row per hidden term."""

    features: np.ndarray
    targets: np.ndarray
    shortlist: np.ndarray
    extra: np.ndarray
    mate_rows: np.ndarray
    mate_similarity: np.ndarray
    nearest: np.ndarray
    children_tried: np.ndarray
    leaf_targets: np.ndarray
    child_features: np.ndarray
    child_targets: np.ndarray


def fit_ranker(
    scene: Scene, models: Models, mode: Mode, seen: Collection[int], seed: int
) -> Ranker:
    """`seen` holds the nodes that the tuned encoder trained on, if there is one."""
    rng = np.random.default_rng(seed)
    sources = list(_sources(scene, models, mode, seen, rng))
    examples, bounds = gather(sources, models, mode)
    # Every lesson on one term falls in one fold, so that no network is scored on what it learnt.
    terms = [s.terms[node] for s in sources for node in s.lesson.sheet]
    number = {term: n for n, term in enumerate(dict.fromkeys(terms))}
    folds = np.array([number[term] for term in terms]) % FOLDS
    schedule = Schedule(decay=min((RELEASE_DECAY if mode.together else DECAY) / len(number), 3))
    targets = examples.targets
    first, scores = cross_fit(examples.features, targets, folds, listwise, schedule, seed)
    scores = listed(scores, targets)
    fresh = np.repeat([source.fresh for source in sources], np.diff(bounds))
    scores_of_passes, second = [scores[fresh]], Network([])
    if mode.together or models.tuned:
        features = np.concatenate(
            [
                _second_pass(examples, scores, slice(start, end), len(source.lesson.visible))
                for source, start, end in zip(sources, bounds, bounds[1:], strict=False)
                if source.fresh
            ]
        )
        gentle = Schedule(hidden=(32, 16), decay=schedule.decay / 4, min_steps=400)
        second, scores = cross_fit(features, targets[fresh], folds[fresh], listwise, gentle, seed)
        scores = listed(scores, targets[fresh])
        scores_of_passes.append(scores)
    right = [
        np.take_along_axis(targets[fresh], s.argmax(axis=1)[:, None], 1)[:, 0] > 0
        for s in scores_of_passes
    ]
    calibration = Calibration.fit(logit(softmax(scores).max(axis=1)), right[-1])

    child, leaf = _fit_slots(examples, schedule, seed)
    remote = float(np.quantile(examples.nearest, REMOTE_SHARE))
    accuracy = tuple(float(hits.mean()) for hits in right)
    return Ranker(first, second, leaf, child, calibration, remote, accuracy)


def _fit_slots(examples: Examples, schedule: Schedule, seed: int) -> tuple[Network, Network]:
    """The networks that choose, under a true parent, the child to move or else the leaf slot."""
    features, targets = examples.child_features, examples.child_targets
    parents = len(examples.leaf_targets)
    parent = np.repeat(np.arange(parents), examples.children_tried)
    folds = 2 * parent // parents
    by_row = replace(schedule, batch=256, epochs=5)
    child, scores = cross_fit(features, targets, folds, binary, by_row, seed)
    features, small = leaf_features(scores, parent, parents), Schedule(hidden=(8,), batch=64)
    rng = np.random.default_rng(seed)
    leaf = Network.fit(features, examples.leaf_targets, np.arange(parents), binary, small, rng)
    return child, leaf


def _second_pass(examples: Examples, scores: np.ndarray, rows: slice, first_new: int) -> np.ndarray:
    mates = Mates(examples.mate_rows[rows], examples.mate_similarity[rows])
    shortlist, extra = examples.shortlist[rows], examples.extra[rows]
    return second_pass_features(scores[rows], shortlist, extra, mates, first_new)


def _sources(
    scene: Scene, models: Models, mode: Mode, seen: Collection[int], rng: np.random.Generator
) -> Iterator[Source]:
    hierarchy, terms = scene.hierarchy, scene.corpus.profile.terms
    linked = [node for node in hierarchy.terms if hierarchy.parents[node] != (NONE,)]
    # However many roots a taxonomy has, it seldom gains one. A root with no child teaches nothing.
    roots = [node for node in hierarchy.children[NONE] if hierarchy.children[node]]
    linked += rng.permutation(roots)[: int(NEW_ROOT_SHARE * len(linked))].tolist()
    defined = [node for node in linked if terms[node].definition]
    enough = len(defined if mode.definitions else linked) >= ENOUGH_TERMS
    eligible = defined if mode.definitions and enough else linked
    budget = QUERIES
    for fresh in (True, False):
        nodes = [node for node in eligible if (node not in seen) == fresh]
        allowance = min(budget, max(2 * len(nodes), FEW_QUERIES))
        for lesson in _lessons(scene.corpus, hierarchy, nodes, mode, allowance, rng):
            budget -= len(lesson.sheet)
            yield Source(scene.corpus, terms, lesson, fresh)
    if not enough:
        example = Ontology.load(str(files("ontograft.example") / "food.obo"))
        queries, borrowed = number_terms(example.terms.values())
        undefined = 2 * sum(bool(term.definition) for term in terms) < len(terms)
        known = [replace(term, definition="") for term in queries] if undefined else queries
        corpus = Corpus(Profile(known, models))
        nodes, budget = borrowed.terms, BORROWED_QUERIES
        if 4 * len(linked) < len(hierarchy.terms):
            for sheet in sheets(borrowed, nodes, False, budget, rng):
                flat = flattened(_lesson(borrowed, sheet, mode, {}), rng)
                yield Source(corpus, queries, flat)
            budget //= 4  # Some lessons keep their edges, since the slots are learnt from those.
        for lesson in _lessons(corpus, borrowed, nodes, mode, budget, rng):
            yield Source(corpus, queries, lesson)


def _lessons(
    corpus: Corpus,
    hierarchy: Hierarchy,
    nodes: list[int],
    mode: Mode,
    budget: int,
    rng: np.random.Generator,
) -> list[Lesson]:
    hidden = sheets(hierarchy, nodes, mode.together, budget, rng, corpus.profile.vectors["full"])
    by_genus = mode.together and mode.definitions and nodes
    genus = opening_ancestors(corpus.profile, hierarchy) if by_genus else {}
    return [_lesson(hierarchy, sheet, mode, genus) for sheet in hidden]


def _lesson(hierarchy: Hierarchy, sheet: list[int], mode: Mode, genus: dict[int, int]) -> Lesson:
    if mode.together:
        return release_lesson(hierarchy, sheet, genus)
    return independent_lesson(hierarchy, sheet)


def gather(sources: list[Source], models: Models, mode: Mode) -> tuple[Examples, np.ndarray]:
    """The examples of all lessons, and where each lesson's rows start and end."""

    def prepared() -> Iterator[tuple[Source, Profile]]:
        for source in sources:
            terms = (source.terms[node] for node in source.lesson.sheet)
            sheet = [Term("", t.label, t.definition if mode.definitions else "") for t in terms]
            yield source, Profile(sheet, models)

    def study(item: tuple[Source, Profile]) -> list[Examples]:
        source, sheet = item
        comparison = Comparison(Scene(source.corpus, source.lesson.visible), sheet, mode.together)
        return [_examples(Block(comparison, rows), source.lesson) for rows in comparison.blocks()]

    bounds = np.cumsum([0, *(len(source.lesson.sheet) for source in sources)])
    parts: list[Examples] = []
    features, done = np.zeros(0, np.float32), 0
    with progress("Learning the ontology", bounds[-1]) as advance:
        for blocks in in_threads(study, prepared()):
            # The features are most of the memory, so they go straight to their final place.
            for block in blocks:
                if not done:
                    features = np.empty((bounds[-1], *block.features.shape[1:]), np.float16)
                features[done : done + len(block.targets)] = block.features
                done += len(block.targets)
                parts.append(block._replace(features=np.zeros(0)))
                advance(len(block.targets))
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    return examples._replace(features=features), bounds


def _examples(block: Block, lesson: Lesson) -> Examples:
    count = len(block.rows)
    gold = [lesson.gold[row] for row in block.rows]
    true = [sorted({parent for parent, _ in positions}) for positions in gold]
    nodes, columns = block.shortlist(SHORTLIST)
    targets = np.array([n in true[c] for n, c in zip(nodes.tolist(), columns, strict=True)], "f")

    def lists(values: np.ndarray, fill: float = 0) -> np.ndarray:
        values = values.reshape(count, len(nodes) // count, *values.shape[1:])
        return _pad(values, 1, SHORTLIST, fill)

    # The slots are learnt under the true parents alone, whether or not they were shortlisted.
    parents = np.concatenate(true)
    owners = np.repeat(np.arange(count), [len(some) for some in true])
    inner = np.diff(block.comparison.down.indptr)[parents] > 0
    parents, owners = parents[inner], owners[inner]
    insertions = block.insertions(parents, owners)
    inserted = zip(
        parents[insertions.parent], insertions.child, owners[insertions.parent], strict=True
    )
    mates = nearest_mates(block)
    return Examples(
        lists(block.parent_features(nodes, columns)),
        lists(targets, PADDING),
        lists(nodes),
        lists(block.extra_features(nodes, columns)),
        _pad(mates.rows, 2, MAX_MATES, 0),
        _pad(mates.similarity, 2, MAX_MATES, 0),
        nearest_similarity(block),
        np.bincount(insertions.parent, minlength=len(parents)),
        np.array([(p, NONE) in gold[c] for p, c in zip(parents, owners, strict=True)], "f"),
        block.child_features(parents, owners, insertions).astype(np.float16),
        np.array([(parent, child) in gold[c] for parent, child, c in inserted], "f"),
    )


def _pad(values: np.ndarray, axis: int, length: int, fill: float) -> np.ndarray:
    widths = [(0, length - size if n == axis else 0) for n, size in enumerate(values.shape)]
    return np.pad(values, widths, constant_values=fill)
