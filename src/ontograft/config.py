"""Settings that users type, in a TOML file or after `--set`, checked against a dataclass."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, Literal, TypeVar, get_origin

from ontograft.errors import InputError, OntograftError
from ontograft.files import FilePath, decode, read_bytes

Settings = TypeVar("Settings")


def read_toml(path: FilePath) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(read_bytes(path), str(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(path, f"not TOML: {error}") from None


def assignments(texts: Iterable[str]) -> dict[str, str]:
    """The names and values of `NAME=VALUE` texts.

    >>> assignments(["ratio = 0.5"])
    {'ratio': '0.5'}
    """
    values = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise OntograftError(f"{text!r} is not NAME=VALUE")
        values[name] = value
    return values


def key(name: str) -> str:
    """A setting's name as a field spells it.

    >>> key("Hard-Mining")
    'hard_mining'
    """
    return name.lower().replace("-", "_")


def typed(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """A dataclass from named values. An unknown name or a wrong value is refused by name."""
    from pydantic import TypeAdapter, ValidationError

    types = {field.name: field.type for field in fields(kind) if field.init}  # type: ignore[arg-type]
    given: dict[str, Any] = {}
    for name, value in values.items():
        if key(name) not in types:
            close = get_close_matches(key(name), types, n=1)
            hint = f"did you mean {close[0]}?" if close else f"choose among {', '.join(types)}"
            raise OntograftError(f"no setting {name!r}; {hint}")
        is_choice = get_origin(types[key(name)]) is Literal and isinstance(value, str)
        given[key(name)] = value.lower() if is_choice else value
    try:
        return TypeAdapter(kind).validate_python(given, extra="forbid")
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg'].lower()}" for e in error.errors())
        raise OntograftError("; ".join(faults)) from None
