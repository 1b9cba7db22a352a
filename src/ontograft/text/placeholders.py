"""What people write in a cell in place of a value: that it is missing, or that it is a control.

A text is a placeholder if it has one of the telling words, and otherwise only the words that go
with them. So "healthy donor 3" is one, and "normal pressure" and "pest control" are not.
"""

import re

from ontograft.text.languages import word_set
from ontograft.text.tokens import fold

_MAX_CHARACTERS = 80
_LETTERS = re.compile(r"[^\W\d_]+")


MISSING = "a missing value"
CONTROL = "a control"


def _words(text: str) -> frozenset[str]:
    return word_set(fold(text))


# Whole cells, without their spaces and marks. A spreadsheet's errors start with "#".
_MISSING_CODES = _words("na nan nat nd nk nr ns tba tbc tbd unk ka")
_ERROR_CODES = _words("ref value div name")
_MISSING = _words(
    """unknown missing none null nil undefined unspecified undetermined unavailable unreported
    unclassified uncategorized uncategorised unassigned other others misc miscellaneous blank empty
    pending withheld refused restricted no yes true false
    unbekannt keine kein sonstige sonstiges fehlt entfällt inconnu inconnue aucun aucune autre
    autres
    néant desconocido desconocida ninguno ninguna otro otros sconosciuto nessuno altro desconhecido
    nenhum outro outros onbekend geen overig overige неизвестно нет другое прочее"""
)
_NEGATORS = _words("not non no nicht sin sans niet não не")
# These are missing values after a negator: "not collected".
_GIVEN = _words(
    """applicable available known reported recorded collected provided specified stated given
    determined determinable assessed tested done measured listed disclosed relevant sure say
    zutreffend bekannt angegeben renseigné précisé objet aplica consta disponible especificado
    datos informado applicabile specificato toepassing указано применимо"""
)
_CONTROL = _words(
    """control controls ctrl ctl healthy normal unaffected uninfected untreated nondiseased wt
    wildtype wild mock sham vehicle placebo baseline negative
    gesund gesunde kontrolle sain saine témoin contrôle sano sana sanos controllo controle saudável
    gezond здоров здоровый контроль норма"""
)
# These are controls after a negator or a word for pretence: "non-infected", "mock-treated".
_AFFECTED = _words("infected affected diseased treated operated")
_FEIGNED = _words("mock sham vehicle placebo")
_COMPANIONS = _words(
    """a to of or the data value information info answer entry yet otherwise prefer access group
    sample samples subject subjects donor donors patient patients individual individuals volunteer
    volunteers person matched age adjacent health positive type rep replicate state condition
    angabe angaben van данных"""
)


def placeholder_kind(text: str) -> str:
    """`MISSING` or `CONTROL` if a text is a placeholder, and otherwise empty.

    >>> [placeholder_kind(t) for t in ("#N/A", "not known", "Healthy donor 3", "pest control")]
    ['a missing value', 'a missing value', 'a control', '']
    """
    if len(text) > _MAX_CHARACTERS:
        return ""
    words = set(found := _LETTERS.findall(fold(text)))
    code = "".join(found)
    has_digits = any(map(str.isdigit, text))
    if code in _ERROR_CODES:
        return MISSING if text.lstrip().startswith("#") else ""
    if code in _MISSING_CODES and not has_digits and not text.rstrip().endswith("+"):
        return MISSING
    is_negated = not words.isdisjoint(_NEGATORS)
    rest = words - _COMPANIONS - _NEGATORS
    missing = _MISSING | _GIVEN if is_negated else _MISSING
    if rest <= missing and (rest or is_negated) and not (has_digits and not rest):
        return MISSING
    is_feigned = not words.isdisjoint(_FEIGNED)
    control = _CONTROL | _AFFECTED if is_negated or is_feigned else _CONTROL
    return CONTROL if rest and rest <= control | missing else ""
