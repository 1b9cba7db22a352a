"""The errors that users can act on. The command shows each as one line, with no traceback.

A message names an option through `option`, so that each interface can use its own spelling.
"""

import copyreg
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Spelling = Callable[[str], str]


def _as_keyword(name: str) -> str:
    return f"{name}="


# One for the whole process, so that it holds in every thread that a command starts.
_spelling: Spelling = _as_keyword
spelling_here: ContextVar[Spelling | None] = ContextVar("spelling_here", default=None)
"""Takes its place for one request, as the review page needs."""


def option(name: str) -> str:
    """How a message should name an option: a keyword in Python, and a flag in the command.

    >>> option("min_confidence")
    'min_confidence='
    >>> with options_spelt(str.upper):
    ...     option("min_confidence")
    'MIN_CONFIDENCE'
    """
    return (spelling_here.get() or _spelling)(name)


def option_spelling() -> Spelling:
    """The spelling in use, to hand to another process."""
    return _spelling


@contextmanager
def options_spelt(spelling: Spelling) -> Iterator[None]:
    """Until the block ends, `option` spells each Python keyword in this way, in every thread."""
    global _spelling
    previous, _spelling = _spelling, spelling
    try:
        yield
    finally:
        _spelling = previous


class OntograftError(Exception):
    """A request that cannot be carried out; the message says why."""

    def __reduce__(self) -> tuple[Any, ...]:
        """To cross between processes. The default would hand a subclass only the message."""
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]


class InputError(OntograftError, ValueError):
    """A fault in a user's file or data frame.

    Attributes:
        source: The name of the file.
        place: Where the fault is, such as "row 1"; or empty.
        cause: What is wrong.

    >>> print(InputError("terms.csv", "no column 'label'", place="row 1"))
    terms.csv, row 1: no column 'label'
    """

    def __init__(self, source: object, cause: str, place: str = "") -> None:
        super().__init__(f"{source}{', ' + place if place else ''}: {cause}")
        self.source, self.cause, self.place = str(source), cause, place


class OptionError(OntograftError, ValueError):
    """An argument or setting is out of range, unknown, or at odds with another."""


class UnknownTermError(OntograftError, ValueError):
    """An id or label names no live term or relation of the ontology, or more than one."""


class OutputError(OntograftError, ValueError):
    """An output cannot be written: its format cannot hold the result, or it would replace work."""


class DecisionError(OntograftError, ValueError):
    """Decisions cannot become changes, as when they form a cycle or change another's term."""


class ModelError(OntograftError, ValueError):
    """A model cannot be found or run, or does not suit the job."""


class LimitError(OntograftError, ValueError):
    """An input is past a limit that the manual states."""


class ClusterError(OntograftError):
    """A cluster cannot be reached, or its workers cannot do the work."""


class MissingExtraError(OntograftError):
    """A feature needs packages that the base install leaves out."""

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(
            f"{purpose} needs the '{extra}' extra; "
            f"in the ontograft folder, run: pip install '.[{extra}]'"
        )
