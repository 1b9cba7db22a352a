import re
import signal
import subprocess
import sys
import threading
import time
from base64 import b64encode
from contextlib import contextmanager, suppress

import httpx2
import pytest

from ontograft import example
from ontograft.decisions import Batch, Item, Option, Store, Subject

MAIN = "from ontograft.cli.app import main; main()"
SHEET = "subject_id,object_id,accept\n" + "".join(f"A:{n},B:{n},\n" for n in range(3000))


@contextmanager
def server(folder, *options, program=MAIN):
    command = [sys.executable, "-c", program, "serve", example.ONTOLOGY, "--port", "0", *options]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def client_of(process):
    url = next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
    return httpx2.Client(base_url=url, trust_env=False, timeout=30)


def test_no_acknowledged_decision_is_lost_to_a_kill(tmp_path, tiny_model):
    items, acknowledged = iter(range(1, 3001)), set()
    for delay in (0.11, 0.13, 0.17):
        with server(tmp_path, "--model", tiny_model) as process, client_of(process) as client:
            if not acknowledged:
                sheet = {"name": "pairs.csv", "content": b64encode(SHEET.encode()).decode()}
                client.post("/review/tasks", json={"job": "open", "reviewer": "a", "sheet": sheet})
                while client.get("/review/tasks").json()[0]["state"] in ("waiting", "running"):
                    time.sleep(0.02)
            killer = threading.Timer(delay, process.kill)
            with suppress(httpx2.TransportError):
                for item in items:
                    answer = {"item": item, "version": 0, "verdict": "rejected"}
                    step = {"reviewer": "a", "answers": [answer]}
                    client.post("/review/decisions", json=step).raise_for_status()
                    acknowledged.add(item)
                    if not killer.ident:
                        killer.start()
    with Store(tmp_path / "food.decisions.sqlite") as store:
        assert acknowledged <= {item.id for item in store.items(1) if item.decision}
    assert 3 <= len(acknowledged) < 2990


def test_ctrl_c_stops_the_server_quietly(tmp_path, tiny_model):
    with server(tmp_path, "--model", tiny_model) as process, client_of(process) as client:
        assert "<title>ontograft</title>" in client.get("/").text
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_the_file_of_another_ontology_with_the_same_name_is_not_taken_unasked(tmp_path, tiny_model):
    with Store(tmp_path / "food.decisions.sqlite", create=True) as store:
        batch = Batch("link", "cars.csv", "link", "", "", "", "")
        store.add(batch, b"", [Item(Subject("saloon"), (Option("CAR:1", "sedan"),))])
    with server(tmp_path, "--model", tiny_model) as process:
        assert "review of another ontology" in process.stderr.readline()


@pytest.mark.parametrize(
    ("options", "program", "cause"),
    [
        (["--host", "0.0.0.0"], MAIN, "needs a secret"),
        ([], f"import sys; sys.modules['fastapi'] = None; {MAIN}", "pip install '.[serve]'"),
    ],
)
def test_a_server_that_cannot_start_says_why_in_a_line(tmp_path, options, program, cause):
    with server(tmp_path, *options, program=program) as process:
        (line,) = process.stderr.readlines()
    assert cause in line and not list(tmp_path.iterdir())
