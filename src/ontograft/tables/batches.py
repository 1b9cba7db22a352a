"""Running a job on any number of rows: in batches, with checkpoints, on all cores or a cluster.

The last bit of a matrix product depends on the other rows and on the number of threads. So batches
are cut alike everywhere, each runs with one BLAS thread, and none leaves anything for the next.
A document stays in one batch, a repeated row is done once, and a bad row is found by bisection.
"""

import logging
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import repeat
from typing import Any, Generic, TypeVar

from ontograft.errors import MissingExtraError, ModelError, OntograftError, OptionError
from ontograft.runtime.cache import RUNS, code_digest, digest
from ontograft.runtime.local_workers import LocalWorkers
from ontograft.runtime.parallel import no_garbage_collection, one_blas_thread
from ontograft.runtime.progress import progress, reporting_progress_to
from ontograft.runtime.runner import BatchTask, Checkpoint, WorkerPool, describe_error, run_tasks
from ontograft.tables.table import spool

logger = logging.getLogger(__name__)
Result = TypeVar("Result")
Cells = tuple[str, ...]
Work = Callable[[Sequence[Any]], Iterable[Any]]

# A row's load is 1, and 1 more for every hundred characters. A batch is a few seconds of work.
BATCH_LOAD = 4096
# Repeats are recognised among about this much load, which bounds the memory that they take.
_DEDUPLICATED_LOAD = 100_000
_MOST_BATCH_ROWS = 50_000
_MOST_RESULTS_IN_MEMORY = 50_000
# With so many failures before any success, the fault is not the rows'.
_HOPELESS_FAILURES = 32
_NEVER_A_ROWS_FAULT = (OSError, MemoryError, MissingExtraError, ModelError, OptionError)
_FAILURE = "failed"


@dataclass(frozen=True)
class RowJob(Generic[Result]):
    """A function on rows, and how its JSON values become results.

    Attributes:
        description: For the progress bar, such as "Linking".
        work: Gives a JSON value other than a dictionary for each row. Workers are sent it.
        fingerprint: Gives all that the values depend on, besides the rows and the code.
        decode: Gives the result for a row's subject, which is its text or term, and its value.
        on_failure: Gives the result for a failed row's subject and the cause.
        weight: Multiplies the load of every row, as when each has many candidates.
        unsaved_batches: Without a cluster, so many batches get no checkpoint. They take seconds,
            and a small input is spared the cost.
    """

    description: str
    work: Work
    fingerprint: Callable[[], Sequence[object]]
    decode: Callable[[Any, Any], Result]
    on_failure: Callable[[Any, str], Result]
    weight: int = 1
    unsaved_batches: float = 4

    def result(self, subject: Any, value: Any) -> Result:
        cause = failure_cause(value)
        return self.decode(subject, value) if cause is None else self.on_failure(subject, cause)


def failure_cause(value: Any) -> str | None:
    """Why the row with this value failed, if it did."""
    return value[_FAILURE] if isinstance(value, dict) else None


class FailedRows:
    """Warns of each row that failed. Not all may."""

    def __init__(self) -> None:
        self._count, self._last = 0, ""

    def add(self, row: int, cause: str) -> None:
        self._count, self._last = self._count + 1, f"row {row + 1}: {cause}"
        logger.warning("Failed on %s", self._last)

    def refuse_if_all(self, row_count: int) -> None:
        if self._count and self._count == row_count:
            raise OntograftError(f"every row failed; {self._last}")


@dataclass
class RowBatch:
    """The rows that are worked on together, and the rows of the input that this settles.

    Attributes:
        rows: What `RowJob.work` is given.
        answers: For a row of the input, which value is its own. Values are counted from the last
            batch that `restarts` the count, so a repeated row can use an earlier batch's.
    """

    rows: list[Any] = field(default_factory=list)
    answers: dict[int, int] = field(default_factory=dict)
    restarts: bool = True


@dataclass(frozen=True)
class TextRows:
    """Rows of text, context and doc, and where to work on them."""

    texts: Sequence[str]
    contexts: Sequence[str] | None = None
    docs: Sequence[str] | None = None
    cluster: WorkerPool | None = None

    def values(self, job: RowJob[Any]) -> Iterator[tuple[int, Any]]:
        """Run a job, and give each row's position and value, in any order."""
        if not self.docs:
            batches = self.batches(job)
        else:
            huge_documents, groups = _rows_by_document(self.docs)
            for rows in huge_documents:  # Their values would not fit in one batch, so they stream.
                yield from zip(rows, job.work(list(map(self._cells, rows))), strict=True)
            read = (zip(rows, map(self._cells, rows), strict=True) for rows in groups)
            batches = _batches(read, job.weight)
        yield from run_batches(job, batches, len(self.texts), self.cluster)

    def batches(self, job: RowJob[Any]) -> Iterator[RowBatch]:
        """Batches of consecutive rows, which is right only if they have no docs."""
        contexts = map(str, self.contexts) if self.contexts else repeat("")
        rows = enumerate(zip(map(str, self.texts), contexts, repeat(""), strict=False))
        return _batches(((row,) for row in rows), job.weight)

    def _cells(self, row: int) -> Cells:
        columns = self.texts, self.contexts, self.docs
        return tuple(str(column[row]) if column else "" for column in columns)


class RowResults(Sequence[Result]):
    """A result for each row. Until `compute` is called, each iteration runs the job and keeps none.

    Args:
        subjects: Each row's text or term.
        values: Starts a run, which yields each row's position and value, in any order.
        pending: The rows that `values` works on, if they are texts. It is None once it has run.
    """

    def __init__(
        self,
        job: RowJob[Result],
        subjects: Sequence[Any],
        values: Callable[[], Iterable[tuple[int, Any]]],
        pending: TextRows | None = None,
    ) -> None:
        self.job, self.pending = job, pending
        self._subjects, self._values = subjects, values
        self._in_memory: list[Result] | None = None
        self._on_disk: list[Any] | None = None

    def compute(self) -> Sequence[Result]:
        """Run the job now, if it has not run, and keep its results: on disk, if they are many."""
        if self._in_memory is None and self._on_disk is None:
            if len(self) * self.job.weight <= _MOST_RESULTS_IN_MEMORY:
                values = list(self._run())
                with no_garbage_collection():
                    self._in_memory = list(map(self.job.result, self._subjects, values))
            else:
                values = spool()
                values.extend(self._run())
                self._on_disk = values
            self.pending = None
        return self if self._in_memory is None else self._in_memory

    def __len__(self) -> int:
        return len(self._subjects)

    def __iter__(self) -> Iterator[Result]:
        if self._in_memory is not None:
            return iter(self._in_memory)
        values = self._run() if self._on_disk is None else self._on_disk
        rows = zip(self._subjects, values, strict=True)  # Being strict, it lets the run end.
        return (self.job.result(subject, value) for subject, value in rows)

    def __getitem__(self, index: Any) -> Any:
        results = self.compute()
        if self._on_disk is None:
            return results[index]
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        return self.job.result(self._subjects[index], self._on_disk[index])

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain list, which holds neither the job nor a temporary file."""
        return list, (list(self),)

    def _run(self) -> Iterator[Any]:
        """Every row's value, in order."""
        failed = FailedRows()
        for row, value in enumerate(_in_order(self._values())):
            if (cause := failure_cause(value)) is not None:
                failed.add(row, cause)
            yield value
        failed.refuse_if_all(len(self))


def map_rows(
    job: RowJob[Result],
    texts: Sequence[str],
    *,
    contexts: Sequence[str] | None = None,
    docs: Sequence[str] | None = None,
    cluster: WorkerPool | None = None,
) -> RowResults[Result]:
    """A job's result for each text. Its `work` gets rows of text, context and doc.

    Example:
        >>> def lengths(rows):
        ...     return [len(text) for text, _context, _doc in rows]
        >>> job = RowJob("Measuring", lengths, list, lambda text, n: n, lambda text, cause: 0)
        >>> list(map_rows(job, ["tea", "cocoa", "tea"]))
        [3, 5, 3]
    """
    rows = TextRows(texts, contexts, docs, cluster)
    return RowResults(job, texts, partial(rows.values, job), rows)


def run_batches(
    job: RowJob[Any], batches: Iterable[RowBatch], row_count: int, cluster: WorkerPool | None
) -> Iterator[tuple[int, Any]]:
    """The position and value of each row that the batches answer."""
    values: list[Any] = []
    for batch, own in batch_results(job, batches, row_count, cluster):
        if batch.restarts:
            values = []
        values += own
        yield from ((row, values[at]) for row, at in batch.answers.items())


def batch_results(
    job: RowJob[Any],
    batches: Iterable[RowBatch],
    row_count: int,
    cluster: WorkerPool | None,
    pack: Callable[[Sequence[Any], list[Any]], Any] = lambda _rows, values: values,
) -> Iterator[tuple[RowBatch, Any]]:
    """Each batch with its values, or the JSON that `pack` makes of them. A stopped run resumes."""
    started: deque[RowBatch] = deque()
    checkpoints: list[Checkpoint] = []
    rows_left, batch_size = row_count, 1

    @cache
    def job_key() -> str:
        return digest(code_digest(), *map(repr, job.fingerprint()))

    def tasks() -> Iterator[BatchTask]:
        nonlocal rows_left, batch_size
        for number, batch in enumerate(batches):
            batch_size = len(batch.answers)
            rows_left -= batch_size
            name, checkpoint = f"rows from {next(iter(batch.answers)) + 1}", None
            if cluster or number >= job.unsaved_batches:
                checkpoint = Checkpoint(RUNS.folder(), name, [job_key(), batch.rows])
                checkpoints.append(checkpoint)
            started.append(batch)
            yield BatchTask(name, batch.rows, checkpoint)

    job_work = job.work  # Workers are sent no more of the job than this.

    def work(rows: Sequence[Any]) -> Any:
        return pack(rows, _work_around_failures(job_work, row_count, rows))

    is_resumed = False
    pool = cluster or LocalWorkers(lambda: rows_left / batch_size)
    with closing(run_tasks(work, tasks(), pool, in_order=True)) as outcomes, ExitStack() as bar:
        advance, outcome = None, next(outcomes, None)
        while outcome:
            if outcome.resumed and not is_resumed:
                logger.info("Resuming a run that was stopped")
                is_resumed = True
            batch = started.popleft()
            yield batch, outcome.result
            # The first batch may show bars of its own. Only a longer run needs one for the whole.
            if len(batch.answers) < row_count:
                advance = advance or bar.enter_context(progress(job.description, row_count))
                advance(len(batch.answers))
            with reporting_progress_to(lambda *_: None):
                outcome = next(outcomes, None)
    for checkpoint in checkpoints:
        checkpoint.path.unlink(missing_ok=True)


def _rows_by_document(docs: Sequence[str]) -> tuple[list[Sequence[int]], Iterable[Sequence[int]]]:
    """The rows of each huge document; and those of the others, each where its first row is."""
    rows: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
    for row, doc in enumerate(docs):
        if doc:
            rows[doc].append(row)
    huge = [doc for doc in rows if len(rows[doc]) > _MOST_BATCH_ROWS]
    others = (rows.pop(doc, ()) if doc else (row,) for row, doc in enumerate(docs))
    return [rows.pop(doc) for doc in huge], others


def _batches(groups: Iterable[Iterable[tuple[int, Cells]]], weight: int) -> Iterator[RowBatch]:
    """Batches of distinct rows, each of about `BATCH_LOAD`, that split no group."""
    seen: dict[Cells, int] = {}
    batch, load, seen_load = RowBatch(), 0, 0
    for group in groups:
        for row, content in group:
            if content not in seen:
                text, context, _ = content
                seen[content] = len(seen)
                batch.rows.append(content)
                load += weight * (1 + (len(text) + len(context)) // 100)
            batch.answers[row] = seen[content]
        if load >= BATCH_LOAD or len(batch.answers) >= _MOST_BATCH_ROWS:
            yield batch
            seen_load += load
            batch, load = RowBatch(restarts=seen_load > _DEDUPLICATED_LOAD), 0
            if batch.restarts:
                seen, seen_load = {}, 0
    if batch.answers:
        yield batch


def _in_order(values: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    """The rows of a document may lie far apart, so those that come early wait on disk."""
    early: list[Any] | None = None
    places: dict[int, int] = {}
    due = 0
    for row, value in values:
        if row != due:
            early = spool() if early is None else early
            places[row] = len(early)
            early.append(value)
            continue
        yield value
        due += 1
        while early and due in places:
            yield early[places.pop(due)]
            due += 1


def _work_around_failures(work: Work, row_count: int, rows: Sequence[Any]) -> list[Any]:
    """Each row's value, or a record of its failure. If the whole input fails, so does this."""
    with one_blas_thread:
        try:
            return list(work(rows))
        except _NEVER_A_ROWS_FAULT:
            raise
        except Exception:
            failures = _failing_rows(work, rows)
            if len(failures) == row_count:
                raise
        # The rest run together, as those of one document must.
        values = iter(work([row for at, row in enumerate(rows) if at not in failures]))
        return [
            {_FAILURE: failures[at]} if at in failures else next(values) for at in range(len(rows))
        ]


def _failing_rows(work: Work, rows: Sequence[Any]) -> dict[int, str]:
    """The cause for each row that fails alone, found by bisection."""
    failures: dict[int, str] = {}
    suspects, any_succeeded = [range(len(rows))], False
    while suspects:
        span = suspects.pop()
        try:
            list(work([rows[at] for at in span]))
            any_succeeded = True
        except _NEVER_A_ROWS_FAULT:
            raise
        except Exception as error:
            if not span or (len(failures) >= _HOPELESS_FAILURES and not any_succeeded):
                raise
            if len(span) == 1:
                failures[span[0]] = describe_error(error)
            else:
                middle = len(span) // 2
                suspects += span[middle:], span[:middle]
    return failures
