"""A real scheduler and two worker processes on loopback, each with a cache of its own."""

import json
import os
import pickle
import platform
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file, save_file
from typer.testing import CliRunner

from ontograft import (
    Annotator,
    Encoder,
    Linker,
    OntograftError,
    Ontology,
    Placer,
    Term,
    embed,
    example,
    make_triplets,
    run_experiment,
)
from ontograft.cli.app import app
from ontograft.cli.command import as_flag
from ontograft.cluster import Cluster, connection, worker
from ontograft.cluster.pickling import JobPickler
from ontograft.core.job import RankingJob
from ontograft.errors import option, options_spelt
from ontograft.llm import LanguageModel
from ontograft.place import independent
from ontograft.runtime import runner
from ontograft.runtime.http_client import ServiceError
from ontograft.runtime.progress import progress
from ontograft.tables import batches

FOOD = Ontology.load(example.ONTOLOGY)
LABELS = [term.label for term in FOOD.terms.values()]
WORKER_KEY, CLIENT_KEY = "key-of-the-workers", "key-of-the-client"
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
# One path that means another folder in each process, as on machines that share no files.
OWN_FOLDER = Path("/proc/self/cwd")
needs_proc = pytest.mark.skipif(not OWN_FOLDER.exists(), reason="needs Linux's /proc")


class Processes:
    def __init__(self, folder):
        self.folder, self.started, self.workers = folder, [], []

    def start(self, kind, *arguments, **variables):
        home = self.folder / f"{kind}-{len(self.started)}"
        home.mkdir()
        variables |= {"ONTOGRAFT_CACHE": str(home), "ONTOGRAFT_LLM_KEY": WORKER_KEY}
        variables |= {"DASK_TEMPORARY_DIRECTORY": str(home), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *LOOPBACK, *arguments]
        command += ["--scheduler-file", self.folder / "scheduler.json"]
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                command, cwd=home, env=os.environ | variables, stdout=log, stderr=log
            )
        self.started.append(process)
        return process

    def add_worker(self, **variables):
        self.workers.append(self.start("worker", "--nthreads", "1", "--no-nanny", **variables))

    def kill_worker(self, at):
        process = self.workers.pop(at)
        process.kill()
        process.wait()


def until(is_done):
    end = time.monotonic() + 120
    while not is_done():
        assert time.monotonic() < end
        time.sleep(0.05)


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    own = Processes(tmp_path_factory.mktemp("cluster"))
    try:
        own.start("scheduler", "--port", "0")
        own.add_worker()
        own.add_worker()
        yield own
    finally:
        for process in own.started:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(processes):
    file = processes.folder / "scheduler.json"
    until(lambda: file.exists() and file.read_text().endswith("}"))
    with Cluster(json.loads(file.read_text())["address"], wait=120) as own:
        own.client.wait_for_workers(2, timeout=120)
        yield own


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_LOAD", 20)
    monkeypatch.setattr(batches, "_DEDUPLICATED_LOAD", 70)
    monkeypatch.setattr(independent, "BATCH_TERMS", 7)


@contextmanager
def one_batch():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_LOAD", 10_000)
        patch.setattr(independent, "BATCH_TERMS", 10_000)
        yield


@pytest.fixture
def command(cluster, tmp_path, monkeypatch):
    """Runs a command here and on the cluster, and gives the output that both wrote."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, output="out.tsv"):
        written = []
        for where, more in ("here", []), ("there", ["--cluster", cluster.address]):
            Path(where).mkdir(exist_ok=True)
            result = invoke(*arguments, "-o", path := Path(where, output), *more)
            assert result.exit_code == 0, result.stderr
            files = sorted(path.iterdir()) if path.is_dir() else [path]
            written.append([(file.name, file.read_bytes()) for file in files])
        assert written[0] == written[1]
        return path, result.stderr

    return run


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def phrases(count):
    """Near to labels, with new words in them, and with some repeated."""
    draw = random.Random(0)
    words = "fresh", "dryed", "homemade", "sliced", "organik", ""
    made = [f"{draw.choice(words)} {draw.choice(LABELS)}s".strip() for _ in range(count)]
    return [draw.choice(made) if draw.random() < 0.2 else text for text in made]


def documents():
    """Texts and docs. The first and last rows use what a row far from both defines."""
    texts, docs = phrases(130), [f"d{row % 9}" if row % 2 else "" for row in range(130)]
    for row, text, doc in [
        (0, "ZQ", "a"),
        (1, "ZQ", "b"),
        (2, "", ""),
        (60, "zesty quiche (ZQ)", "b"),
        (70, "We like cheddar (CDR).", "a"),
        (128, "CDR", ""),
        (129, "CDR", "a"),
    ]:
        texts[row], docs[row] = text, doc
    return texts, docs


def table(path):
    header, *lines = (line.split("\t") for line in path.read_text().splitlines())
    return [dict(zip(header, line, strict=True)) for line in lines]


def test_link_reads_and_writes_parquet_and_no_worker_fits(command, processes, tiny_model):
    texts, docs = documents()
    Path("in").mkdir()
    for part, some in enumerate([slice(50), slice(50, None)]):
        pq.write_table(pa.table({"text": texts[some], "doc": docs[some]}), f"in/{part}.parquet")
    Path("examples.csv").write_text(f"text,term_id\nzesty quiche,{FOOD.find('lemon').id}\n")
    options = "--model", tiny_model, "--examples", "examples.csv", "--format", "parquet", "-k", 1
    found = pq.read_table(command("link", example.ONTOLOGY, "in", *options, output="out")[0])
    assert found["row"].to_pylist() == list(range(1, 131))
    labels = found["term_label"].to_pylist()
    assert (labels[1], labels[129]) == ("lemon", "Cheddar")
    with one_batch():
        whole = Linker(FOOD, tiny_model, examples="examples.csv").link(texts, 1, docs=docs)
    assert labels == [link.candidates[0].term_label if link.text else None for link in whole]
    caches = {path.name for path in processes.folder.glob("worker-*/*")}
    assert "vectors" in caches
    assert not caches & {"linkers", "words"}


@pytest.mark.parametrize("fast", [False, True])
def test_annotate(command, tiny_model, fast):
    texts, docs = documents()
    records = (json.dumps({"text": t, "doc": d}) for t, d in zip(texts, docs, strict=True))
    Path("in.jsonl").write_text("\n".join(records))
    options = ["--fast"] if fast else ["--model", tiny_model]
    found = table(command("annotate", example.ONTOLOGY, "in.jsonl", *options)[0])
    with one_batch():
        whole = Annotator(FOOD, tiny_model, fast=fast).annotate(texts, docs=docs)
    assert [(int(m["row"]), m["mention"], m["term_id"]) for m in found] == [
        (row, m.mention, m.term_id) for row, own in enumerate(whole, 1) for m in own
    ]
    assert [m["row"] for m in found if m["mention"] == "CDR"][-1] == "130"
    assert "129" not in {m["row"] for m in found}


def test_a_very_large_document_gives_what_it_does_whole(cluster, tiny_model, monkeypatch):
    (texts, docs), annotator = documents(), Annotator(FOOD, fast=True)
    with one_batch():
        whole = list(annotator.annotate(texts, docs=docs))
    monkeypatch.setattr(batches, "_MOST_BATCH_ROWS", 2)
    assert list(annotator.annotate(texts, docs=docs, cluster=cluster)) == whole


def test_place_sees_repeats_across_batches_and_marks_a_bad_row(command, processes, tiny_model):
    sheet = [Term("", text, "A food." * (row % 2)) for row, text in enumerate(phrases(30))]
    sheet[25], sheet[29] = Term("", "lemon"), sheet[1]
    sheet[0] = sheet[15] = Term("", "quince jelly")
    lines = [f",{term.label},{term.definition}" for term in sheet]
    lines.insert(20, f"{FOOD.find('lemon').id},not a lemon,")
    Path("in.csv").write_text("\n".join(["id,label,definition", *lines]))
    arguments = "place", example.ONTOLOGY, "in.csv", "--model", tiny_model, "-k", 1
    path, messages = command(*arguments, "--independent")
    assert "row 21: the new term 'not a lemon' has the id" in messages
    with one_batch():
        whole = Placer(FOOD, tiny_model).place_all(sheet, k=1, independent=True)
    found = table(path)
    assert found.pop(20)["status"] == "error"
    assert [(r["status"], r["parent_id"], r["match_label"]) for r in found] == [
        (p.status, p.best.parent.id if p.best.parent else "", p.match.label if p.match else "")
        for p in whole
    ]
    assert (table(path)[15]["status"], table(path)[15]["match_id"]) == ("duplicate", "new:1")
    assert not list(processes.folder.glob("worker-*/rankers"))
    with pytest.raises(OntograftError, match="--cluster needs --independent"):
        invoke(*arguments, "--cluster", "tcp://127.0.0.1:1")


@needs_proc
def test_embed_with_a_model_that_workers_must_be_sent(command, processes, tiny_model):
    shutil.copytree(tiny_model, "model")
    pq.write_table(pa.table({"text": (texts := phrases(90))}), "in.parquet")
    arguments = "embed", "in.parquet", "--model", OWN_FOLDER / "model", "--pooling", "last"
    expected = Encoder(tiny_model, pooling="last").encode(texts)
    assert np.array_equal(np.load(command(*arguments, output="out.npy")[0]), expected)
    assert len(list(processes.folder.glob("worker-*/models/*/model.safetensors"))) == 2
    for output, more in ("out.parquet", []), ("parts", ["--format", "parquet"]):
        found = pq.read_table(command(*arguments, *more, output=output)[0]).to_pydict()
        assert found == {"row": [*range(1, 91)], "text": texts, "vector": expected.tolist()}


@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
def test_workers_take_the_precision_that_the_command_runs_in(
    command, tiny_model, monkeypatch, precision
):
    monkeypatch.setenv("ONTOGRAFT_PRECISION", precision)  # The workers have started without it.
    Path("in.txt").write_text("\n".join(phrases(40)))
    _, messages = command("embed", "in.txt", "--model", tiny_model, output="out.npy")
    assert "another kind" not in messages


def test_a_worker_that_cannot_run_that_precision_is_refused(tiny_model, empty_cache, monkeypatch):
    encoder = Encoder(tiny_model, precision="int8")
    if encoder.precision != "int8":
        pytest.skip("this processor cannot run int8")
    with JobPickler(encoder.encode).file as sent:
        monkeypatch.setattr(platform, "machine", lambda: "aarch64")
        sent.seek(0)
        with pytest.raises(OntograftError, match=r"in int8, .* set precision= to fp32"):
            pickle.load(sent)


@pytest.fixture(scope="module")
def brittle_model(tiny_model, tmp_path_factory):
    """It gives no vector for a text with a 7 in it."""
    folder = shutil.copytree(tiny_model, tmp_path_factory.mktemp("brittle") / "model")
    weights = load_file(folder / "model.safetensors")
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    weights["embeddings.word_embeddings.weight"][[vocabulary["7"], vocabulary["##7"]]] = np.nan
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return "--model", folder, "--precision", "fp32"


def test_a_bad_row_is_named_and_the_rest_are_written(command, brittle_model):
    texts = phrases(50)
    texts[32] = "lemon b7"
    Path("in.txt").write_text("\n".join(texts))
    path, messages = command("link", example.ONTOLOGY, "in.txt", "-k", 1, *brittle_model)
    assert "row 33: " in messages and "no finite vector" in messages
    assert [bool(row["term_id"]) for row in table(path)] == [row != 32 for row in range(50)]
    assert table(path)[32]["status"] == "error"
    path, messages = command("embed", "in.txt", *brittle_model, output="out.npy")
    assert "row 33: " in messages
    assert np.flatnonzero(~np.load(path).any(axis=1)).tolist() == [32]


@pytest.mark.parametrize("count", [3, 60])
def test_a_fault_of_every_row_ends_the_run(cluster, brittle_model, monkeypatch, count):
    monkeypatch.setattr(batches, "BATCH_LOAD", 50)
    model = Encoder(brittle_model[1], precision="fp32")
    with pytest.raises(OntograftError, match="no finite vector"):
        embed([f"b7 {n}" for n in range(count)], model, cluster=cluster)


@pytest.mark.parametrize("is_local", [True, False])
def test_ctrl_c_leaves_no_output_and_the_run_resumes(cluster, tmp_path, monkeypatch, is_local):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONTOGRAFT_CACHE", str(tmp_path / "cache"))
    Path("out").mkdir()
    Path("in.csv").write_text(
        "\n".join(["text", *(f"{t} {n}" for n, t in enumerate(phrases(400)))])
    )
    arguments = "annotate", example.ONTOLOGY, "in.csv", "--fast"
    expected = invoke(*arguments).stdout
    arguments += "-o", "out/out.tsv", *(() if is_local else ("--cluster", cluster.address))
    write, stored = runner.Checkpoint.save, []

    def write_and_interrupt(checkpoint, result):
        stored.append(write(checkpoint, result))
        if len(stored) == 5:
            raise KeyboardInterrupt  # A job in the background would ignore the signal itself.
        return result

    monkeypatch.setattr(runner.Checkpoint, "save", write_and_interrupt)
    assert invoke(*arguments).exit_code == 130
    assert not list(Path("out").iterdir())
    assert not any(cluster.ask(cluster.workers(), lambda: len(worker._jobs)).values())
    assert "Resuming" in invoke(*arguments).stderr
    assert Path("out/out.tsv").read_text() == expected
    assert len(stored) == (16 if is_local else 20)  # Each piece that is kept, once.
    assert not list(Path("cache/runs").iterdir())


def test_triplets_from_templates(command):
    path, _ = command("triplets", example.ONTOLOGY, "--subgraphs", 12, output="out")
    assert json.loads((path / "train.json").read_text())


def test_workers_ask_a_language_model_with_their_own_key(
    cluster, processes, fake_llm, tmp_path, monkeypatch
):
    def reply(prompt):
        return json.dumps({"sentence": f"Always, {prompt}".replace("kind of", "subclass of")})

    def make(name, **more):
        llm, options = LanguageModel(server.url, name), {"style": "ava", "subgraphs": 20}
        return make_triplets(FOOD, tmp_path / name, llm=llm, **options, **more)

    server, sent = fake_llm(reply), []
    monkeypatch.setenv("ONTOGRAFT_LLM_KEY", CLIENT_KEY)
    ask = cluster.ask
    monkeypatch.setattr(cluster, "ask", lambda *all: sent.append(repr(all)) or ask(*all))
    made = make("there", cluster=cluster)
    assert {r.headers["Authorization"] for r in server.requests} == {f"Bearer {WORKER_KEY}"}
    assert made.train and made.splits == make("here").splits
    server.faults += [(401, {}, f"wrong key {WORKER_KEY}")] * 20
    with pytest.raises(ServiceError, match="HTTP 401") as refusal:
        make("refused", cluster=cluster)
    assert server.url in "".join(sent)
    files = [file for top in (processes.folder, tmp_path) for file in top.rglob("*")]
    kept = [file.read_text(errors="ignore") for file in files if file.is_file()]
    for text in str(refusal.value), *sent, *kept:
        assert WORKER_KEY not in text and CLIENT_KEY not in text


@needs_proc
def test_experiment(cluster, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(example.ONTOLOGY, "food.obo")
    Path("texts.csv").write_text("text,term_id\neggplants,EX:0000064\nsour fruits,EX:0000004\n")
    Path("grid.toml").write_text(
        f"models = ['{tiny_model}', './absent']\nseeds = [0, 1]\n"
        "[link.food]\nontology = 'food.obo'\nlabelled = 'texts.csv'"
    )
    with pytest.raises(OntograftError, match=r"the worker tcp:.* does not see .*food\.obo"):
        run_experiment(OWN_FOLDER / "grid.toml", "out", cluster=cluster)
    with pytest.raises(OntograftError, match="2 of 4 cells failed"):
        invoke("experiment", "grid.toml", "-o", "there", "--cluster", cluster.address)
    assert len(run_experiment("grid.toml", "here").runs) == 2
    assert Path("there/results.tsv").read_bytes() == Path("here/results.tsv").read_bytes()


def test_each_worker_loads_a_job_once_and_stops_when_its_client_does(cluster, tmp_path):
    class Work:
        def __reduce__(self):
            return load, ()

    def load():
        with (tmp_path / "loads").open("a") as stream:
            print(os.getpid(), file=stream)
        return work

    def work(task):
        if task == "long":
            with progress("Working", 1) as advance:
                (tmp_path / "started").touch()
                while True:
                    advance(0)
                    time.sleep(0.01)
        time.sleep(0.02)
        return os.getpid()

    outcomes = list(
        runner.run_tasks(Work(), [runner.BatchTask(str(n)) for n in range(20)], cluster)
    )
    loads = list(map(int, (tmp_path / "loads").read_text().split()))
    assert sorted(loads) == sorted({outcome.result for outcome in outcomes})
    assert len(loads) == 2
    executor = cluster.executor(work)
    executor.submit("long", "long")
    until((tmp_path / "started").exists)
    executor.close()
    until(
        lambda: not any(cluster.ask(cluster.workers(), lambda: worker._working.locked()).values())
    )


def test_a_new_job_runs_on_the_workers_with_no_code_for_it(cluster, tiny_model):
    class Signer(RankingJob):
        name = "sign"
        result_type = tuple[str, int]

        def predict(self, texts):
            return [(text, os.getpid()) for text in texts]

    texts, signers = zip(*Signer(FOOD, tiny_model).suggest(LABELS, cluster=cluster), strict=True)
    assert list(texts) == LABELS
    assert os.getpid() not in signers


def test_workers_spell_an_option_as_their_client_does(cluster):
    def spellings():
        [outcome] = runner.run_tasks(option, [runner.BatchTask("task", "force")], cluster)
        return {outcome.result, *cluster.ask(cluster.workers(), option, "force").values()}

    with options_spelt(as_flag):
        assert spellings() == {"--force"}
    assert spellings() == {"force="}


def test_an_address_that_is_no_scheduler_is_refused(cluster):
    with pytest.raises(OntograftError, match="the address of a worker"):
        Cluster(cluster.workers()[0])
    with pytest.raises(OntograftError, match="is not empty"):
        Cluster(" ")


def test_a_worker_is_killed_midway_and_another_joins(cluster, processes, tiny_model):
    texts = [f"{text} {n % 7}" for n, text in enumerate(phrases(600))]
    linker = Linker(FOOD, tiny_model)
    expected = list(linker.link(texts))
    links = linker.stream(texts, cluster=cluster)
    found = list(islice(links, 30))
    processes.kill_worker(0)
    processes.add_worker()
    found += islice(links, 200)
    until(lambda: len(cluster.workers()) == 2)
    processes.kill_worker(0)  # Only the newcomer is left.
    assert [*found, *links] == expected


def test_a_worker_on_another_version_is_named(cluster, processes, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(connection.versions(), "numpy", "1.0")
        with pytest.raises(OntograftError, match=r"the worker tcp:\S+ has numpy \S+, not 1\.0"):
            Cluster(cluster.address)
    (tmp_path / "ontograft-0.0.1.dist-info").mkdir()
    (tmp_path / "ontograft-0.0.1.dist-info/METADATA").write_text("Name: ontograft\nVersion: 0.0.1")
    before = set(cluster.workers())
    processes.add_worker(PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    try:
        until(lambda: set(cluster.workers()) - before)
        [odd] = set(cluster.workers()) - before
        with pytest.raises(OntograftError, match=f"^the worker {odd} has ontograft 0.0.1, not"):
            invoke("link", "unread.obo", "unread.txt", "--cluster", cluster.address)
    finally:
        processes.kill_worker(-1)


@pytest.mark.parametrize(("is_open", "cause"), [(False, "refused"), (True, "does not speak")])
def test_an_unreachable_scheduler_is_named_before_any_file_is_read(monkeypatch, is_open, cause):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 1)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if is_open:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(OntograftError, match=f"scheduler answers at {address}: .*{cause}"):
            invoke("link", "unread.obo", "unread.txt", "--cluster", address)
