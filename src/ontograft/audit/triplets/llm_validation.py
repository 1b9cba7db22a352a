"""Checking that a language model's paraphrase still states its fact.

Each entity's name is replaced by a placeholder. Lexical rules then check which entities a sentence
names, their order, its negation, and the cue words of its relation. They read words, not meaning,
and so refuse many a good sentence.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain

from ontograft.audit.triplets.facts import Fact
from ontograft.audit.triplets.records import SPLITS
from ontograft.audit.triplets.verbalisation import EntityNames, sentence_frames
from ontograft.text.languages import ENGLISH
from ontograft.text.tokens import humanize, singular, words


def _word_set(text: str) -> frozenset[str]:
    return frozenset(map(singular, text.split()))


_ONLY = "only but except exclusively solely"
_SAME = "same equivalent exactly precisely defined definition defines means meant denotes versa"
_DOMAIN = "domain subject applies apply describes describe"
_RANGE = "range value object points point target"
_OTHER_LINKS = "part piece component portion made found located used from with like similar related"
# By kind of fact, the words of which a sentence needs one, and those that it must not have.
_CUES = {
    "all": _word_set(_ONLY),
    "equivalence": _word_set(_SAME),
    "inverse": _word_set("inverse inverting converse reverse reversing opposite backwards"),
    "domain": _word_set(_DOMAIN),
    "range": _word_set(_RANGE),
}
_FOREIGN_CUES = {
    "subclass": _word_set(f"{_SAME} {_OTHER_LINKS} only has have"),
    "sub-property": _word_set(f"{_SAME} inverse"),
    "disjointness": _word_set(_OTHER_LINKS),
    "some": _word_set(f"{_ONLY} {_SAME}"),
    "domain": _word_set(_RANGE),
    "range": _word_set(_DOMAIN),
}
_HEDGES = _word_set("can could may might sometimes often usually typically most many")
_AUXILIARIES = _word_set("is has have was")
# More words than this that no frame of the relation has may well add a claim.
_MAX_NEW_WORDS = 2
# The "t" is what is left of "n't" once a sentence is split into words.
_NEGATION = re.compile(r"\b(no|not|never|cannot|nothing|none|neither|false|disjoint|exclusive|t)\b")

# A hierarchy stated parent first, as in "birds include sparrows" or "one kind of bird is ...".
_PARENT_FIRST = re.compile(
    r"^[^<]*\b(kind|type|form|sort|variety|subclass|subtype|example) of\b"
    r"|> (?=[^<>]* <)[^<>]*\b(includ|cover|encompass|contain|subsum|compris"
    r"|(broader|wider|general)( \w+)? than|(superclass|generali[sz]ation|parent)( \w+)? of)"
)


def paraphrase_error(sentence: str, fact: Fact, other: Fact, names: EntityNames) -> str:
    """What shows that a sentence does not state a fact; empty if nothing does.

    `other` is the other side of the triplet, whose own entities the sentence must not name.
    """
    text = _masked(sentence, {*fact.entities(), *other.entities()}, names)
    named = {word for word in text if word.startswith("<")}
    has_each_once = all(text.count(_placeholder(id)) == 1 for id in fact.nodes())
    if not has_each_once or not named <= set(map(_placeholder, fact.entities())):
        return "does not name just the fact's entities"
    of_property = set(_normalised(names.by_id.get(fact.property, "")).split())
    rest = [word for word in text if word not in named | of_property]
    # Disjointness is itself stated with a "no", so its negation has none.
    needs_negation = fact.negated != (fact.relation == "disjointWith")
    if len(_NEGATION.findall(" ".join(rest))) != needs_negation:
        return "adds or loses a negation"
    if not _has_right_direction(text, fact):
        return "turns the fact round"
    has_property = _placeholder(fact.property) in named or of_property - _AUXILIARIES <= set(text)
    if not has_property or not _has_right_cues(set(rest), fact):
        return "changes the relation"
    if not needs_negation and _is_hedged(text, set(rest), fact):
        return "weakens the fact"
    if len(set(rest) - _frame_words(fact.relation, fact.negated)) > _MAX_NEW_WORDS:
        return "adds words of its own"
    return ""


def _has_right_cues(text: set[str], fact: Fact) -> bool:
    cues = None if fact.negated else _CUES.get(fact.kind())
    has_own = cues is None or not cues.isdisjoint(text)
    return has_own and text.isdisjoint(_FOREIGN_CUES.get(fact.kind(), ()))


def _is_hedged(text: Sequence[str], rest: set[str], fact: Fact) -> bool:
    """Whether what holds of every subject is said to hold only of some, or only perhaps."""
    if fact.kind() not in ("subclass", "some"):
        return False
    before_subject = text[: text.index(_placeholder(fact.subject))][-1:]
    return "some" in before_subject or not _HEDGES.isdisjoint(rest)


@cache
def _frame_words(relation: str, negated: bool) -> frozenset[str]:
    """The words that the templates use for a relation, and the small ones."""
    fact = Fact("", relation, "", negated=negated)
    templates = chain.from_iterable(chain(*sentence_frames(fact, split)) for split in SPLITS)
    small = ENGLISH.articles | ENGLISH.quantifiers
    return frozenset(_normalised(" ".join(chain(templates, small))).split())


def _has_right_direction(text: Sequence[str], fact: Fact) -> bool:
    """Whether the subject comes first, or last in a sentence that is worded for that."""
    subject_first = text.index(_placeholder(fact.subject)) < text.index(_placeholder(fact.object))
    if fact.is_hierarchical():
        return subject_first != bool(_PARENT_FIRST.search(" ".join(text)))
    return subject_first or fact.relation not in ("some", "all")


def _masked(text: str, ids: set[str], names: EntityNames) -> list[str]:
    """The words of a sentence, with a placeholder for each name. Longer names are found first."""
    masked = f" {_normalised(text)} "
    for id in sorted(ids, key=lambda id: (-len(names.normalised[id]), id)):
        name = re.escape(_normalised(names.by_id[id]))
        masked = re.sub(f"(?<= ){name}s?(?= )", _placeholder(id), masked)
    return masked.split()


def _normalised(text: str) -> str:
    return " ".join(map(singular, words(" ".join(map(humanize, text.split())))))


def _placeholder(id: str) -> str:
    """One word for an entity, which no sentence or pattern can hold by chance."""
    return f"<{id.encode().hex()}>"
