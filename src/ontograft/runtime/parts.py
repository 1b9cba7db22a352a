"""A part of the index as a file. Its type says how it is stored, so no file names a class:

an array, dense or sparse          is mapped
`Sequence[T]`, `Mapping[K, V]`     are mapped, and decode only the items that are asked for
`dict[str, T]`                     has each value stored as a `T`
a class                            is stored as its annotated attributes
any other type, such as a list     is decoded whole
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from ontograft.runtime.mapped import MappedDict, MappedList, read_tree, write_tree

_annotations = cache(get_type_hints)


def write_part(path: Path, part: object, part_type: Any) -> None:
    """Write a part, whole or not at all."""
    write_tree(path, _to_tree(part, part_type))


def read_part(path: Path, part_type: Any) -> Any:
    """The part in a file; None if it is missing or damaged."""
    try:
        tree = read_tree(path)
    except (OSError, ValueError):
        return None
    return _from_tree(tree, part_type)


def _is_sparse(hint: Any) -> bool:
    """By name, since SciPy is slow to import and few parts need it."""
    return getattr(hint, "__name__", "") == "csr_array"


def _attributes(hint: Any) -> dict[str, Any]:
    """The type of each attribute of a class. Those with slots are small, and are decoded whole."""
    return _annotations(hint) if isinstance(hint, type) and "__slots__" not in vars(hint) else {}


def _to_tree(value: Any, hint: Any) -> Any:
    origin = get_origin(hint)
    if origin is Sequence:
        return MappedList.encode(value)
    if origin is Mapping:
        return MappedDict.encode(value)
    if origin is dict:
        return {key: _to_tree(item, get_args(hint)[1]) for key, item in value.items()}
    if _is_sparse(hint):
        return (value.data, value.indices, value.indptr), value.shape
    if attributes := _attributes(hint):
        if lost := sorted(vars(value).keys() - attributes.keys() - set(dir(hint))):
            raise TypeError(f"{hint.__name__}.{lost[0]} needs an annotation, to be stored")
        return {name: _to_tree(getattr(value, name), own) for name, own in attributes.items()}
    return value


def _from_tree(tree: Any, hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Sequence:
        return MappedList(arguments[0], *tree)
    if origin is Mapping:
        keys, values, *search = tree
        return MappedDict(
            MappedList(arguments[0], *keys), MappedList(arguments[1], *values), *search
        )
    if origin is dict:
        return {key: _from_tree(item, arguments[1]) for key, item in tree.items()}
    if hint is np.ndarray:
        return tree
    if _is_sparse(hint):
        return hint(tuple(tree[0]), shape=tuple(tree[1]))
    if attributes := _attributes(hint):
        value = object.__new__(hint)
        vars(value).update({name: _from_tree(tree[name], own) for name, own in attributes.items()})
        return value
    return msgspec.convert(tree, hint)
