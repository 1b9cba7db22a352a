"""Loading what `audit` and `train triplets` are given.

Their data is triplets, or ontologies to make them from. An audit's models are local encoders, any
object that encodes, or NAME@URL for a server with OpenAI's embeddings API.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ontograft.audit.scoring import sample_facts
from ontograft.audit.triplets import SPLITS, TripletSet, make_triplets, read_records, read_triplets
from ontograft.encoding import DEFAULT_MODEL, Encoder, TextEncoder
from ontograft.errors import OptionError, option
from ontograft.llm import KEY_VARIABLE, EmbeddingModel
from ontograft.ontology import Ontology
from ontograft.ontology.ids import is_address
from ontograft.runtime.files import FilePath, extension, read_bytes

Data = TripletSet | Ontology | FilePath | Iterable[Ontology | FilePath]
Model = FilePath | TextEncoder
Models = Model | Iterable[Model] | Mapping[str, Model]

MOST_FROM_ONTOLOGIES = 5000
_SNIFFED_BYTES = 1 << 16
_RECORDS = re.compile(rb'[^\w\[]*\[\s*(\]|\{.*?"(anchor|positive|negative)"\s*:)', re.DOTALL)


def load_triplets(
    data: Data, *, seed: int = 0, to_train: bool = False, sample: int | None = None, **reading: Any
) -> TripletSet:
    """The triplets in a folder or in JSON files, or new ones from ontologies.

    For an audit, a lone file and all the facts of an ontology are the test split; of the latter,
    `sample` triplets are kept. To train, a lone file is the train split. `reading` holds the
    options of `make_triplets` for reading ontologies.
    """
    if isinstance(data, TripletSet):
        return data
    given = [data] if isinstance(data, Ontology | str | PathLike) else list(data)
    paths = [Path(one) for one in given if not isinstance(one, Ontology) and _holds_triplets(one)]
    if not paths:
        made = make_triplets(given, only_test=not to_train, seed=seed, **reading)
        return replace(made, test=sample_facts(made.test, sample or MOST_FROM_ONTOLOGIES, seed))
    if len(given) == 1 and paths[0].is_dir():
        return read_triplets(paths[0])
    if len(given) == 1:
        records = read_records(paths[0])
        return TripletSet(train=records) if to_train else TripletSet(test=records)
    files = {path.name.lower().partition(".")[0]: path for path in paths if not path.is_dir()}
    if len(files.keys() & set(SPLITS)) < len(given):
        raise OptionError(
            "give one folder or file of triplets, files named train.json, validation.json and "
            "test.json, or only ontologies; "
            f"a model goes after {option('model')}"
        )
    train, validation, test = (read_records(files[s]) if s in files else [] for s in SPLITS)
    return TripletSet(train, validation, test)


def input_files(data: Sequence[FilePath]) -> list[Path]:
    """The files that may be read, which no output may replace."""
    paths = [Path(one) for one in data if not is_address(one)]
    names = [f"{name}.json{end}" for name in (*SPLITS, "report") for end in ("", ".gz")]
    inside = (path / name for path in paths if path.is_dir() for name in names)
    return [*(path for path in paths if not path.is_dir()), *inside]


def _holds_triplets(path: FilePath) -> bool:
    """Ontologies can be JSON too, so a file is told by how it starts."""
    if is_address(path):
        return False
    if Path(path).is_dir() or extension(path) != "json":
        return Path(path).is_dir()
    start = read_bytes(path)[:_SNIFFED_BYTES].replace(b"\0", b"")  # Without the zeros of UTF-16.
    return _RECORDS.match(start) is not None


class _ServerModel(NamedTuple):
    name: str
    url: str

    @property
    def host(self) -> str:
        """All of the address that is ever shown, since the rest may hold a key."""
        address = self.url.partition("://")[2].partition("?")[0]
        return re.split("[/#]", address.rpartition("@")[2])[0]


def name_models(models: Models) -> dict[str, Model]:
    """Each model once, by the name that reports give it. With none, the default encoder."""
    named: dict[str, Model] = {}
    if isinstance(models, Mapping):
        named |= models
    else:
        several = (
            models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        )
        for model in dict.fromkeys(several):
            name = _name(model)
            named[f"{name} ({len(named) + 1})" if name in named else name] = model
    hosts = {server.host for server in map(_parse_server, named.values()) if server}
    if len(hosts) > 1 and os.environ.get(KEY_VARIABLE):
        raise OptionError(f"{KEY_VARIABLE} would go to several servers; audit one at a time")
    return named or {DEFAULT_MODEL: DEFAULT_MODEL}


def load_model(model: Model, encoder_options: Mapping[str, Any]) -> TextEncoder:
    """The options apply only to an id or a folder."""
    if server := _parse_server(model):
        if not server.name:
            raise OptionError("name the server's model too, as in NAME@URL")
        return EmbeddingModel(server.url, server.name)
    return Encoder(model, **encoder_options) if isinstance(model, str | os.PathLike) else model


def _name(model: Model) -> str:
    if server := _parse_server(model):
        return f"{server.name}@{server.host}"
    if isinstance(model, Encoder):  # From the hub, its folder is models--OWNER--NAME/snapshots/*.
        found = re.search(r"(?<![^/])models--([^/]+)/snapshots/", model.folder.as_posix())
        return found[1].replace("--", "/") if found else model.folder.name
    return str(model) if isinstance(model, str | os.PathLike) else type(model).__name__


def _parse_server(model: Model) -> _ServerModel | None:
    """The parts of NAME@URL."""
    if not isinstance(model, str) or "://" not in model:
        return None
    start = model.rfind("@", 0, model.index("://")) + 1
    return _ServerModel(model[:start].removesuffix("@"), model[start:])
