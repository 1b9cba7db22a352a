"""Coordinated names, such as "Bread Boxes & Bags", and the several names that they stand for."""

import re

_MAX_CONJUNCTS = 6
_MAX_CHARACTERS = 400
_COORDINATOR = re.compile(r",? (?:&|and|or|and/or) |/", re.IGNORECASE)
# "And" may join the parts of one thing, as in "hand, foot and mouth disease". These do not.
_ALTERNATIVES = re.compile(r" (?:&|or|and/or) ", re.IGNORECASE)
_CONJUNCTION = re.compile(r"[,&/]|\b(?:and|or)\b")
# As a conjunct, one of these is for the thing before it: "Printers & Accessories".
_DEPENDENT_NOUNS = frozenset(
    {"accessories", "equipment", "parts", "refills", "sets", "supplies", "tools"}
)


def conjuncts(label: str) -> list[str]:
    """Every reading of a coordinated name; none for another name.

    The words that open the first part may be shared by the others, and so may those that close
    the last part.

    >>> conjuncts("Pool Sweeps & Vacuums")
    ['Pool Sweeps', 'Vacuums', 'Pool Vacuums']
    >>> conjuncts("Ice Crusher & Shaver Accessories")[:2]
    ['Ice Crusher', 'Ice Crusher Accessories']
    """
    if not _COORDINATOR.search(label):
        return []
    pieces = (piece for part in _COORDINATOR.split(label) for piece in part.split(", "))
    parts = [piece.split() for piece in pieces if piece.strip()]
    if not 2 <= len(parts) <= _MAX_CONJUNCTS:
        return []
    opening, closing = parts[0][:-1], parts[-1][1:]
    readings = []
    for place, part in enumerate(parts):
        openings = [[], opening] if place else [[]]
        closings = [[], closing, closing[-1:]] if place < len(parts) - 1 else [[]]
        readings += [" ".join([*start, *part, *end]) for start in openings for end in closings]
    return list(dict.fromkeys(readings))


def likeliest_conjuncts(label: str) -> list[str]:
    """One reading for each part of a label, by where its plurals are. Another label is itself.

    >>> likeliest_conjuncts("Bread Boxes & Bags"), likeliest_conjuncts("Craft & Office Glue")
    (['Bread Boxes', 'Bread Bags'], ['Craft Glue', 'Office Glue'])
    >>> likeliest_conjuncts("Camping & Accessories")
    ['Camping', 'Camping Accessories']
    """
    parts = [part.split() for part in _CONJUNCTION.split(label[:_MAX_CHARACTERS]) if part.strip()]
    if not 1 < len(parts) <= _MAX_CONJUNCTS:
        return [label]
    first, last = parts[0], parts[-1]
    names = []
    for part in parts:
        if part is not last and len(last) > 1 and not part[-1].endswith("s"):
            names.append(part + last[1:])
        elif len(part) == 1 and part is not first and part[0].lower() in _DEPENDENT_NOUNS:
            names.append(first + part)
        elif len(part) == 1 and first[-1].endswith("s"):
            names.append(first[:-1] + part)
        else:
            names.append(part)
    return [" ".join(name) for name in names]


def alternatives(label: str) -> list[str]:
    """The names of which a label is the union; none for another label.

    >>> alternatives("cooking or brewing quality"), alternatives("salt and pepper")
    (['cooking quality', 'brewing quality'], [])
    """
    return likeliest_conjuncts(label) if _ALTERNATIVES.search(label) else []
