"""The words by which each language denies something, for `annotate`'s negation."""

# ruff: noqa: RUF001

from typing import NamedTuple

from ontograft.text.grammars import primary_language


class NegationCues(NamedTuple):
    """One language's words, as alternatives of a regular expression.

    Attributes:
        before: Cues that deny what follows them, as far as their clause goes.
        after: Predicates that deny what stands before them.
        answers: What a form gives for "no".
        presence: What a form may put after a field's name, as in "Mould present: no".
        conjunctions: The words for "and".
        alternatives: The words that close a list of denied items, as "or" does.
        ends: Words that end a cue's scope.
        adjacent: Cues that deny only the next thing.
        suffixes: They deny the word that they are joined to.
    """

    before: str
    after: str
    answers: str
    presence: str
    conjunctions: str
    alternatives: str
    ends: str
    adjacent: str = "(?!)"
    suffixes: str = "(?!)"


_ENGLISH_FOUND = (
    "present|found|seen|observed|detected|detectable|noted|reported|identified|visible|evident"
)
_ENGLISH = NegationCues(
    before=(
        r"no(?! (?:change|increase|decrease|difference|effect|doubt|longer|improvement)s?\b|\.)"
        r"|(?:not(?! (?:only|just|necessarily|(?:be )?(?:rule|exclude)d?)\b)|\w+n['\u2019]t|never)"
        r"(?: (?:yet |ever )?(?:had|developed|showed))?"
        r"|without|w/o|neither|nor|none of|nil|den(?:y|ies|ied|ying)|absence of|lack(?:s|ed|ing)?"
        r"|free (?:of|from)|(?:neg(?:ative)?|(?<=-)ve) for|(?:pertinent )?negatives(?=:)|ruled out"
        r"|devoid of|(?:absent|negative)(?=:)|fail(?:s|ed)? to (?:find|show|reveal|detect)"
    ),
    after=(
        r"(?:is|are|was|were|(?:has|have|had) been|could) "
        r"(?:absent|lacking|excluded|ruled out|denied"
        rf"|(?:not|never|no longer) (?:be )?(?:{_ENGLISH_FOUND}|used|added))"
    ),
    answers=(
        r"no|none|nil|never|absent|neg(?:ative)?|denie[sd]|false|excluded|ruled out|non-?reactive"
        rf"|(?:not|none) (?:{_ENGLISH_FOUND})"
    ),
    presence=_ENGLISH_FOUND,
    conjunctions="and",
    alternatives="n?or",
    ends=(
        r"but|however|although|though|except|apart|yet|which|who|whereas|while|despite|because"
        r"|only|just|than|in|among|is|are|was|were|ha[sd]|developed|showed|reports|reported|admits"
        r"|endorses|complains|positive for|and (?:the|an?|we|it)"
    ),
    adjacent="absent|zero",
    suffixes=r"[- ]free\b(?! (?:of|from)\b)|-negative| ?-ve",
)

_GERMAN_FOUND = "vorhanden|festgestellt|feststellbar|nachgewiesen|nachweisbar|gefunden|erkennbar"
_GERMAN = NegationCues(
    before=r"kein\w{0,2}|ohne|nicht(?! (?:nur|ausgeschlossen|auszuschlie\w+))|nie|weder|verneint"
    r"|frei von",
    after=r"(?:(?:wurden?|ist|sind|war|waren|konnten?|liegt|liegen|lag) )?"
    rf"(?:nicht (?:mehr )?(?:{_GERMAN_FOUND}|enthalten|vor(?= ?[.,;]))|(?<!nicht )ausgeschlossen)",
    answers=rf"nein|keine?|negativ|verneint|nicht (?:{_GERMAN_FOUND})",
    presence=_GERMAN_FOUND,
    conjunctions="und|sowie",
    alternatives="oder|noch",
    ends="aber|jedoch|sondern|außer|dafür",
    suffixes=r"-?(?:frei|los)(?:e[mnrs]?)?|-negativ\w{0,2}",
)
_DUTCH = NegationCues(
    before="geen|zonder|niet(?! (?:alleen|uitgesloten))|nooit|vrij van",
    after=r"(?:(?:is|zijn|was|werd) )?"
    r"(?:niet (?:aanwezig|gevonden|aangetoond)|(?<!niet )(?:afwezig|uitgesloten))",
    answers="nee|geen|negatief|afwezig",
    presence="aanwezig",
    conjunctions="en",
    alternatives="of|noch",
    ends="maar|wel|behalve",
    suffixes="-?(?:vrije?|loos|loze)",
)
_SPANISH = NegationCues(
    before=r"no(?! s[oó]lo| se (?:puede )?descarta)|sin(?! embargo)|ni|niega|nunca|ausencia de"
    r"|(?<!no )se descart[aó]n?|libres? de|negativ[oa] para",
    after=r"(?:(?:está|están|fue) )?(?<!no )(?:ausentes?|descartad[oa]s?|no detectad[oa]s?)",
    answers="no|ningun[oa]|negativ[oa]|ausentes?",
    presence="presentes?",
    conjunctions="y",
    alternatives="o|ni",
    ends="pero|sino|salvo|excepto|aunque",
)
_FRENCH = NegationCues(
    before="pas(?! seulement)|sans(?! doute)|ni|aucune?|jamais|absence|exempte?s? d[e']",
    after=r"(?:(?:est|sont|était) )?(?<!pas )(?<!non )"
    r"(?:absente?s?|exclue?s?|non (?:détecté|retrouvé)e?s?)",
    answers="non|aucune?|négati(?:f|ve)|absente?s?|néant",
    presence="présente?s?",
    conjunctions="et",
    alternatives="ou|ni",
    ends="mais|sauf",
)
_ITALIAN = NegationCues(
    before="non(?! solo| si esclude)|senza|né|nessun[ao]?|nega|assenza|priv[aeio] di",
    after=r"(?:(?:è|sono) )?(?<!non )(?<!non è )(?:assent[ei]|esclus[aeio]|non rilevat[aeio])",
    answers="no|assent[ei]|negativ[ao]",
    presence="present[ei]",
    conjunctions="e",
    alternatives="o|né",
    ends="ma|però|tranne",
)
_PORTUGUESE = NegationCues(
    before="não(?! só| se descarta)|sem|nem|nega|nunca|ausência d[aeo]|livres? de",
    after=r"(?<!não )(?:ausentes?|descartad[oa]s?|não detectad[oa]s?)",
    answers="não|ausentes?|negativ[oa]",
    presence="presentes?",
    conjunctions="e",
    alternatives="ou|nem",
    ends="mas|porém|exceto",
)
_RUSSIAN = NegationCues(
    before="нет|без|не(?! только| исключ)|ни|отрицает|отсутстви[еи]",
    after=r"(?:не (?:было|(?:выявлен|обнаружен|найден)[аоы]?|(?:отмеча|наблюда)[ею]тся)"
    r"|(?<!не )(?:отсутству[ею]т|исключ[её]н[аоы]?))(?= ?(?:[.,;)\r\n]|\Z))",
    answers="нет|отсутству[ею]т|отрицает",
    presence="(?!)",
    conjunctions="и",
    alternatives="или|ни",
    ends="но|а|однако|кроме",
)
_POLISH = NegationCues(
    before="bez|brak|nie(?! tylko| wyklucz)|ani|neguje",
    after=r"nieobecn[aey]",
    answers="nie|brak|ujemn[aey]",
    presence="obecn[aey]",
    conjunctions="i|oraz",
    alternatives="lub|albo|ani",
    ends="ale|lecz|jednak|oprócz",
)
_SCANDINAVIAN = NegationCues(
    before="ing(?:en|et|a)|intet|utan|uden|uten|inte|ikke|ej|aldri?g|aldri|varken|h?verken",
    after="saknas",
    answers="ne[ij]|ing(?:en|et|a)|negativ",
    presence="(?!)",
    conjunctions="och|og",
    alternatives="eller",
    ends="men|förutom|undtagen|unntatt",
    suffixes="-?fri(?:tt?|[ae])?",
)
_BY_LANGUAGE = {
    "da": _SCANDINAVIAN,
    "de": _GERMAN,
    "es": _SPANISH,
    "fr": _FRENCH,
    "it": _ITALIAN,
    "nl": _DUTCH,
    "no": _SCANDINAVIAN,
    "pl": _POLISH,
    "pt": _PORTUGUESE,
    "ru": _RUSSIAN,
    "sv": _SCANDINAVIAN,
}


def negation_cues(language: str) -> NegationCues:
    """The cues for a language's tag; those of English for one that has none."""
    return _BY_LANGUAGE.get(primary_language(language.lower()), _ENGLISH)
