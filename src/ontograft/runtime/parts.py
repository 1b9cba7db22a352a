"""A part of the index as a file. Its type says how it is stored, so no file names a class:

`Sequence[T]`, `Mapping[K, V]`     are mapped, and decode only the items that are asked for
an array, dense or sparse          is mapped
`Any`                              is an array, a number or a text; or a tuple or dict of those
a class of this package            has each attribute stored as its annotated type, or as `Any`
`dict[K, V]`, with V such a class  has each value stored so
any other type, such as a list     is decoded whole
"""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from ontograft.runtime.mapped import MappedDict, MappedList, read_tree, write_tree

_annotations = cache(get_type_hints)
_LIBRARIES_OF_ARRAYS = ("numpy", "scipy")
_BUILT_IN = "builtins"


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


def _to_tree(value: Any, hint: Any) -> Any:
    if get_origin(hint) is Sequence:
        return MappedList.encode(value)
    if get_origin(hint) is Mapping:
        return MappedDict.encode(value)
    if _is_tagged(hint):
        return _tagged(value)
    if _is_dict_of_objects(hint):
        return {key: _to_tree(item, get_args(hint)[1]) for key, item in value.items()}
    if hint.__module__ == _BUILT_IN:
        return value
    return {
        name: _to_tree(attribute, _annotations(hint).get(name, Any))
        for name, attribute in vars(value).items()
        if not isinstance(getattr(hint, name, None), cached_property)
    }


def _from_tree(tree: Any, hint: Any) -> Any:
    if get_origin(hint) is Sequence:
        return MappedList(*get_args(hint), *tree)
    if get_origin(hint) is Mapping:
        (key_type, value_type), (keys, values, *search) = get_args(hint), tree
        return MappedDict(MappedList(key_type, *keys), MappedList(value_type, *values), *search)
    if _is_tagged(hint):
        return _untagged(*tree)
    if _is_dict_of_objects(hint):
        return {key: _from_tree(item, get_args(hint)[1]) for key, item in tree.items()}
    if hint.__module__ == _BUILT_IN:
        return msgspec.convert(tree, hint)
    value = object.__new__(hint)
    for name, attribute in tree.items():
        vars(value)[name] = _from_tree(attribute, _annotations(hint).get(name, Any))
    return value


def _is_tagged(hint: Any) -> bool:
    """Whether a value of this type is stored with a tag that says what it is."""
    if get_origin(hint) is dict:
        return _is_tagged(get_args(hint)[1])
    return hint is Any or hint.__module__.startswith(_LIBRARIES_OF_ARRAYS)


def _is_dict_of_objects(hint: Any) -> bool:
    """Whether it is a dictionary whose values are of a plain class of this package."""
    if get_origin(hint) is not dict:
        return False
    value_type = get_args(hint)[1]
    is_ours = value_type.__module__.startswith("ontograft.")
    return is_ours and value_type.__bases__ == (object,) and not is_dataclass(value_type)


def _tagged(value: Any) -> tuple[str, Any]:
    if isinstance(value, np.generic):
        return "scalar", np.asarray(value)
    if isinstance(value, np.ndarray | int | float | str | None):
        return "plain", value
    if type(value) is dict:
        return "dict", {key: _tagged(item) for key, item in value.items()}
    if type(value) is tuple:
        return "tuple", list(map(_tagged, value))
    if type(value).__name__ in ("csr_array", "csc_array"):
        return value.format, (value.data, value.indices, value.indptr, *value.shape)
    raise TypeError(f"a {type(value).__name__} is stored only if its attribute is annotated")


def _untagged(tag: str, content: Any) -> Any:
    if tag == "scalar":
        return content[()]
    if tag == "plain":
        return content
    if tag == "dict":
        return {key: _untagged(*item) for key, item in content.items()}
    if tag == "tuple":
        return tuple(_untagged(*item) for item in content)
    from scipy import sparse  # It is slow to import, and few commands need it.

    layout = sparse.csr_array if tag == "csr" else sparse.csc_array
    return layout(tuple(content[:3]), shape=tuple(content[3:]))
