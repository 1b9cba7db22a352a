"""Abbreviations: those that a document defines, and the initials and codes of names.

Definitions are found as Schwartz and Hearst (2003) describe: the letters of a bracketed short form
are matched, from right to left, in the words before it.
"""

import re
from collections.abc import Callable, Mapping

from rapidfuzz.distance import Levenshtein

from ontograft.text.languages import ENGLISH
from ontograft.text.tokens import humanize, words

_BRACKETED = re.compile(r"[(\[]\s*([^\W_][\w/+-]{1,11})\s*(?:[;,][^()\[\]]{0,80})?[)\]]")
_REVERSED = re.compile(r"\b([A-Z][\w-]{1,9}) \(([^\W\d][\w' -]{5,80})\)")
_CITATION = re.compile(r"[A-Z][a-z]+,? (?:19|20)\d\d")
_CLAUSE_END = re.compile(r"[.;:!?,]\s|[()\[\]]")
_SHORT_FORM = re.compile(r"[^\W_]+(?:[-/][^\W_]+)*")
_PART = re.compile(r"[^-/]+")
_LOOK_BACK = 200
# How many abbreviations are written out within one long form, at all depths together. Without a
# limit, a chain of definitions that each use the last one twice would double at every step.
_MAX_NESTED = 8
# A longer word in capitals may be a misspelt word of a text that is all in capitals.
_MAX_NEAR_LETTERS = 6

_ELEMENTS = """H:hydrogen He:helium Li:lithium Be:beryllium B:boron C:carbon N:nitrogen O:oxygen
F:fluorine Ne:neon Na:sodium Mg:magnesium Al:aluminium Al:aluminum Si:silicon P:phosphorus S:sulfur
S:sulphur Cl:chlorine Ar:argon K:potassium Ca:calcium Sc:scandium Ti:titanium V:vanadium Cr:chromium
Mn:manganese Fe:iron Co:cobalt Ni:nickel Cu:copper Zn:zinc Ga:gallium Ge:germanium As:arsenic
Se:selenium Br:bromine Kr:krypton Rb:rubidium Sr:strontium Y:yttrium Zr:zirconium Nb:niobium
Mo:molybdenum Tc:technetium Ru:ruthenium Rh:rhodium Pd:palladium Ag:silver Cd:cadmium In:indium
Sn:tin Sb:antimony Te:tellurium I:iodine Xe:xenon Cs:caesium Cs:cesium Ba:barium La:lanthanum
Ce:cerium Pr:praseodymium Nd:neodymium Pm:promethium Sm:samarium Eu:europium Gd:gadolinium
Tb:terbium Dy:dysprosium Ho:holmium Er:erbium Tm:thulium Yb:ytterbium Lu:lutetium Hf:hafnium
Ta:tantalum W:tungsten Re:rhenium Os:osmium Ir:iridium Pt:platinum Au:gold Hg:mercury Tl:thallium
Pb:lead Bi:bismuth Po:polonium At:astatine Rn:radon Fr:francium Ra:radium Ac:actinium Th:thorium
Pa:protactinium U:uranium Np:neptunium Pu:plutonium Am:americium Cm:curium Bk:berkelium
Cf:californium Es:einsteinium Fm:fermium Md:mendelevium No:nobelium Lr:lawrencium Rf:rutherfordium
Db:dubnium Sg:seaborgium Bh:bohrium Hs:hassium Mt:meitnerium Ds:darmstadtium Rg:roentgenium
Cn:copernicium Nh:nihonium Fl:flerovium Mc:moscovium Lv:livermorium Ts:tennessine Og:oganesson"""
_SYMBOL_OF = {name: symbol for symbol, name in (each.split(":") for each in _ELEMENTS.split())}
ELEMENT_SYMBOLS = frozenset(_SYMBOL_OF.values())
"""Those of the chemical elements, which their names do not always spell."""


def is_short_form(word: str) -> bool:
    """Whether a word is written as abbreviations are.

    >>> [is_short_form(word) for word in ("DM", "RPCs", "mRNA", "Miller", "ANIRIDIA")]
    [True, True, True, False, False]
    """
    capitals = sum(map(str.isupper, word))
    return 2 <= len(word) <= 7 and capitals <= 6 and capitals * 2 >= len(word) and word[1:] != "s"


def find_abbreviations(text: str) -> dict[str, str]:
    """The long form of each abbreviation that the text defines.

    >>> find_abbreviations("in embryonic stem (ES) cells, the highest slopes (Miller et al., 1995)")
    {'ES': 'embryonic stem'}
    """
    found: dict[str, str] = {}
    if "(" not in text and "[" not in text:
        return found
    for match in _BRACKETED.finditer(text):
        short = match[1]
        if any(map(str.isupper, short)) and not _CITATION.match(text, match.start(1)):
            before = _CLAUSE_END.split(text[max(match.start() - _LOOK_BACK, 0) : match.start()])
            if long := _long_form(short, before[-1]):
                found.setdefault(_singular(short), long)
    for short, long in _REVERSED.findall(text):
        if is_short_form(short) and " " in long and _long_form(short, long) == long:
            found.setdefault(_singular(short), long)
    return found


def short_forms(text: str) -> list[str]:
    """The words in capitals, which may be initials.

    >>> short_forms("RPCs in ES-cell lines of A-T")
    ['RPC', 'ES', 'AT']
    """
    found = re.findall(r"\b([A-Z]{2,6}|[A-Z](?:-[A-Z])+)s?\b", text)
    return [short.replace("-", "") for short in found]


def _singular(short: str) -> str:
    return short[:-1] if short.endswith("s") and short[-2:-1].isupper() else short


def _long_form(short: str, before: str) -> str:
    """The shortest end of `before` that holds the letters in order, the first opening a word."""
    letters = [letter for letter in _singular(short).lower() if letter.isalnum()]
    text = " ".join(before.split()[-min(len(letters) + 5, len(letters) * 2) :])
    words = list(re.finditer(r"[^\W_]+", text))[-len(letters) :]
    first_letters = [word[0][0].lower() for word in words]
    place = len(text)
    for index in reversed(range(len(letters))):
        place -= 1
        while place >= 0 and (
            text[place].lower() != letters[index]
            or (index == 0 and place > 0 and text[place - 1].isalnum())
        ):
            place -= 1
    # Whole initials count in any order, as in "myotonic dystrophy (DM)".
    if sorted(first_letters) == sorted(letters):
        place = words[0].start()
    if place < 0:
        return ""
    long = text[text.rfind(" ", 0, place) + 1 :]
    return long if len(long) > len(short) + 1 and short not in long.split() else ""


def abbreviation_uses(text: str, defined: Mapping[str, str]) -> list[tuple[int, int, str]]:
    """The start, end and long form of each use of a defined abbreviation."""
    found = []
    for match in _SHORT_FORM.finditer(text) if defined else ():
        if match[0].islower():
            continue
        # "ES-cell" is looked up whole, and then part by part.
        is_defined = _singular(match[0]) in defined
        for part in [match] if is_defined else _PART.finditer(text, *match.span()):
            if long := defined.get(_singular(part[0])):
                found.append((*part.span(), long))
    return found


def expand_abbreviations(text: str, defined: Mapping[str, str]) -> str:
    """The text with its abbreviations written out, and dropped where they follow their long form.

    >>> expand_abbreviations("ES cells", {"ES": "embryonic stem"})
    'embryonic stem cells'
    >>> expand_abbreviations("stem (ST) cell", {"ST": "stem"})
    'stem cell'
    """
    return _replace_uses(
        text, abbreviation_uses(text, defined), lambda long: _expand_long_form(long, defined)
    )


def _expand_long_form(
    long: str, defined: Mapping[str, str], outer: tuple[str, ...] = (), limit: int = _MAX_NESTED
) -> str:
    """A long form with its own abbreviations written out, if there are no more than `limit`.

    `outer` holds the long forms that it stands within, which it cannot use.
    """
    outer = (*outer, long)
    uses = [use for use in abbreviation_uses(long, defined) if use[2] not in outer]
    if not 0 < len(uses) <= limit:
        return long
    share = limit // len(uses) - 1
    return _replace_uses(long, uses, lambda inner: _expand_long_form(inner, defined, outer, share))


def _replace_uses(text: str, uses: list[tuple[int, int, str]], write: Callable[[str], str]) -> str:
    for start, end, long in reversed(uses):
        if text[start - 1 : start] == "(" and text[end : end + 1] == ")":
            text = text[: start - 1].rstrip() + text[end + 1 :]
        else:
            text = text[:start] + write(long) + text[end:]
    return text


def is_code(text: str) -> bool:
    """Whether a whole name is a short form, such as NGO or Mg."""
    return text.isalpha() and (len(text) <= 2 or (len(text) <= 5 and text.isupper()))


def initials(name: str) -> str:
    """A name's initials, if there are enough of them to tell names apart.

    >>> initials("non-governmental organization"), initials("bus stop")
    ('NGO', '')
    """
    kept = (word for word in words(humanize(name)) if word not in ENGLISH.ignored_in_initials)
    letters = "".join(word[0] for word in kept)
    return letters.upper() if len(letters) > 2 else ""


def are_near_acronyms(first: str, second: str) -> bool:
    """Whether two written words are short forms that differ by one letter, which is no typo.

    >>> [are_near_acronyms(*pair) for pair in [("LDL", "HDL"), ("IgG", "IgM"), ("Cat", "Car")]]
    [True, True, False]
    """
    are_short = all(
        len(word) <= _MAX_NEAR_LETTERS and is_short_form(word) for word in (first, second)
    )
    return are_short and Levenshtein.distance(first.lower(), second.lower()) == 1


def are_other_elements(first: str, second: str) -> bool:
    """Whether two written words are two chemical elements, at least one of them by name.

    >>> are_other_elements("Ra", "Radon"), are_other_elements("Ra", "radium")
    (True, False)
    """
    symbols = {_SYMBOL_OF.get(word.lower(), word) for word in (first, second)}
    return len(symbols) == 2 and symbols <= ELEMENT_SYMBOLS and symbols != {first, second}


def code_similarity(code: str, name: str) -> float:
    """From 0 to 1, how well the letters of a name's first word give a code.

    A chemical element has its own symbol, and no other.

    >>> [code_similarity(*pair) for pair in [("JAN", "January"), ("km", "kilometre")]]
    [1.0, 0.8]
    >>> [code_similarity("Cu", name) for name in ("copper", "curium")]
    [1.0, 0.0]
    """
    word, *others = words(humanize(name)) or [""]
    if code in ELEMENT_SYMBOLS and word in _SYMBOL_OF:
        return float(_SYMBOL_OF[word] == code and others in ([], ["atom"], ["element"]))
    code = code.casefold()
    letters = iter(word)  # Each is passed once, so the code's must come in order.
    is_spelt = word.startswith(code[:1]) and all(letter in letters for letter in code)
    if len(word) <= len(code) or not is_spelt:
        return 0.0
    if len(code) == 1:
        return 0.7
    return 1.0 if word.startswith(code) else 0.8
