"""A worker process on this machine: the program that it runs, and the handle by which it is fed.

It is a new interpreter that runs this module. `multiprocessing` would either fork a process that
has threads, or run the caller's script again, which only a script with a main guard allows.

The two sides exchange pickles over the worker's standard input and output: the job, and then one
task after another. Each is answered with a `CallOutcome`. The worker ends when its input does, so
it cannot outlive its parent by more than a task.
"""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import IO, Any, cast

from ontograft.errors import OntograftError, option_spelling
from ontograft.runtime.parallel import CORES_VARIABLE, no_garbage_collection
from ontograft.runtime.remote import CallOutcome, packed_outcome

# Each time that a pipe is full, the worker waits until its parent's thread gets Python's lock.
_PIPE_BYTES = 1 << 20
_ONE_CORE = dict.fromkeys((CORES_VARIABLE, "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")


class WorkerProcess:
    """A running worker. One thread may talk to it, and any may `kill` it."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_CORE | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent, which then kills its workers.
            pipesize=_PIPE_BYTES,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)

    def load(self, job: bytes) -> None:
        """Send the pickled function, and wait until the worker is ready for tasks."""
        self.call(job)

    def call(self, task: bytes) -> CallOutcome:
        """Have the function called on a pickled value.

        Raises:
            OntograftError: The function raised an error, or the worker died.
        """
        try:
            pickle.dump((option_spelling(), task), self._requests)
            self._requests.flush()
            outcome: CallOutcome = pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise OntograftError("it died") from error
        if outcome.error:
            raise outcome.error
        return outcome

    def kill(self) -> None:
        """End it at once, and wait until it is gone."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        """Kill it and close its pipes. This is for the thread that talks to it."""
        self.kill()
        self._replies.close()
        with suppress(OSError):  # It tries to flush what the worker did not read.
            self._requests.close()


def _main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Or what a job prints would be a reply.
    gc.set_threshold(200_000)  # As the command does: many small objects, and few cycles.
    work = None

    def load(job: bytes) -> None:
        nonlocal work
        with no_garbage_collection():
            work = pickle.loads(job)
        gc.freeze()

    def run(task: bytes) -> Any:
        assert work is not None
        return work(pickle.loads(task))

    with suppress(EOFError):
        while True:
            spelling, message = pickle.load(sys.stdin.buffer)
            replies.write(packed_outcome(spelling, load if work is None else run, message))
            replies.flush()


if __name__ == "__main__":
    _main()
