"""SPARQL queries: labelling a log, finding queries with the same answers, and a cache."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the cache starts without the encoder's libraries.
_HOMES = {
    "SparqlCache": "cache",
    "ask_cache": "cache",
    "label_log": "label",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
