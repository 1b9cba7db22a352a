import atexit
import os
import socket
import subprocess
import sys
from itertools import count
from pathlib import Path

from ontograft.encoding import Encoder
from ontograft.training import Budget, Example, InfoNCE, Job, Stage, train

ANCHORS = list("abcdefg")


def run(model, output):
    examples = [Example(a, [f"{b} {b}"]) for a, b in zip(ANCHORS, "mnopqrs", strict=True)]
    stage = Stage(lambda epoch: examples, [InfoNCE()], batch_size=5, learning_rate=3e-3)
    scores = count()  # Ever better, so that the last weights are kept.
    job = Job("letters", [stage], lambda encoder: next(scores))
    return train(job, output, model=model, budget=Budget(epochs=4))


def test_two_processes_train_the_model_that_one_does(tiny_model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": loopback}
    shared |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1"}
    processes = [
        subprocess.Popen(
            [sys.executable, __file__, tiny_model, tmp_path / "two"],
            env=os.environ
            | shared
            | {"RANK": rank, "LOCAL_RANK": rank, "CUDA_VISIBLE_DEVICES": ""},
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(timeout=300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    assert run(tiny_model, tmp_path / "one").improved
    one, two = (
        Encoder(tmp_path / name, precision="fp32").encode(ANCHORS) for name in ("one", "two")
    )
    assert abs(one - two).max() < abs(one - Encoder(tiny_model).encode(ANCHORS)).max() / 20


if __name__ == "__main__":

    @atexit.register  # Before the product's own, so that it runs after it.
    def no_thread_outlives_python():
        names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
        if any("gloo" in name for name in names):
            os._exit(3)

    from ontograft.training.devices import Devices

    assert Devices().count == 2
    run(*sys.argv[1:])
