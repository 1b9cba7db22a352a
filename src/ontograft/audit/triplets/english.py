"""Labels as English: classes as noun phrases, and properties as verb phrases."""

import re
import tomllib
from collections.abc import Collection
from importlib.resources import files

from ontograft.text import readable

_LEXICON = {
    name: frozenset(text.split())
    for name, text in tomllib.loads((files(__package__) / "lexicon.toml").read_text()).items()
}
_PREPOSITIONS, _ADJECTIVES = _LEXICON["prepositions"], _LEXICON["adjectives"]
_MASS_ENDING = re.compile(r".{3}(ing|ness|ity|ology|graphy|metry|ics|ware|osis|ism|[ae]nce|ide)$")
_PLURAL = re.compile(r"[^sui'’]s$|[^aeiou]ae$")  # noqa: RUF001
_ADJECTIVE_ENDING = re.compile(r".{2}([^e]ed|ous|ical|ful|less|[ai]ble|ional|ar[iy]an|tic|ly)$")
_NO_NOUN_PHRASE = re.compile(r"[,:;&?!=<>{}\[\]\"*|]| [-/] |\.( |$)|^[\W\d]+( |$)|\)$")
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|one\b|once|uni(?![nmd])|unid[i]|u[bkrst][aeiou])[aeiou]|hour|hon[eo]|heir|8|1[18]\b"
)
_SPELT_OUT = re.compile(r"[A-Z]{1,4}(?![A-Za-z])|[a-z](?![a-z])")


def indefinite(noun: str) -> str:
    """
    >>> [indefinite(noun) for noun in ("oak", "unit", "mRNA", "hour", "B cell")]
    ['an oak', 'a unit', 'an mRNA', 'an hour', 'a B cell']
    """
    if _SPELT_OUT.match(noun):
        vowel = noun[0].lower() in "aefhilmnorsx"
    else:
        vowel = _VOWEL_SOUND.match(noun.lower()) is not None
    return f"{'an' if vowel else 'a'} {noun}"


def uncapitalised(label: str, proper: Collection[str] = ()) -> str:
    """A label in spaced words, of which only acronyms and `proper` names keep their capitals.

    >>> uncapitalised("ThinDNAStrand"), uncapitalised("French Restaurant", {"French"})
    ('thin DNA strand', 'French restaurant')
    """
    spaced = readable(re.sub(r"(?<=[a-z]{2})(?=[A-Z]{2})", "_", label)).split()
    parts = (part for word in spaced for part in readable(word).split())
    return " ".join(
        part.lower() if part[1:].islower() and part not in proper else part for part in parts
    )


def noun_forms(name: str, english: bool = True) -> dict[str, str]:
    """What fills a sentence's slots for a class. What is no singular noun phrase is quoted.

    >>> [noun_forms(name)["every"] for name in ("oak", "sea ice", "pine kernels")]
    ['every oak', 'all sea ice', 'every instance of "pine kernels"']
    """
    parts = name.split()
    end = next((n for n, word in enumerate(parts) if n and word in _PREPOSITIONS), len(parts))
    head = parts[end - 1].rpartition("-")[2]
    mass = head in _LEXICON["mass"] or (head not in _LEXICON["count"] and _MASS_ENDING.search(head))
    known = mass or head in _LEXICON["count"]
    odd = (
        _NO_NOUN_PHRASE.search(name)
        or parts[0].lower() in _LEXICON["determiners"]
        or parts[-1] in _PREPOSITIONS
        or "or" in parts[-2:]
        or "and" in parts[-2:]
        or head in _ADJECTIVES
        or (not known and (_PLURAL.search(head) or _ADJECTIVE_ENDING.search(head)))
        or (head.istitle() and len(head) > 2)
    )
    quoted = f'"{name}"'
    if odd or not english:
        noun, kind, mass = f"instance of {quoted}", quoted, False
    else:
        noun = kind = name
    return {
        "": noun,
        "kind": kind,
        "name": quoted,
        "a": noun if mass else indefinite(noun),
        "every": f"{'all' if mass else 'every'} {noun}",
        "each": f"{'all' if mass else 'each'} {noun}",
        "one": f"{'some' if mass else 'at least one'} {noun}",
    }


def verb_phrase(name: str, english: bool = True) -> tuple[str, str]:
    """What stands before and after the object when a property is said of one thing.

    >>> [" it".join(verb_phrase(name)) for name in ("part of", "has input", "develops from")]
    ['is part of it', 'has it as an input', 'develops from it']
    >>> [" it".join(verb_phrase(name)) for name in ("departure gate", "increases energy")]
    ['has it as its departure gate', 'is linked by "increases energy" to it']
    """
    phrase = _verb_phrase(name.split()) if english and not _NO_NOUN_PHRASE.search(name) else None
    return phrase or (f'is linked by "{name}" to', "")


def _verb_phrase(parts: list[str]) -> tuple[str, str] | None:
    first, last = next((w for w in parts if not w.endswith("ly")), parts[0]), parts[-1]
    rest = parts[1:] if parts[0] in ("is", "has") else parts
    if not rest or rest[0] in _PREPOSITIONS:
        return (" ".join(["is", *rest]), "") if len(rest) == 1 and first != "has" else None
    said, plural = " ".join(rest), _PLURAL.search(last)
    is_verb = first in _LEXICON["verbs"] or (
        _PLURAL.search(first) and parts[1:] == [last] and last in _PREPOSITIONS - {"of"}
    )
    if last in _PREPOSITIONS:
        if is_verb or first in ("has", "was"):
            return " ".join(parts), ""
        head = next((w for w in rest if not w.endswith("ly")), rest[0])
        if _is_adjective(head) and (len(rest) == 2 or last != "of" or head.endswith(("ed", "am"))):
            return f"is {said}", ""
        if last in ("of", "for", "to") and not _PLURAL.search(rest[-2]):
            bare = said == "part of" or rest[0] in _LEXICON["determiners"]
            return f"is {said if bare else indefinite(said)}", ""
        return None
    if is_verb:
        return (said, "") if first == last else None
    clause = not _LEXICON["clause"].isdisjoint(parts) or (len(rest) > 1 and _is_adjective(last))
    if clause or last.endswith("ed") or last in _ADJECTIVES:
        return None
    if first == "has" and not plural:
        return "has", f" as {indefinite(said)}"
    return "has", f" {'among' if plural else 'as'} its {said}"


def _is_adjective(word: str) -> bool:
    return word in _ADJECTIVES or _ADJECTIVE_ENDING.search(word) is not None
