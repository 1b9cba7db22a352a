"""The audit: encoders and shortcuts on the same triplets, and the encoders on the real jobs."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from ontograft.audit.inputs import Data, load_triplets
from ontograft.audit.results import Audit
from ontograft.audit.scoring import Scores, cosines, fact_of, sample_facts
from ontograft.audit.seen import trained_sources
from ontograft.audit.shortcuts import shortcut_scores
from ontograft.audit.transfer import TransferSet, read_transfer
from ontograft.audit.triplets import SPLITS, Triplet, TripletSet
from ontograft.encoding import DEFAULT_MODEL, Encoder
from ontograft.errors import OntograftError
from ontograft.files import FilePath
from ontograft.llm import KEY_VARIABLE, EmbeddingModel
from ontograft.training import Encodes

logger = logging.getLogger(__name__)
Model = FilePath | Encodes
_MOST_FOR_A_THRESHOLD = 1000


def audit_encoders(
    data: Data,
    models: Model | Iterable[Model] | Mapping[str, Model] = (),
    *,
    split: str = "test",
    sample: int | None = None,
    transfer: FilePath | Mapping[str, TransferSet] | None = None,
    seed: int = 0,
    **encoder_options: Any,
) -> Audit:
    """Score encoders beside the shortcuts. One that fails is named in `failures`; the rest go on.

    Args:
        data: A folder or file of triplets, or ontologies to make them from.
        models: Ids on Hugging Face, folders, NAME@URL for a server, or objects that encode;
            as a mapping, by the names to show. With none, the default encoder.
        sample: Score only this many triplets.
        transfer: A TOML file that names sets for the other jobs.
        encoder_options: Passed to `Encoder`, such as `pooling` and `prompt`.
    """
    named = _named(models)
    sets = read_transfer(transfer) if isinstance(transfer, str | os.PathLike) else transfer or {}
    triplets = load_triplets(data, seed=seed, sample=sample)
    scored, tuning, train = _choose(triplets, split, sample, seed)
    both = shortcut_scores([*scored, *tuning], train, seed)
    shortcuts = [
        Scores(name, scored, own[: len(scored)], own[len(scored) :], is_shortcut=True, seed=seed)
        for name, own in both.items()
    ]
    audit = Audit(split, scored, shortcuts)

    def note_failure(what: str, error: Exception) -> None:
        audit.failures.append(f"{what}: {' '.join(str(error).splitlines())}")
        logger.warning("Not scored: %s", audit.failures[-1])

    usable = {}
    for name, own in sets.items():
        try:
            usable[name] = own.read()
            audit.headline.extend(f"{name}.{figure}" for figure in own.headline)
        except OntograftError as error:
            note_failure(name, error)
    for name, model in named.items():
        try:
            encoder = _load(model, encoder_options)
            found = cosines(encoder, scored), cosines(encoder, tuning)
        except Exception as error:  # A stranger's model can fail in any library, in any way.
            note_failure(name, error)
            continue
        audit.encoders.append(scores := Scores(name, scored, *found, seed=seed))
        logger.info("%s: triplet accuracy %.3f", name, scores.right.mean())
        audited = [source for source in triplets.sources if split in source.splits]
        if isinstance(encoder, Encoder) and (seen := trained_sources(encoder.folder, audited)):
            audit.notes.append(f"{name} was trained on facts of {', '.join(seen)}.")
            logger.warning("%s", audit.notes[-1])
        for title, trial in usable.items():
            try:
                figures = trial.score(encoder, seed)
                scores.transfer.update({f"{title}.{key}": v for key, v in figures.items()})
            except OntograftError as error:
                note_failure(f"{name} on {title}", error)
    return audit


def evaluate_triplets(
    data: Data,
    model: Model | None = None,
    *,
    split: str = "test",
    sample: int | None = None,
    transfer: FilePath | Mapping[str, TransferSet] | None = None,
    seed: int = 0,
) -> Scores:
    """The audit of one encoder, in which any failure is an error."""
    audit = audit_encoders(
        data, model or DEFAULT_MODEL, split=split, sample=sample, transfer=transfer, seed=seed
    )
    if audit.failures:
        raise OntograftError("; ".join(audit.failures))
    return audit.encoders[0]


def _choose(
    triplets: TripletSet, split: str, sample: int | None, seed: int
) -> tuple[list[Triplet], list[Triplet], Sequence[Triplet]]:
    """The triplets to score, those for the threshold, and those that a shortcut may learn from."""
    if split not in SPLITS:
        raise OntograftError(f"no split {split!r}; choose {', '.join(SPLITS)}")
    if sample is not None and sample < 1:
        raise OntograftError(f"the sample must be at least 1, not {sample}")
    if not (scored := sample_facts(triplets.splits[split], sample, seed)):
        others = " or ".join(name for name, own in triplets.splits.items() if own)
        advice = f"; try --split {others}" if others else ""
        raise OntograftError(f"there are no triplets in the {split} split{advice}")
    facts = set(map(fact_of, scored))
    train, validation = (
        [t for t in own if fact_of(t) not in facts] if name != split else []
        for name, own in (("train", triplets.train), ("validation", triplets.validation))
    )
    count = min(len(scored), _MOST_FOR_A_THRESHOLD)
    tuning = sample_facts(validation or train, count, seed)
    facts = set(map(fact_of, tuning))
    return scored, tuning, sample_facts([t for t in train if fact_of(t) not in facts], None, seed)


def _named(models: Model | Iterable[Model] | Mapping[str, Model]) -> dict[str, Model]:
    if isinstance(models, Mapping):
        named = dict(models)
    else:
        several = isinstance(models, Iterable) and not isinstance(models, str)
        given: list[Any] = [*models] if several else [models]  # type: ignore[misc]
        named = {}
        for model in dict.fromkeys(given):
            name = _name(model)
            named[f"{name} ({len(named) + 1})" if name in named else name] = model
    servers = {urlsplit(url).netloc for _, url in filter(None, map(_served, named.values()))}
    if len(servers) > 1 and os.environ.get(KEY_VARIABLE):
        raise OntograftError(f"{KEY_VARIABLE} would go to several servers; audit one at a time")
    return named or {DEFAULT_MODEL: DEFAULT_MODEL}


def _name(model: Model) -> str:
    """What the reports call a model. Most of an address is left out, as it may hold a key."""
    if served := _served(model):
        return f"{served[0]}@{urlsplit(served[1]).netloc.rpartition('@')[2]}"
    if isinstance(model, Encoder):
        repository = model.folder.parents[1].name if model.folder.parent.name == "snapshots" else ""
        return repository.removeprefix("models--").replace("--", "/") or model.folder.name
    return str(model) if isinstance(model, str | os.PathLike) else type(model).__name__


def _served(model: Model) -> tuple[str, str] | None:
    """The name and address in NAME@URL."""
    if not isinstance(model, str) or "://" not in model:
        return None
    start = model.rfind("@", 0, model.index("://")) + 1
    return model[:start].removesuffix("@"), model[start:]


def _load(model: Model, options: Mapping[str, Any]) -> Encodes:
    if served := _served(model):
        name, url = served
        if not name:
            raise OntograftError("name the server's model too, as in NAME@URL")
        return EmbeddingModel(url, name)
    return Encoder(model, **options) if isinstance(model, str | os.PathLike) else model
