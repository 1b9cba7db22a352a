"""Progress bars on standard error, shown only in a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
ProgressCallback = Callable[[str, float], None]
_watcher: ContextVar[ProgressCallback | None] = ContextVar("watcher", default=None)


@contextmanager
def reporting_progress_to(watcher: ProgressCallback) -> Iterator[None]:
    """Within the block, this thread draws no bar and tells `watcher` each task's share done."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """A bar for the length of the block; call the yielded function with each amount done."""
    if watcher := _watcher.get():
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            watcher(description, done / (total or 1))

        advance(0)
        yield advance
        return
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


def tracked(description: str, items: Iterable[T], total: int) -> Iterator[T]:
    """The items, with a bar that starts once the first has come, so that setting up has its own."""
    rest = iter(items)
    yield from islice(rest, 1)
    with progress(description, total - 1) as advance:
        for item in rest:
            yield item
            advance(1)
