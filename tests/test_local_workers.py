"""Worker processes on this machine: the same results, and none lost or left running."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from ontograft import Annotator, Linker, OntograftError, Ontology, Placer, embed, example
from ontograft.place import independent
from ontograft.runtime import local_workers, parallel
from ontograft.runtime.local_workers import TaskCost, workers_worth_starting
from ontograft.runtime.worker_process import WorkerProcess
from ontograft.tables import batches
from ontograft.tables.batches import RowJob, map_rows

NUMBERS = [str(number) for number in range(60)]
GIGABYTE = 10**9


def until(is_done):
    end = time.monotonic() + 120
    while not is_done():
        assert time.monotonic() < end
        time.sleep(0.02)


@pytest.fixture
def forced(monkeypatch):
    """A worker joins any run of small batches, and takes a task before this process goes on.

    Gives a list with an entry for each message that a worker was sent, the job included.
    """
    sent, call = [], WorkerProcess.call
    take = local_workers._SharingExecutor.next_finished

    def after_the_worker(executor):
        until(lambda: not executor._workers or not executor._waiting or executor._finished)
        return take(executor)

    monkeypatch.setattr(batches, "BATCH_LOAD", 10)
    monkeypatch.setattr(independent, "BATCH_TERMS", 10)
    monkeypatch.setattr(local_workers, "workers_worth_starting", lambda *_: 1)
    monkeypatch.setattr(local_workers, "_ABANDONED_SECONDS", 120)
    monkeypatch.setattr(local_workers._SharingExecutor, "next_finished", after_the_worker)
    monkeypatch.setattr(WorkerProcess, "call", lambda *all: sent.append(all[0]) or call(*all))
    yield sent
    assert all(worker._process.poll() is not None for worker in sent)


def run(work):
    job = RowJob("Testing", work, list, lambda _, value: value, lambda _, cause: cause)
    return map_rows(job, NUMBERS)


@pytest.mark.parametrize("job", ["link", "annotate", "place", "embed"])
def test_results_are_the_same_with_a_worker(forced, tiny_model, monkeypatch, job):
    food = Ontology.load(example.ONTOLOGY)
    texts = [f"organik {term.label}s" for term in food.terms.values()][:40]
    results = {
        "link": lambda: list(Linker(food, tiny_model).link(texts)),
        "annotate": lambda: list(Annotator(food, tiny_model).annotate(texts)),
        "place": lambda: list(Placer(food, tiny_model).place_all(texts, independent=True).rows()),
        "embed": lambda: [vector.tobytes() for vector in embed(texts, tiny_model)],
    }[job]
    with ThreadPoolExecutor(1) as pool:  # A server or a notebook may call from any thread.
        shared = pool.submit(results).result()
    assert len(forced) == 3
    monkeypatch.setattr(local_workers, "workers_worth_starting", lambda *_: 0)
    assert shared == results()


@pytest.mark.parametrize("fault", ["killed", "out of memory"])
def test_a_worker_that_fails_loses_no_row(forced, caplog, fault):
    parent = os.getpid()

    def work(rows):
        print("A job may print.")
        if os.getpid() != parent and rows[0][0] == "30":
            if fault == "killed":
                psutil.Process().kill()
            raise MemoryError
        return [(text, os.getpid() == parent) for text, _, _ in rows]

    with caplog.at_level(logging.INFO):
        texts, is_here = zip(*run(work), strict=True)
    assert list(texts) == NUMBERS
    assert is_here[::10] == (True, True, False, True, True, True)
    assert "Going on without a worker" in caplog.text


def test_a_worker_s_warnings_and_failed_rows_are_shown(forced, caplog):
    def work(rows):
        if rows[0][0] == "20":
            logging.getLogger("ontograft").warning("Process %d warns", os.getpid())
        return [1 / (int(text) - 35) for text, _, _ in rows]

    assert run(work)[35].startswith("ZeroDivisionError")
    assert f"Process {forced[0]._process.pid} warns" in caplog.text
    assert "row 36: ZeroDivisionError" in caplog.text


def test_a_job_that_cannot_be_copied_runs_here(forced):
    with socket.socket() as held:
        assert list(run(lambda rows: [held and text for text, _, _ in rows])) == NUMBERS
    assert not forced


def test_workers_end_when_results_are_no_longer_read(forced, monkeypatch):
    results = iter(run(lambda rows: [text for text, _, _ in rows]))
    monkeypatch.setattr(local_workers, "_ABANDONED_SECONDS", 0.05)
    first = [next(results) for _ in range(15)]
    until(lambda: forced and not local_workers._all_workers)
    assert [*first, *results] == NUMBERS


UNGUARDED_SCRIPT = """
import multiprocessing, os, signal, time
from pathlib import Path
from ontograft.runtime import local_workers
from ontograft.tables import batches

print("started", flush=True)
multiprocessing.set_start_method("spawn")
signal.signal(signal.SIGINT, signal.default_int_handler)
batches.BATCH_LOAD = 1
local_workers.workers_worth_starting = lambda *_: 2

def work(rows):
    Path(f"{os.getpid()}.pid").touch()
    time.sleep(0.05)
    return [0]

job = batches.RowJob("Waiting", work, list, lambda _, n: n, max, unsaved_batches=float("inf"))
list(batches.map_rows(job, list(map(str, range(100_000)))))
"""


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_script_needs_no_main_guard_and_leaves_no_worker(tmp_path, ending):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, **pipes) as script:
        try:
            until(lambda: len(list(tmp_path.glob("*.pid"))) == 3)
            workers = psutil.Process(script.pid).children(recursive=True)
        finally:
            script.send_signal(signal.Signals[ending])
        printed, messages = script.communicate()
    assert (printed, len(workers)) == ("started\n", 2)
    if ending == "SIGKILL":
        until(lambda: not any(map(is_running, workers)))
    else:
        assert messages.count("Traceback") == 1 and not any(map(is_running, workers))


@pytest.mark.parametrize(
    ("cost", "tasks_left", "free", "expected"),
    [
        (TaskCost(1, 1), 100, 64, 7),
        (TaskCost(1, 1), 100, 5, 2),
        (TaskCost(1, 1), 100, 1, 0),
        (TaskCost(30, 30), 4, 64, 3),
        (TaskCost(30, 30), 1, 64, 0),
        (TaskCost(0.01, 0.01), 100, 64, 0),
        (TaskCost(1, 7.5), 100, 64, 0),
    ],
)
def test_workers_start_only_where_they_pay_and_fit(monkeypatch, cost, tasks_left, free, expected):
    monkeypatch.setattr(local_workers, "cores", lambda: 8)
    monkeypatch.setattr(local_workers, "own_memory", lambda: GIGABYTE)
    monkeypatch.setattr(local_workers, "free_memory", lambda: free * GIGABYTE)
    assert workers_worth_starting(cost, tasks_left) == expected


def test_a_container_and_the_variable_limit_the_cores_and_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(parallel, "_CONTROL_GROUP", tmp_path)
    monkeypatch.setattr(parallel, "own_memory", lambda: 400)
    monkeypatch.delenv("ONTOGRAFT_CORES", raising=False)
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert parallel.cores() == 64
    (tmp_path / "cpu.max").write_text("250000 100000\n")
    (tmp_path / "memory.max").write_text("1000\n")
    assert (parallel.cores(), parallel.free_memory()) == (3, 600)
    monkeypatch.setenv("ONTOGRAFT_CORES", "2")
    assert parallel.cores() == 2
    monkeypatch.setenv("ONTOGRAFT_CORES", "all")
    with pytest.raises(OntograftError, match="ONTOGRAFT_CORES must be a whole number"):
        parallel.cores()
