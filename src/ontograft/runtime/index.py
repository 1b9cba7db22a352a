"""The index of an ontology: whatever is costly to compute from it, each part in a file of its own.

A part is computed once, and later runs map its file into memory when they first need it. One that
is missing or damaged is computed again.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, wraps
from typing import Any, TypeVar, get_type_hints

from ontograft.runtime.cache import INDEXES, code_digest, digest
from ontograft.runtime.parallel import no_garbage_collection

T = TypeVar("T")
FORMAT_VERSION = 1


def subkey(key: str, *parts: object) -> str:
    """The key of something that also depends on some JSON values. An empty key stays empty.

    Nothing is stored under an empty key.
    """
    return key and digest(key, *parts)


def load_part(key: str, part_type: type[T]) -> T | None:
    """A stored part; None if it is missing or damaged."""
    if not key or not (path := INDEXES.path(_file_key(key))).is_file():
        return None
    from ontograft.runtime.parts import read_part  # A small ontology loads without NumPy.

    return read_part(path, part_type)


def save_part(key: str, part_type: type[T], part: T) -> None:
    """Store a part, unless it has a text that is not valid Unicode."""
    if key:
        from ontograft.runtime.parts import write_part

        saving = INDEXES.saving(_file_key(key))
        with suppress(UnicodeEncodeError), no_garbage_collection(), saving as path:
            write_part(path, part, part_type)


def stored(key: str, part_type: Any, compute: Callable[[], T]) -> T:
    """The part under a key, which is computed and saved if it is missing."""
    if (part := load_part(key, part_type)) is None:
        with no_garbage_collection():
            part = compute()
        save_part(key, part_type, part)
    return part


def stored_property(compute: Callable[[Any], T]) -> "cached_property[T]":
    """A `cached_property` that is kept in the index, as its annotated type.

    Its owner's `index_key` must stand for all that the value depends on, or be empty.
    """

    @wraps(compute)
    def load(owner: Any) -> T:
        key = subkey(owner.index_key, compute.__module__, compute.__qualname__)
        return stored(key, get_type_hints(compute)["return"], lambda: compute(owner))

    return cached_property(load)


def stored_attributes(owner: Any, key: str, build: Callable[[], None]) -> None:
    """Give an object the attributes that `build` sets: from the index, or else by calling it.

    The class annotates any of them that is not an array, a number, or a tuple or dict of those.
    """

    def compute() -> Any:
        earlier = set(vars(owner))
        build()
        part = object.__new__(type(owner))
        vars(part).update({name: own for name, own in vars(owner).items() if name not in earlier})
        return part

    key = subkey(key, build.__module__, build.__qualname__)
    vars(owner).update(vars(stored(key, type(owner), compute)))


def _file_key(key: str) -> str:
    """No part outlives the code that made it. Python's version brings its own Unicode tables."""
    return digest(FORMAT_VERSION, code_digest(), sys.version_info[:2], key)
