"""The word lists, by language.

English has them all, and they are applied to text in any language. Little else matches them, so
there a name's words are compared without case or accents, and phrases end at punctuation.
"""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class WordLists:
    """The closed classes of one language's words, in lower case.

    Attributes:
        articles: The definite and indefinite articles.
        quantifiers: Words that stand where an article does, and say how many.
        coordinators: Words that join the items of a list.
        prepositions: Those that are common within names. A name's head word comes before them.
        ignored_in_names: They say nothing about which term is meant.
        ignored_in_initials: They give no letter to an abbreviation.
        function_words: The other words that carry no content.
        phrase_ends: Words before which the first noun phrase of a definition ends.
        irregular_participles: Past participles that a rule would miss.
        prefixes: They are part of their word, with or without a hyphen.
        equivalents: Irregular plurals, numerals and spellings, each with the form to compare.
        sign_names: The word that each sign is read as.
    """

    articles: frozenset[str]
    quantifiers: frozenset[str]
    coordinators: frozenset[str]
    prepositions: frozenset[str]
    ignored_in_names: frozenset[str]
    ignored_in_initials: frozenset[str]
    function_words: frozenset[str]
    phrase_ends: frozenset[str]
    irregular_participles: frozenset[str]
    prefixes: frozenset[str]
    equivalents: Mapping[str, str]
    sign_names: Mapping[str, str]


def word_set(text: str) -> frozenset[str]:
    """The words of a list that is written with spaces between them."""
    return frozenset(text.split())


def _numerals(text: str) -> dict[str, str]:
    """The digits for some words that count from one."""
    return {word: str(number) for number, word in enumerate(text.split(), 1)}


ENGLISH = WordLists(
    articles=word_set("a an the"),
    quantifiers=word_set("all each every some"),
    coordinators=word_set("and nor or"),
    prepositions=word_set("at by for from in of on to with without"),
    ignored_in_names=word_set("of the"),
    ignored_in_initials=word_set("and for of the"),
    function_words=word_set(
        """about above after again against all almost also although always among another any are as
        be because been before being below between both but can could did do does during each either
        et al few further had has have having he her here him his how however if including into is
        it its itself may me might more most much must my neither no not now off often once only
        other our out over own per same several she should since so some such than that their them
        then there therefore these they this those though through thus too under until up upon us
        using versus very via was we were what when where whereas whether which while who whom whose
        why will within would yet you your"""
    ),
    # Most words in -ing are nouns in a definition ("building in which"); these few never are.
    phrase_ends=word_set(
        """about across after against along among around as at because before between by can during
        especially for from has have if in into is are like may of on onto over per so such than
        that through to under upon used usually via when where whereby wherein which while who
        whose with within without capable responsible able
        arising belonging comprising consisting containing having including involving occurring
        pertaining relating resulting"""
    ),
    irregular_participles=word_set("built drawn found given grown held known made taken worn"),
    prefixes=word_set(
        "anti co extra hyper hypo inter intra micro multi non peri post pre semi sub"
    ),
    equivalents={
        **_numerals("i ii iii iv v vi vii viii ix"),
        "xi": "11",
        "xii": "12",
        **_numerals("one two three four five six seven eight nine ten eleven twelve"),
        **_numerals(
            "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
        ),
        "children": "child",
        "feet": "foot",
        "geese": "goose",
        "men": "man",
        "mice": "mouse",
        "teeth": "tooth",
        "women": "woman",
        **{f"{stem}ves": f"{stem}f" for stem in word_set("cal hal hoo lea loa scar shel thie wol")},
        **{f"{stem}ves": f"{stem}fe" for stem in word_set("kni li midwi wi")},
        "crises": "crisis",
        "theses": "thesis",
        "grey": "gray",
        "plus": "positive",
        "minus": "negative",
    },
    sign_names={
        "+": "positive",
        "-": "negative",
        "#": "sharp",
        "*": "star",
        "'": "prime",
        "%": "percent",
    },
)

AFTER_SUSPENDED_HYPHEN = {
    "en": word_set("and nor or to"),
    "de": word_set("bzw oder u und"),
    "nl": word_set("en"),
}
"""By language, the words that show a hyphen to be no minus sign, as in "B- and T-cells"."""
