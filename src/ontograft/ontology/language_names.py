"""Language tags for the names by which files and columns state a language."""

_STATED = (
    "Arabic ar ara, Bulgarian bg bul, Catalan ca, Chinese zh zho chi, Croatian hr hrv, "
    "Czech cs ces cze, Danish da dan, Dutch nl nld dut, English en eng, Estonian et est, "
    "Finnish fi fin, French fr fra fre, German de deu ger, Greek el ell gre, Hebrew he heb, "
    "Hindi hi hin, Hungarian hu hun, Icelandic is isl, Irish ga gle, Italian it ita, "
    "Japanese ja jpn, Korean ko kor, Latin la, Latvian lv lav, Lithuanian lt, Maltese mt mlt, "
    "Norwegian no nor, Bokmal nb nob, Nynorsk nn nno, Persian fa fas, Polish pl pol, "
    "Portuguese pt por, Romanian ro ron, Russian ru rus, Sami se sme, Serbian sr srp, "
    "Slovak sk slk, Slovenian sl slv, Spanish es spa, Swedish sv swe, Thai th tha, "
    "Turkish tr tur, Ukrainian uk ukr, Vietnamese vi vie, Welsh cy cym, Basque eu eus"
)
_ENTRIES = [entry.split() for entry in _STATED.split(", ")]
# Each language's tag, by its English name.
LANGUAGE_TAGS = {name: tag for name, tag, *_ in _ENTRIES}
_TAGS = {spelling.casefold(): entry[1] for entry in _ENTRIES for spelling in entry}


def language_code(text: str) -> str:
    """The tag of a common language, by its English name or an ISO 639 code; or else empty.

    >>> [language_code(text) for text in ("French", "FR", "fra", "code")]
    ['fr', 'fr', 'fr', '']
    """
    return _TAGS.get(text.casefold(), "")
