"""Facts as sentences, from the frames in wording.toml."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from itertools import product

from ontograft.audit.triplets.facts import Fact
from ontograft.audit.triplets.names import Names

# A template is a sentence with slots, and a frame is all the templates of one line.
Frame = tuple[str, ...]

_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\{(?:(\w+) )?([XYPG])\}")
_FIELDS = {"X": "subject", "Y": "object", "P": "property", "G": "genus"}


@cache
def _wording() -> dict[str, dict[str, list[Frame]]]:
    lines = tomllib.loads((files(__package__) / "wording.toml").read_text())
    return {
        relation: {split: [_expand(line) for line in own] for split, own in splits.items()}
        for relation, splits in lines.items()
    }


def _expand(line: str) -> Frame:
    """
    >>> _expand("(no|some) {X} (is|can be)")
    ('no {X} is', 'no {X} can be', 'some {X} is', 'some {X} can be')
    """
    return tuple(map("".join, product(*(part.split("|") for part in _CHOICE.split(line)))))


def frames(fact: Fact, split: str) -> list[Frame]:
    """The ways to say a fact in a split. Only some relations have ways to deny them."""
    return _wording().get("not-" * fact.denied + fact.relation, {}).get(split, [])


def say(fact: Fact, template: str, names: Names) -> str:
    pattern, slots = _compile(template)
    text = pattern.format(*[names.forms[str(fact[field])][form] for field, form in slots])
    if text.startswith('"'):
        noun = "concept" if fact[slots[0][0]] in names.classes else "property"
        text = f"the {'term' if noun in template else noun} {text}"
    if text.partition(" ")[0].islower():  # Not "mRNA" or "pH".
        text = text[0].upper() + text[1:]
    return text + "."


@cache
def _compile(template: str) -> tuple[str, list[tuple[int, str]]]:
    slots = [(Fact._fields.index(_FIELDS[who]), form) for form, who in _SLOT.findall(template)]
    return _SLOT.sub("{}", template), slots
