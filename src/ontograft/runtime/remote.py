"""What a worker on this machine and one on a cluster share: how a job and its outcome travel."""

import logging
import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from inspect import ismethod
from typing import Any

import cloudpickle

from ontograft.errors import OntograftError, Spelling, options_spelt
from ontograft.runtime.parallel import no_garbage_collection
from ontograft.runtime.runner import describe_error

_LOCK_TYPE = type(threading.Lock())
_LRU_CACHE_TYPE = type(lru_cache(len))


class WorkPickler(cloudpickle.Pickler):
    """Pickles a function with all that it has built. Locks and methods' caches start afresh."""

    def dump(self, obj: Any) -> None:
        with no_garbage_collection():
            super().dump(obj)
        self.clear_memo()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, _LOCK_TYPE):
            return _new_lock, ()
        if isinstance(obj, _LRU_CACHE_TYPE) and ismethod(obj.__wrapped__):
            return _new_lru_cache, (obj.__wrapped__, obj.cache_parameters()["maxsize"])
        return super().reducer_override(obj)


def _new_lock() -> Any:
    return threading.Lock()


def _new_lru_cache(method: Callable[..., Any], size: int | None) -> Any:
    return lru_cache(size)(method)


@dataclass(frozen=True)
class CallOutcome:
    """What a function gave, or raised, and warned of. Nothing is raised to Dask, which logs it."""

    value: Any
    error: OntograftError | None
    warnings: list[str]


def packed_outcome(spelling: Spelling, function: Callable[..., Any], *arguments: Any) -> bytes:
    """Call a function, with options spelt as the client spells them, and pickle its `CallOutcome`.

    Dask would look through every list in an outcome that was not pickled.
    """
    logger, warnings = logging.getLogger("ontograft"), _WarningCollector()
    logger.addHandler(warnings)
    value, error = None, None
    try:
        with options_spelt(spelling):
            value = function(*arguments)
    except OntograftError as own:
        error = own
    except Exception as other:
        error = OntograftError(describe_error(other))
    finally:
        logger.removeHandler(warnings)
    return pickle.dumps(CallOutcome(value, error, warnings.messages))


class _WarningCollector(logging.Handler):
    """Keeps the warnings of the thread that made it."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())
