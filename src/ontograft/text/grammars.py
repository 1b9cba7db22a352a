"""What is known of the grammar of languages other than English.

A language that is not listed here is inflected by its Snowball stemmer, if it has one.
"""

# ruff: noqa: RUF001

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ontograft.text.languages import ENGLISH
from ontograft.text.tokens import fold

_LETTERS = re.compile(r"[^\W\d_]+")
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_RUSSIAN_ALPHABET = re.compile("[\u0430-\u044f\u0451]")
_NOTHING = re.compile("(?!)")
_NAMES_SAMPLED = 5000
# A language is taken for that of some names if this many of them show it, and so large a share.
_MIN_TELLING_NAMES = 3
_MIN_TELLING_SHARE = 0.05
_LEAD_OVER_ENGLISH = 4


@dataclass(frozen=True)
class Grammar:
    """How one language's words are inflected and joined.

    Attributes:
        glossary: The English for each function word, so that one set of rules serves all
            languages. A full word that is spelt as an English function word gets capitals.
        inflection: Substitutions, in order, that take a word without case or accents to a form
            that only its inflections share. Without any, the Snowball stem serves.
        gender_marks: What is added to a noun so that it stands for both sexes.
        writes_compounds: Whether a compound is one word.
        suffixes: Endings that look like the last part of a compound, and are not.
        is_head_first: Whether a noun comes before what modifies it.
    """

    glossary: Mapping[str, str] = field(default_factory=dict)
    inflection: tuple[tuple[str, str], ...] = ()
    gender_marks: re.Pattern[str] = _NOTHING
    writes_compounds: bool = False
    suffixes: re.Pattern[str] = _NOTHING
    is_head_first: bool = False


def _glossary(text: str) -> dict[str, str]:
    """From entries such as "with: mit; and: und sowie"."""
    entries = (entry.split(":") for entry in text.split(";"))
    return {word: english.strip() for english, words in entries for word in words.split()}


# Most German words in -er are agents, and "Drucker" is no form of "Druck". These stems take it as
# the ending of an adjective or of a plural.
_GERMAN_STEMS_BEFORE_ER = """isch|lich|ig|al|iv|ell|ar|os|end|sam|haft|iert|^ge...+t|^rot|^grun
|^weiss|^schwarz|^blau|^gelb|^braun|gross|^klein|^alt|^neu|^hoh|^lang|^kurz|^akut|^kalt|^warm
|^frei|^suss|^hart|^weich|^erst|^zweit|beamt|^link|^recht|^inner|^ausser|^ober|^unter|kind|^ei|bild|feld
|haus|buch|blatt|glas|kraut|rind|huhn|kalb|lamm|mann|wald|land|rad|dach|fach|holz|korn|gut|kleid
|licht|lied|band|bad|gras|loch|volk|wort|amt|tuch|wurm|schild|nest|brett|strauch""".replace(
    "\n", ""
)

_GERMAN = Grammar(
    glossary=_glossary(
        """the: die das dem den ein eine einem einen; of: der des eines einer von vom;
        and: und sowie; or: oder bzw; with: mit; without: ohne; for: für fuer; in: in im ins;
        on: auf; at: an am bei beim; to: zu zum zur bis; from: aus ab; by: durch; over: über;
        under: unter; before: vor; after: nach; between: zwischen; against: gegen; as: als wie;
        during: während; no: kein keine keinem keinen keiner keines; not: nicht nie;
        neither: weder; nor: noch; but: aber sondern jedoch; except: außer ausgenommen;
        is: ist sind wird werden; was: war waren wurde wurden; has: hat haben hatte hatten;
        can: kann können; also: auch; that: dass; this: dies diese diesem diesen dieser dieses;
        it: es er sie; we: wir ich; itself: sich; their: sein seine ihr ihre; very: sehr;
        only: nur; about: um; if: wenn; NOT: not"""
    ),
    inflection=(
        (r"(?<=[aou])(?<![aeq]u)e", ""),  # An umlaut that is typed as "ae".
        (r"(?<=.{4})(?:frau(?:en)?|leute)$", "mann"),
        (r"(?<=..)([eoau]r|[a-z]t|og|nom|an|ef|ch)in(?:nen)?$", r"\1"),
        (rf"({_GERMAN_STEMS_BEFORE_ER})e(?:m|rn?)$", r"\1"),
        (r"(?<=...)(?:e|(?<=[elr])n|(?<![su])s){1,4}$", ""),
        (r"(?<=ni)ss$", ""),
    ),
    gender_marks=re.compile(
        r"(?<=\w{3})(?:(?:/-?|[*:_])(?:in(?:nen)?|[er])\b|\(-?(?:in(?:nen)?|[er])\))"
        r"|\(?\b[mw]/[mwf](?:/[dx])?\b\)?"
    ),
    writes_compounds=True,
    suffixes=re.compile(
        r"(?:[ens]{0,2}(?:s?chaft|heit|keit|lich|haft|los|bar|chen|lein)|i?er(?:ung|in|ei|en|t)"
        r"|.?(?:ung|isch|ik|isier)|inn|ist|ism|at?or|a?t?ion|end|ent|ant|iv|ig|al|ell)[a-z]{0,4}"
    ),
)

_DUTCH = Grammar(
    glossary=_glossary(
        """the: de het een; of: van der; and: en; or: of; with: met; without: zonder; for: voor;
        in: in; on: op; at: aan bij; to: naar tot te; from: uit; by: door; under: onder;
        after: na; between: tussen; against: tegen; as: als; no: geen; not: niet; nor: noch;
        but: maar; except: behalve; is: is zijn wordt worden; was: werd waren;
        has: heeft hebben; that: dat die; this: dit deze; also: ook; there: er; BEEN: been"""
    ),
    gender_marks=re.compile(r"\(?\bm/v(?:/x)?\b\)?"),
    writes_compounds=True,
    suffixes=re.compile(
        r"[ens]{0,2}(?:heid|heden|schap|lijk|baar|loos|ing|isch|ster|tje|atie)[a-z]{0,3}"
    ),
)

_SPANISH = Grammar(
    glossary=_glossary(
        """the: el la los las lo un una unos unas; of: de del; and: y e; or: o u; with: con;
        without: sin; for: para; in: en; on: sobre; to: a al hasta; from: desde; by: por;
        between: entre; against: contra; during: durante; after: tras; as: como;
        no: no ningún ninguna; nor: ni; but: pero sino; except: excepto salvo;
        is: es son está están; was: fue fueron; has: ha han hay tiene; that: que;
        this: este esta estos estas; their: su sus; itself: se; very: muy; more: más;
        also: también; other: otro otra otros otras"""
    ),
    inflection=((r"z$", "c"), (r"(?<=...)[es]{1,4}$", "")),
    gender_marks=re.compile(r"(?<=\w{3})(?:/-?as?\b|\(as?\))"),
    is_head_first=True,
)

_PORTUGUESE = Grammar(
    glossary=_glossary(
        """the: o a os as um uma; of: de do da dos das; and: e; or: ou; with: com; without: sem;
        for: para; in: em no na nos nas; on: sobre; to: ao aos à às até; from: desde;
        by: por pelo pela; between: entre; against: contra; during: durante; after: após;
        as: como; not: não; no: nenhum nenhuma; nor: nem; but: mas; except: exceto excepto;
        is: é são está; was: foi foram; has: tem há; that: que; this: este esta;
        their: seu sua seus suas; itself: se; more: mais"""
    ),
    inflection=(
        (r"[oa]es$", "ao"),
        (r"(?<=..[aeou])is$", "l"),
        (r"ns$", "m"),
        (r"(?<=...)[es]{1,4}$", ""),
    ),
    gender_marks=_SPANISH.gender_marks,
    is_head_first=True,
)

_FRENCH = Grammar(
    glossary=_glossary(
        """the: le la les l' un une; of: de du des d'; and: et; or: ou; with: avec;
        without: sans; for: pour; in: en dans; on: sur; to: à au aux; at: chez; by: par;
        under: sous; before: avant; after: après; between: entre; against: contre;
        during: pendant; as: comme; not: ne n' pas; no: aucun aucune; nor: ni; but: mais;
        except: sauf hors; is: est sont; has: ont; that: que qui qu'; this: ce cet cette ces;
        their: sa ses leur leurs; itself: se s'; it: il elle ils elles; we: nous; very: très;
        OR: or; BUT: but; AS: as"""
    ),
    inflection=((r"(?:(?<!e)aux|ail)$", "al"), (r"(?<=...)[sx]$", "")),
    gender_marks=re.compile(
        r"(?<=\w{3})(?:\u00b7(?:e|ne|euse|rice)s?\b|\(-?(?:e|ne|euse|rice)\))"
        r"|\(?\b[HFhf]/[HFhf]\b\)?"
    ),
    is_head_first=True,
)

_ITALIAN = Grammar(
    glossary=_glossary(
        """the: il lo la i gli le l' un uno una un';
        of: di d' del dello della dei degli delle dell'; and: e ed; or: o oppure; with: con;
        without: senza; for: per; in: in nel nello nella nei negli nelle nell';
        on: su sul sulla sui sulle sull'; to: a ad al allo alla ai agli alle all';
        from: da dal dalla dai dalle dall'; between: tra fra; against: contro; during: durante;
        after: dopo; as: come; not: non; no: nessun nessuna; nor: né; but: ma;
        except: eccetto tranne; is: è sono; has: ha hanno; that: che; this: questo questa;
        itself: si; more: più"""
    ),
    inflection=((r"(?<=...)(?:(?<=[cg])h)?i?[aeio]$", ""),),
    is_head_first=True,
)

_RUSSIAN = Grammar(
    glossary=_glossary(
        """and: и; or: или либо; with: с со; without: без; for: для; in: в во; on: на; to: к ко;
        from: из от; by: по; at: при у; about: о об; under: под; over: над; before: до перед;
        after: после за; between: между; against: против; through: через; as: как; not: не;
        no: нет; nor: ни; but: но а; except: кроме; was: был была было были;
        is: есть является являются; that: что который которая которое которые;
        this: это этот эта эти; their: его её ее их; it: он она оно они; we: мы;
        also: также тоже; very: очень; only: только"""
    ),
    inflection=(
        # The endings of nouns and adjectives, in which "й" is "и". They are stripped as often as
        # they occur, since the "ем" of "систем" is no ending, but looks like one.
        (r"(?<=...)(?:[ое]го|[ое]му|[аяиы]ми|[аяиыое]м|[аяиы]х|[ое]в|[аеиоуыьюя]){1,4}$", ""),
        # A fleeting vowel, as in "рынок" and "рынка".
        (r"(?<=..[^аеиоуыэюя])[оеь](?=[кцнлр]$)", ""),
    ),
)

_SCANDINAVIAN = Grammar(
    glossary=_glossary(
        """the: en ett et den det; of: av af; and: och og; or: eller; with: med;
        without: utan uden uten; for: för for; in: i inom; on: på; to: till til; from: från fra;
        not: inte ikke; no: ingen inga; but: men; is: är er; that: som att"""
    ),
    writes_compounds=True,
    suffixes=re.compile(r"[ens]{0,2}(?:het|hed|skap|skab|lig|ning|ing|else|isk|are)[a-z]{0,4}"),
)

GRAMMARS = {
    "da": _SCANDINAVIAN,
    "de": _GERMAN,
    "es": _SPANISH,
    "fi": Grammar(
        _glossary("and: ja sekä; or: tai; without: ilman; not: ei"), writes_compounds=True
    ),
    "fr": _FRENCH,
    "it": _ITALIAN,
    "nl": _DUTCH,
    "no": _SCANDINAVIAN,
    "pt": _PORTUGUESE,
    "ru": _RUSSIAN,
    "sv": _SCANDINAVIAN,
}
_GUESSED_BY_WORDS = ("de", "es", "fr", "it", "nl", "pt")


def primary_language(tag: str) -> str:
    """A language tag without its region or script.

    >>> primary_language("pt-br"), primary_language("nb")
    ('pt', 'no')
    """
    code = tag.partition("-")[0]
    return "no" if code in ("nb", "nn") else code


def guess_language(names: Iterable[str]) -> str:
    """The language of names that have no tags, by their script or their function words.

    It is English unless another is plain.

    >>> guess_language(["Obst und Gemüse", "Brot", "Saft mit Zucker", "Zubehör für Öfen"])
    'de'
    >>> guess_language(["fruit and nuts", "pain au chocolat", "pico de gallo", "tea"])
    'en'
    """
    sample = sorted(set(names))
    sample = [name.lower() for name in sample[:: 1 + len(sample) // _NAMES_SAMPLED]]
    cyrillic = [name for name in sample if _CYRILLIC.search(name)]
    if 2 * len(cyrillic) > len(sample):
        # The other languages in this script have letters that Russian lacks.
        foreign = sum(bool(_CYRILLIC.search(_RUSSIAN_ALPHABET.sub("", name))) for name in cyrillic)
        return "ru" if foreign <= _MIN_TELLING_SHARE * len(cyrillic) else "en"
    english = ENGLISH.function_words | ENGLISH.prepositions | ENGLISH.coordinators | {"the"}
    lists = {"en": english} | {code: GRAMMARS[code].glossary.keys() for code in _GUESSED_BY_WORDS}
    names_with: Counter[str] = Counter()
    for name in sample:
        # A function word stands between others, and a single letter there is often a subtype's.
        inner = {word for word in _LETTERS.findall(name)[1:-1] if word == "y" or fold(word)[1:]}
        names_with.update(code for code, words in lists.items() if not inner.isdisjoint(words))
    best = max(_GUESSED_BY_WORDS, key=names_with.__getitem__)
    needed = (
        _MIN_TELLING_NAMES,
        _MIN_TELLING_SHARE * len(sample),
        _LEAD_OVER_ENGLISH * names_with["en"],
    )
    return best if names_with[best] >= max(needed) else "en"
