"""What Cache-Control and its kin allow, as RFC 9111 has it for a shared cache."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

_DIRECTIVE = re.compile(r'([\w-]+)\s*(?:=\s*(?:"([^"]*)"|([^\s,]*)))?')


def directives(headers: Mapping[str, str]) -> dict[str, float]:
    """Each directive with its seconds, or 0 if it has none that can be read.

    >>> directives({"cache-control": 'Public, max-age="30"'})
    {'public': 0, 'max-age': 30.0}
    """
    text = headers.get("cache-control") or headers.get("pragma", "")
    found: dict[str, float] = {}
    for name, quoted, bare in _DIRECTIVE.findall(text.lower()):
        found[name] = min(_seconds(quoted or bare), found.get(name, math.inf))
    return found


def age(headers: Mapping[str, str]) -> float:
    """The time that a reply has already spent in other caches."""
    return _seconds(headers.get("age", ""))


def lifetime(headers: Mapping[str, str]) -> float:
    """The seconds for which the upstream lets a reply be reused from now."""
    stated = directives(headers)
    if not stated.keys().isdisjoint(["no-store", "no-cache", "private"]):
        return 0
    for name in ("s-maxage", "max-age"):
        if name in stated:
            return stated[name] - age(headers)
    if "expires" not in headers:
        return math.inf
    try:
        sent = _moment(headers["date"]) if "date" in headers else time.time()
        return _moment(headers["expires"]) - sent - age(headers)
    except (ValueError, OverflowError):
        return 0


def _seconds(text: str) -> float:
    return float(text) if text.isascii() and text.isdigit() else 0


def _moment(date: str) -> float:
    return parsedate_to_datetime(date).timestamp()
