"""What is timed, on how much, and in which ways."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import calls, clients, page, peers, scores, sparql_cache
from benchmarks.inputs import Inputs
from benchmarks.measure import Call, Command, Measurement, Served

SIZES = {"small": 0.1, "usual": 1, "large": 10}
INTERFACES = ("command", "python", "http", "peer")
TERMS = 300


@dataclass(frozen=True)
class Feature:
    """Sizes are the usual ones.

    Attributes:
        runs: By a name that starts with the interface.
        terms: In the ontology.
        items: How many of `unit` it works through.
        each: Whether the items are timed one by one, so that only the ontology grows.
        after: Each run starts with the cache that this leaves, and otherwise with an empty one.
        score: Makes a note of a run's answers.
        peer_size: The size at which the peers run, unless only one size is asked for.
        slow: Whether it runs only when it is named.
    """

    runs: Mapping[str, Callable[[Inputs, Path], Measurement]]
    terms: int = 0
    items: int = 0
    unit: str = ""
    each: bool = False
    after: Command | None = None
    score: Callable[[Inputs, Any], str] | None = None
    peer_size: str = "large"
    slow: bool = False


def _both(template: str, call: Callable, **given: object) -> dict:
    return {"command": Command(template), "python": Call(call, **given)}


def _api(client: Callable, ontology: str = "ontology", **given: object) -> dict:
    return {"http": Served(Command(f"serve {{{ontology}}} --reconcile"), Call(client, **given))}


def _embed(name: str, items: int) -> Feature:
    path = f"{{{name}}}"
    runs = _both(f"embed {path} -o out.npy", calls.embed, path=path) | {
        "peer fastembed": Call(peers.fastembed, path=path, needs="fastembed"),
        "peer sentence-transformers": Call(
            peers.sentence_transformers, path=path, needs="sentence_transformers"
        ),
    }
    return Feature(runs, items=items, unit=name, score=partial(scores.cosines, name))


def _embed_fp32(name: str) -> Feature:
    usual = FEATURES[f"embed-{name}"]
    run = Call(calls.embed, path=f"{{{name}}}", precision="fp32")
    return Feature({"python": run}, items=usual.items, unit=name, score=usual.score, slow=True)


def _one_epoch(job: str, data: str, **sizes: Any) -> Feature:
    template = f"train {job} {{{data}}} -o model --epochs 1"
    given = {"job": job, "data": f"{{{data}}}", "is_ontology": data == "ontology"}
    return Feature(_both(template, calls.train_job, **given), slow=True, **sizes)


_PLACED = Command("place {ontology} {first_input} -o out.tsv")
_LINKED = Command("link {lexicon} {first_input} -o out.tsv")
_INDEXED = Command("link {ontology} {first_input} -o out.tsv")
_TRAINER = "sentence_transformers accelerate datasets"

FEATURES = {
    "help": Feature({"command": Command("--help")}),
    "inspect": Feature(_both("inspect {ontology} --json", calls.inspect), 3000),
    "place-first": Feature({"command": _PLACED}, TERMS),
    "place": Feature(
        _both("place {ontology} {sheet} -o out.tsv", calls.place)
        | _api(clients.batch, job="place", path="{sheet}"),
        TERMS, 30, "new terms", after=_PLACED,
    ),
    "place-one": Feature(
        _both("place {ontology} {one_term} -o out.tsv", calls.place_one)
        | _api(clients.one_by_one, job="place", path="{sheet}"),
        TERMS, 40, each=True, after=_PLACED,
    ),
    "check": Feature(_both("check {ontology} -o out.tsv", calls.check), 150),
    "discover": Feature(_both("discover {glossary} -o out.tsv", calls.discover), 100),
    "export": Feature(
        _both("export {ontology} {accepted} -o out.kgcl --merged out.obo", calls.export),
        2000, 200, "rows",
    ),
    "embed-labels": _embed("labels", 300),
    "embed-definitions": _embed("definitions", 60),
    "link-first": Feature({"command": _LINKED}, TERMS, 200, each=True),
    "link": Feature(
        _both("link {lexicon} {phrases} -o out.tsv", calls.link)
        | _api(clients.batch, "lexicon", job="link", path="{phrases}")
        | {"peer text2term": Call(peers.text2term, needs="text2term")},
        TERMS, 200, "phrases", after=_LINKED, score=scores.accuracy,
    ),
    "link-one": Feature(
        {"python": Call(calls.link_one)}
        | _api(clients.one_by_one, "lexicon", job="link", path="{phrases}"),
        TERMS, 40, each=True, after=_LINKED,
    ),
    "search": Feature(_api(clients.search, "lexicon"), 2000, 40, each=True),
    "reconcile": Feature(_api(clients.reconcile, "lexicon"), TERMS, 50, "phrases", after=_LINKED),
    "annotate": Feature(
        _both("annotate {ontology} {sentences} -o out.tsv", calls.annotate)
        | _api(clients.batch, job="annotate", path="{sentences}"),
        TERMS, 50, "sentences", after=_INDEXED, score=scores.mentions,
    ),
    "annotate-fast": Feature(
        _both("annotate {ontology} {sentences} -o out.tsv --fast", calls.annotate, fast=True)
        | {"peer Gilda": Call(peers.gilda, needs="gilda")},
        1000, 300, "sentences", score=scores.mentions,
    ),
    "align": Feature(
        _both("align {source} {target} -o out.sssom.tsv", calls.align), TERMS, score=scores.mappings
    ),
    "triplets": Feature(_both("triplets {ontology} -o out", calls.triplets), TERMS),
    "audit": Feature(
        _both("audit {triplets} --split train --sample {items} -o out.html", calls.audit),
        100, 40, "triplets",
    ),
    "dataset-fetch": Feature(
        _both("dataset fetch {articles} -o out.tsv", calls.fetch), items=200, unit="articles"
    ),
    "dataset-propose": Feature(
        _both("dataset propose {ontology} {sentences} -o out.tsv", calls.propose),
        TERMS, 20, "sentences", after=_INDEXED,
    ),
    "dataset-synthesize": Feature(
        _both("dataset synthesize {ontology} -o out.jsonl", calls.synthesize), 1000
    ),
    "dataset-build": Feature(
        _both("dataset build {ontology} {marked_sentences} -o out", calls.build),
        1000, 500, "sentences",
    ),
    "sparql-label": Feature(
        _both("sparql label {queries} --graph {graph} -o out", calls.sparql_label),
        items=200, unit="queries",
    ),
    "sparql-pairing": Feature(
        {"python": Call(calls.sparql_pairing)}, items=1000, unit="answer sets"
    ),
    "sparql-pairing-hard": Feature(
        {f"python, {c}": Call(calls.sparql_pairing, case=c) for c in ("common", "pool", "cluster")},
        items=1000, unit="answer sets", slow=True,
    ),
    "sparql-similar": Feature(
        _both("sparql similar {queries} -o out.tsv", calls.sparql_similar),
        items=100, unit="queries",
    ),
    "sparql-serve": Feature(
        {"http": Served(Command("sparql serve --graph {graph}"), Call(clients.sparql))},
        items=100, unit="queries",
    ),
    "sparql-hits": Feature({"http": sparql_cache.before_stub}, items=500, unit="requests"),
    "review": Feature(_api(clients.review), 1000, 100, "items"),
    "review-page": Feature(
        {
            f"http, {kind}": _api(page.next_item, path=f"{{{kind}}}")["http"]
            for kind in ("placements", "links")
        },
        1000, 1000, "items", slow=True,
    ),
    "train": Feature(
        {
            "python": Call(calls.train, needs="torch"),
            "peer SentenceTransformerTrainer": Call(peers.trainer, needs=_TRAINER),
        },
        items=64, unit="pairs", peer_size="usual",
    ),
    "train-like-peer": Feature(
        {"python": Call(calls.train, like_peer=True, needs="torch")},
        items=64, unit="pairs", slow=True,
    ),
    # Without bf16 in the processor it is emulated, and a step takes minutes.
    "train-bf16-peer": Feature(
        {"peer SentenceTransformerTrainer": Call(peers.trainer, bf16=True, needs=_TRAINER)},
        items=64, unit="pairs", peer_size="usual", slow=True,
    ),
    "train-place": _one_epoch("place", "ontology", terms=1600),
    "train-link": _one_epoch("link", "ontology", terms=1600),
    "train-triplets": _one_epoch("triplets", "triplets", terms=TERMS),
    "train-sparql": _one_epoch("sparql", "labelled_queries", items=1000, unit="queries"),
}  # fmt: skip
FEATURES |= {f"embed-{name}-fp32": _embed_fp32(name) for name in ("labels", "definitions")}
