"""`triplets`: the pipeline from ontologies to a set of triplets, and the report on it.

The facts are split first, and subgraphs are sampled within each split, so that no sentence about a
held-out entity reaches train. One seeded generator drives every random choice.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from ontograft.audit.triplets.filters import ShortcutBalancer, TripletFilter
from ontograft.audit.triplets.knowledge_base import KnowledgeBase
from ontograft.audit.triplets.llm_generation import prompted_triplets
from ontograft.audit.triplets.perturbations import Perturber
from ontograft.audit.triplets.records import (
    SCORES,
    SENTENCES,
    SPLITS,
    LogicTriplet,
    SourceOntology,
    TripletSet,
    folder_files,
)
from ontograft.audit.triplets.splits import SplitPart, split_facts
from ontograft.audit.triplets.subgraphs import SAMPLERS, sample_subgraphs
from ontograft.audit.triplets.templates import SampledSubgraph, TemplateGenerator
from ontograft.errors import InputError, OptionError, OutputError
from ontograft.llm import LanguageModel
from ontograft.ontology import Ontology
from ontograft.ontology.ids import is_address
from ontograft.runtime.cache import TRIPLETS
from ontograft.runtime.config import require_choice
from ontograft.runtime.defaults import TRIPLETS_PER_FACT
from ontograft.runtime.files import FilePath, check_output_paths
from ontograft.runtime.runner import BatchTask, WorkerPool, run_tasks

logger = logging.getLogger(__name__)


STYLES = ("balanced", "ava")


@dataclass(frozen=True)
class _Settings:
    """The arguments of `make_triplets` that decide which triplets are made."""

    style: str
    samplers: Sequence[str]
    subgraphs: int | None
    per_fact: int
    only_test: bool
    seed: int


@dataclass(frozen=True)
class _DropCounts:
    """What was left out, by cause."""

    facts: Counter[str] = field(default_factory=Counter)
    triplets: Counter[str] = field(default_factory=Counter)


def make_triplets(
    ontologies: Ontology | FilePath | Iterable[Ontology | FilePath],
    output: FilePath | None = None,
    *,
    style: str = "balanced",
    samplers: Sequence[str] = (),
    subgraphs: int | None = None,
    per_fact: int = TRIPLETS_PER_FACT,
    llm: LanguageModel | None = None,
    only_test: bool = False,
    seed: int = 0,
    merge: Sequence[FilePath] = (),
    language: str | None = None,
    encoding: str | None = None,
    taxonomy_columns: Mapping[str, str | Sequence[str]] | None = None,
    refresh: bool = False,
    cluster: WorkerPool | None = None,
) -> TripletSet:
    """Turn ontologies into triplets that test whether an encoder understands their logic.

    Args:
        ontologies: One or several, as files or loaded. One with no usable fact is left out.
        output: A folder to write the splits and the report to. Without it nothing is written.
        style: "balanced", in which overlap and length tell nothing; or "ava", whose negatives keep
            the anchor's words.
        samplers: Any of "bfs", "community" and "module"; by default all.
        subgraphs: The most subgraphs to use, drawn from every split.
        per_fact: The most triplets for one fact. Test never has more than 3.
        llm: A model to word the sentences, in place of the templates.
        only_test: Put every fact in the test split.
        seed: Fixes every random choice.
        merge: Files to merge into each ontology that is read, such as one that labels its imports.
        language: The language of the labels to read. Any but English ones are quoted.
        encoding: The encoding of the files, where it is not UTF-8.
        taxonomy_columns: The columns of a taxonomy table, as for `Ontology.load`.
        refresh: Download again the ontologies that are named by address.
        cluster: Workers that share the requests to `llm`. Templates run on just one of them, since
            each triplet is balanced against those before it.

    Returns:
        The `train`, `validation` and `test` triplets, and a `report` of what was dropped and why.

    Raises:
        InputError: A file is missing, or no triplet can be made from the ontologies.
        OptionError: The style or a sampler is unknown.
        OutputError: `output` is a file, or would replace an input.
        ServiceError: The server of `llm` cannot be used.

    >>> from ontograft import example
    >>> triplet = make_triplets(example.ONTOLOGY).test[0]
    >>> triplet.source, triplet.negative_status in ("contradicted", "not entailed")
    ('food', True)
    """
    given = [ontologies] if isinstance(ontologies, Ontology | str | PathLike) else list(ontologies)
    settings = _Settings(
        style=style.lower(),
        samplers=[name.lower() for name in samplers] or list(SAMPLERS),
        subgraphs=subgraphs,
        per_fact=per_fact,
        only_test=only_test,
        seed=seed,
    )
    require_choice("style", settings.style, STYLES)
    for name in settings.samplers:
        require_choice("sampler", name, SAMPLERS)
    _check_files([*(one for one in given if not isinstance(one, Ontology)), *merge], output)
    load = partial(
        Ontology.load,
        language=language,
        encoding=encoding,
        taxonomy_columns=taxonomy_columns,
        refresh=refresh,
    )
    usable, unusable = _load_ontologies(given, lambda source: load(source, *merge))
    generate = partial(_generate, usable, settings)
    if llm:
        work = Path(output) / "work" if output else TRIPLETS.folder()
        result, dropped = generate(llm, work, cluster)
    else:
        [outcome] = run_tasks(lambda _: generate(), [BatchTask("the triplets")], cluster)
        result, dropped = outcome.result
    result.report["unusable"] = unusable
    _check_result(result, dropped, settings.only_test)
    if output:
        result.write(output)
    return result


def _check_files(inputs: Sequence[FilePath], output: FilePath | None) -> None:
    for path in inputs:
        if not is_address(path) and not Path(path).exists():
            raise InputError(path, "No such file or directory")
    if output and Path(output).is_dir():
        check_output_paths(folder_files(output), inputs)
    elif output and Path(output).exists():
        raise OutputError(f"{output} is a file; the output must be a folder")
    else:
        check_output_paths([output], inputs)


def _load_ontologies(
    given: Sequence[Ontology | FilePath],
    load: Callable[[FilePath], Ontology],
) -> tuple[list[KnowledgeBase], list[str]]:
    """The ontologies that have a usable fact, by name, and a message for each of the others."""
    if not given:
        raise OptionError("no ontology was given")
    usable, errors = [], []
    name_counts: Counter[str] = Counter()
    distinct = {one if isinstance(one, Ontology) else Path(one).resolve(): one for one in given}
    for one in distinct.values():
        path = next(iter(one.sources), "ontology") if isinstance(one, Ontology) else one
        name = Path(re.sub(r"\A(?i:obo:)|\.gz\Z|\?.*", "", str(path))).stem
        name_counts[name] += 1
        if name_counts[name] > 1:
            name = f"{name} ({name_counts[name]})"
        try:
            if not isinstance(one, Ontology):
                one = load(one)
        except InputError as error:
            errors.append(error)
            continue
        knowledge = KnowledgeBase(name, one)
        if knowledge.facts:
            usable.append(knowledge)
        else:
            causes = _format_causes(knowledge.dropped) or "it states no axiom"
            errors.append(InputError(path, f"no usable fact: {causes}"))
    if not usable:
        first, *others = errors
        raise InputError(first.source, "; ".join([first.cause, *map(str, others)]), first.place)
    for skipped in errors:
        logger.warning("Left out %s", skipped)
    return sorted(usable, key=lambda knowledge: knowledge.name), list(map(str, errors))


def _generate(
    ontologies: Sequence[KnowledgeBase],
    settings: _Settings,
    llm: LanguageModel | None = None,
    work: Path = Path(),
    cluster: WorkerPool | None = None,
) -> tuple[TripletSet, _DropCounts]:
    """Split the facts, sample their subgraphs, and word the triplets."""
    random = Random(settings.seed)
    dropped = _DropCounts()
    if settings.only_test:
        parts = [SplitPart(knowledge, "test", knowledge.facts) for knowledge in ontologies]
    else:
        parts = split_facts(ontologies, random, dropped.facts)
    samples = _sample_by_split(parts, settings, random)

    triplet_filter = TripletFilter(settings.per_fact, dropped.triplets)
    balanced = settings.style == "balanced"
    if llm:
        triplets = prompted_triplets(
            samples,
            llm,
            work=work,
            balanced=balanced,
            triplet_filter=triplet_filter,
            seed=settings.seed,
            cluster=cluster,
        )
    else:
        triplets = {}
        for split in SPLITS:
            balancer = ShortcutBalancer() if balanced else None
            generator = TemplateGenerator(split, balancer, triplet_filter, random)
            triplets[split] = generator.generate(samples[split])

    _count_unused_facts(triplets, samples, parts, dropped.facts)
    report = {
        "style": settings.style,
        "generator": llm.model if llm else "templates",
        "seed": settings.seed,
        "splits": {split: _split_report(triplets[split], samples[split]) for split in SPLITS},
        **_ontology_report(parts, dropped),
    }
    sources = []
    for knowledge in ontologies:
        splits = [part.split for part in parts if part.knowledge is knowledge]
        sources.append(SourceOntology.from_ontology(knowledge.name, knowledge.ontology, splits))
    result = TripletSet(
        triplets["train"], triplets["validation"], triplets["test"], sources, report
    )
    return result, dropped


def _sample_by_split(
    parts: Sequence[SplitPart], settings: _Settings, random: Random
) -> dict[str, list[SampledSubgraph]]:
    """Each split's subgraphs, shuffled. Under a limit, each split keeps its share of them."""
    samples = []
    for part in parts:
        perturber = Perturber(part, random)
        for subgraph in sample_subgraphs(part.facts, settings.samplers, settings.seed):
            samples.append(SampledSubgraph(perturber, subgraph))
    random.shuffle(samples)
    by_split = {split: [s for s in samples if s.perturber.part.split == split] for split in SPLITS}
    # In order of how far through its split each is, so each split has one before any has two.
    interleaved = sorted(
        (n / len(own), split) for split, own in by_split.items() for n in range(len(own))
    )
    kept = Counter(split for _, split in interleaved[: settings.subgraphs])
    return {split: own[: kept[split]] for split, own in by_split.items()}


def _check_result(result: TripletSet, dropped: _DropCounts, only_test: bool) -> None:
    """Refuse a result with no triplet, and warn of each ontology and split that has none."""
    used = {triplet.source for triplets in result.splits.values() for triplet in triplets}
    unused = ", ".join(source.name for source in result.sources if source.name not in used)
    if not used:
        causes = _format_causes(dropped.triplets or dropped.facts)
        raise InputError(unused, f"no triplet could be made: {causes}")
    if unused:
        logger.warning("No triplet came from %s", unused)
    empty = [name for name, triplets in result.splits.items() if not triplets]
    if empty and not only_test:
        logger.warning("There is no triplet in %s; the report says why", " or ".join(empty))


def _count_unused_facts(
    triplets: Mapping[str, Sequence[LogicTriplet]],
    samples: Mapping[str, Sequence[SampledSubgraph]],
    parts: Sequence[SplitPart],
    dropped: Counter[str],
) -> None:
    """Add to `dropped` every other fact that got no triplet, so that all are accounted for."""
    sampled = {
        (perturber, fact)
        for perturber, subgraph in chain.from_iterable(samples.values())
        for fact in subgraph.facts
    }
    dropped["it is in no subgraph"] += sum(len(part.facts) for part in parts) - len(sampled)
    used = sum(map(_count_facts, triplets.values()))
    dropped["no triplet for it was made or kept"] += len(sampled) - used
    for knowledge in dict.fromkeys(part.knowledge for part in parts):
        dropped.update(knowledge.dropped)


def _count_facts(triplets: Sequence[LogicTriplet]) -> int:
    return len({(triplet.source, triplet.fact) for triplet in triplets})


def _split_report(
    triplets: Sequence[LogicTriplet], samples: Sequence[SampledSubgraph]
) -> dict[str, Any]:
    """One split's counts, and the distributions of its sentences' lengths and similarities."""

    def column(name: str) -> list[Any]:
        return [getattr(triplet, name) for triplet in triplets]

    samplers = Counter(sample.subgraph.id.partition("_")[0] for sample in samples)
    groups = ("source", "fact_kind", "perturbation", "negative_status")
    lengths = {name: [len(text.split()) for text in column(name)] for name in SENTENCES}
    similarity = {}
    for name in SCORES:
        histogram, _ = np.histogram(column(name), bins=10, range=(0, 100))
        similarity[name] = _summary(column(name)) | {"by_tens": histogram.tolist()}
    return {
        "triplets": len(triplets),
        "hard_negatives": sum(column("hard_negative")),
        "facts": _count_facts(triplets),
        "subgraphs": _commonest_first(samplers),
        **{name: _commonest_first(Counter(column(name))) for name in groups},
        "words": {name: _summary(values) for name, values in lengths.items()},
        "similarity": similarity,
    }


def _ontology_report(parts: Sequence[SplitPart], dropped: _DropCounts) -> dict[str, Any]:
    """What each ontology gave, and what was left out."""
    ontologies = dict.fromkeys(part.knowledge for part in parts)
    in_train = {label for p in parts if p.split == "train" for label in p.knowledge.labels}
    skipped = sum((Counter(knowledge.skipped) for knowledge in ontologies), Counter[str]())
    return {
        "ontologies": {
            knowledge.name: {
                "facts": len(knowledge.facts),
                "labels_in_training_ontologies": len(knowledge.labels & in_train),
                "skipped_entities": knowledge.skipped,
            }
            for knowledge in ontologies
        },
        "dropped": {
            "entities": _commonest_first(skipped),
            "facts": _commonest_first(dropped.facts),
            "triplets": _commonest_first(dropped.triplets),
        },
    }


def _commonest_first(counts: Counter[str]) -> dict[str, int]:
    return {name: count for name, count in counts.most_common() if count > 0}


def _format_causes(counts: Counter[str]) -> str:
    return "; ".join(f"{cause} ({count})" for cause, count in _commonest_first(counts).items())


def _summary(values: Sequence[float]) -> dict[str, Any]:
    """The mean and the five-number summary."""
    if not values:
        return {}
    figures = [np.mean(values), *np.percentile(values, [0, 25, 50, 75, 100])]
    names = ("mean", "min", "q1", "median", "q3", "max")
    return {name: round(float(figure), 2) for name, figure in zip(names, figures, strict=True)}
