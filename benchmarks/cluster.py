"""`link` on Parquet: in one process, with local workers, and on a cluster of the same cores.

    python -m benchmarks.cluster ONTOLOGY ROWS

The phrases are distinct: a name of the ontology with one of its words swapped, added or misspelt.
The cluster is a scheduler on loopback and a worker pinned to each core, which needs Linux. Every
process starts from a copy of one cache, which holds the index and the ranker but no phrase.

A task's cost to a worker and to the client is the processor time of the full run less that of a
run of ten rows, so loading is left out of it; it is not left out of the throughput. Its cost to
the scheduler is too small to see in that, and comes from idle tasks of about the same size.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from ontograft import Ontology
from ontograft.cluster import Cluster
from ontograft.runtime.runner import BatchTask, run_tasks

MAIN = "from ontograft.cli.app import main; main()"
NO_WORKERS = "from ontograft.runtime import local_workers as w; w.may_start_workers.set(False); "
IDLE_TASKS, TASK_BYTES, RESULT_BYTES = 200, 200_000, 500_000
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Usage(NamedTuple):
    wall: float
    processor: float
    megabytes: float


def distinct_phrases(ontology, count):
    terms = ontology.terms.values()
    names = [name for t in terms for name in (t.label, *(s.text for s in t.synonyms))]
    names = [name.split() for name in names if name.strip()]
    vocabulary, draw, phrases = [word for name in names for word in name], random.Random(0), {}
    while len(phrases) < count:
        words, phrase = list(draw.choice(names)), None
        while phrase is None or phrase in phrases:
            at, kind = draw.randrange(len(words)), draw.random()
            if kind < 0.1:
                cut = draw.randrange(len(words[at]))
                words[at] = words[at][:cut] + draw.choice("aeiost") + words[at][cut + 1 :]
            else:
                words[at : at + (kind < 0.5)] = [draw.choice(vocabulary)]
            phrase = " ".join(words)
        phrases[phrase] = None
    return list(phrases)


def write_phrases(path, phrases):
    pq.write_table(pa.table({"text": phrases}), path)


def environment(folder, name):
    if (folder / "warm").exists() and not (folder / name).exists():
        shutil.copytree(folder / "warm", folder / name)
    return os.environ | {"ONTOGRAFT_CACHE": str(folder / name)}


def peak_megabytes(pid):
    """From /proc, since a child's own account starts from the size of its parent."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0)


def processor_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def link(arguments, folder, name, texts, *more):
    model = ["--model", arguments.model] if arguments.model else []
    files = arguments.ontology, folder / texts, "-o", folder / f"{name}.parquet"
    variables, start, peak = environment(folder, name), time.perf_counter(), 0
    command = sys.executable, "-c", NO_WORKERS + MAIN if name == "alone" else MAIN
    process = subprocess.Popen([*command, "link", *files, *model, *more], env=variables)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, peak_megabytes(process.pid))
        time.sleep(0.05)
    if ended[1]:
        sys.exit(f"the {name} run failed")
    return Usage(time.perf_counter() - start, ended[2].ru_utime + ended[2].ru_stime, peak)


@contextmanager
def started_cluster(folder, cores):
    file, processes = folder / "scheduler.json", []

    def start(kind, name, own_cores, *more):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *LOOPBACK, *more]
        with (folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [*command, "--scheduler-file", file],
                env=environment(folder, name) | {"DASK_TEMPORARY_DIRECTORY": str(folder)},
                stderr=log,
                preexec_fn=lambda: os.sched_setaffinity(0, own_cores),
            )
        processes.append(process)

    try:
        start("scheduler", "scheduler", cores, "--port", "0")
        for core in cores:
            start("worker", f"worker-{core}", [core], "--nthreads", "1", "--no-nanny")
        while not (file.exists() and file.read_text().endswith("}")):
            if processes[0].poll() is not None:
                sys.exit((folder / "scheduler.log").read_text())
            time.sleep(0.1)
        with Cluster(json.loads(file.read_text())["address"], wait=120) as cluster:
            cluster.client.wait_for_workers(len(cores), timeout=120)
            yield cluster, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def on_cluster(arguments, folder, cluster, processes, texts):
    """The client's usage, the tasks, and the seconds of the scheduler and of each worker."""

    def counters():
        tasks = cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        return [tasks, *map(processor_seconds, processes)]

    before = counters()
    usage = link(arguments, folder, "cluster", texts, "--cluster", cluster.address)
    return usage, [end - start for start, end in zip(before, counters(), strict=True)]


def scheduler_cost(cluster, scheduler):
    tasks = (BatchTask(str(n), bytes(TASK_BYTES)) for n in range(IDLE_TASKS))
    before = processor_seconds(scheduler)
    for _ in run_tasks(lambda _: bytes(RESULT_BYTES), tasks, cluster, in_order=True):
        pass
    return (processor_seconds(scheduler) - before) / IDLE_TASKS


def compare(arguments, folder):
    cores, rows = sorted(os.sched_getaffinity(0)), arguments.rows
    phrases = distinct_phrases(Ontology.load(arguments.ontology), rows + 10)
    write_phrases(folder / "few.parquet", phrases[rows:])
    write_phrases(folder / "all.parquet", phrases[:rows])
    del phrases
    link(arguments, folder, "warm", "few.parquet")
    alone = link(arguments, folder, "alone", "all.parquet")
    local = link(arguments, folder, "local", "all.parquet")
    with started_cluster(folder, cores) as (cluster, processes):
        on_cluster(arguments, folder, cluster, processes, "few.parquet")  # Workers import our code.
        client, spent = on_cluster(arguments, folder, cluster, processes, "all.parquet")
        peaks = [peak_megabytes(process.pid) for process in processes]
        outputs = {(folder / f"{n}.parquet").read_bytes() for n in ("alone", "local", "cluster")}
        is_equal = len(outputs) == 1
        small, fixed = on_cluster(arguments, folder, cluster, processes, "few.parquet")
        scheduling = scheduler_cost(cluster, processes[0])

    print(f"{rows:,} distinct phrases on {len(cores)} cores; the same bytes: {is_equal}")
    for name, usage in ("one process", alone), ("local workers", local), ("cluster", client):
        speed = f"{usage.wall:.1f} s, {rows / usage.wall:,.0f} rows a second"
        gain = f"{alone.wall / usage.wall:.2f} times one process"
        print(f"{name}: {speed}, {gain}, peak {usage.megabytes:,.0f} MB in the command")
    total = client.processor + sum(spent[1:])
    times = (f"{seconds:,.1f} s" for seconds in (alone.processor, local.processor, total))
    print("processor time in all, in that order:", ", ".join(times))
    print(f"peak: scheduler {peaks[0]:,.0f} MB, largest worker {max(peaks[1:]):,.0f} MB")
    tasks = spent[0]
    worker = (sum(spent[2:]) - sum(fixed[2:])) / tasks
    costs = {
        "scheduler": scheduling,
        "command": (client.processor - small.processor) / tasks,
    }
    print(f"{tasks} tasks of {rows / tasks:,.0f} rows; each costs a worker {worker * 1000:,.0f} ms")
    for name, cost in costs.items():
        if cost <= 0:
            print(f"the {name}'s cost is lost in the noise; use more rows")
            continue
        limit = f"{worker / cost:,.0f} workers, or {rows / tasks / cost:,.0f} rows a second"
        spends = f"{cost * 1000:,.1f} ms a task, {cost / worker:.3f} of a worker's"
        print(f"the {name} spends {spends}: it is full at about {limit}")
    return is_equal


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("ontology")
    parser.add_argument("rows", type=int)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not compare(arguments, Path(folder)):
            sys.exit("the outputs differ")


if __name__ == "__main__":
    main()
