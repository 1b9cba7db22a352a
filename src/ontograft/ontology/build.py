"""Building terms and properties from stated facts, by choosing their texts for one language.

Of several labels or definitions, the one in the nearest language wins, and then the one whose
property ranks first.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ontograft.ontology.document import Facts, RankedText, StatedSynonym
from ontograft.ontology.ids import local_name
from ontograft.ontology.language_names import LANGUAGE_TAGS
from ontograft.ontology.model import Collection, Label, Property, Synonym, Term
from ontograft.text.grammars import guess_language
from ontograft.text.tokens import normalized

# Some ontologies repeat a synonym's language and scope in its text: "hoja (Spanish, exact)".
_LANGUAGE = "|".join(LANGUAGE_TAGS)
_SCOPE = "exact|broad|narrow|related"
_TAIL = re.compile(rf"\((?:({_LANGUAGE})(?:, ?(?:{_SCOPE}))?|{_SCOPE})\)$")
# How far a text's language is from the wanted one. From `_ENGLISH` on, it is foreign.
_WANTED = 0
_VARIANT = 1
_UNTAGGED = 2
_ENGLISH = 3
_OTHER = 4
# The facts that become a field of `Term` as they are.
_PLAIN_TERM_FIELDS = {
    "parents",
    "restrictions",
    "replaced_by",
    "consider",
    "xrefs",
    "notations",
    "alt_ids",
    "disjoint_with",
    "equivalent_to",
    "unread",
    "imported_parents",
    "imported_restrictions",
}


def has_language(term: Term, language: str) -> bool:
    """Whether the term has a label that a reader of `language` can be expected to read."""
    return any(_language_distance(label.language, language) < _ENGLISH for label in term.labels)


def own_language(terms: Mapping[str, Facts]) -> str:
    """English if half of the labelled terms have it, or else the language that most have.

    The language of the labels with no tag is guessed from their words. Words in an IRI that differ
    from a foreign label count as English, as they do when English is asked for.
    """
    labels = [facts["labels"] for facts in terms.values() if facts.get("labels")]
    untagged = guess_language(text for own in labels for _, text, tag in own if not tag)
    counts = Counter(
        code for own in labels for code in {tag.partition("-")[0] or untagged for _, _, tag in own}
    )
    if 2 * counts["en"] >= len(labels):
        return "en"
    firsts = ((id, *facts["labels"][0][1:]) for id, facts in terms.items() if facts.get("labels"))
    in_iris = sum(bool(tag and _name_in_english(id, text, tag, "en")) for id, text, tag in firsts)
    if 2 * in_iris >= len(labels):
        return "en"
    return max(sorted(counts), key=counts.__getitem__)


def build_term(id: str, facts: Facts, language: str) -> Term:
    """A term from the facts that its files state, with its texts in `language`."""
    # Most terms state few kinds of fact, so only the stated ones are visited.
    fields: dict[str, Any] = {
        key: _sorted_unique(values) for key, values in facts.items() if key in _PLAIN_TERM_FIELDS
    }
    if "defined_as" in facts:
        _add_logical_definitions(facts, fields)
    if "mapped_to" in facts:
        fields["xrefs"] = _sorted_unique([*facts.get("xrefs", ()), *facts["mapped_to"]])
    if "implied_by_unread" in facts:
        fields["implied_by_unread"] = True
    if "namespace" in facts:
        fields["namespace"] = sys.intern(facts["namespace"][0])
    if "comments" in facts:
        fields["comment"] = _preferred_text(facts["comments"], language)[0]
    return Term(id, obsolete="obsolete" in facts, **fields, **_text_fields(id, facts, language))


def build_property(id: str, facts: Facts, language: str) -> Property:
    """A property from the facts that its files state, with its texts in `language`."""
    texts = _text_fields(id, facts, language)
    return Property(
        id,
        label=texts["label"],
        definition=texts.get("definition", ""),
        synonyms=texts.get("synonyms", ()),
        parents=_sorted_unique([parent for parent in facts["parents"] if parent != id]),
        domain=_sorted_unique(facts["domain"]),
        range=_sorted_unique(facts["range"]),
        inverse_of=_sorted_unique(facts["inverse_of"]),
        characteristics=_sorted_unique(facts["characteristics"]),
        kind=min(facts["kind"], default="object"),
        shorthand=min(facts["shorthand"], default=""),
        obsolete="obsolete" in facts,
        equivalent_to=_sorted_unique(facts["equivalent_to"]),
        loose=_sorted_unique(facts["loose"]),
    )


def build_collection(id: str, facts: Facts, language: str) -> Collection:
    label = _text_fields(id, facts, language)["label"]
    members, notations = (_sorted_unique(facts[key]) for key in ("members", "notations"))
    return Collection(id, label, members, notations)


def _sorted_unique(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(values) if len(values) < 2 else tuple(sorted(set(values)))


def _add_logical_definitions(facts: Facts, fields: dict[str, Any]) -> None:
    """A class that equals "A and part-of some B" is an A, and is part of some B."""
    expressions = [
        replace(e, classes=_sorted_unique(e.classes), restrictions=_sorted_unique(e.restrictions))
        for e in facts["defined_as"]
    ]
    parents, restrictions = list(fields.get("parents", ())), list(fields.get("restrictions", ()))
    for expression in expressions:
        if expression.operator == "and":
            parents += expression.classes
            restrictions += expression.restrictions
    fields["defined_as"] = _sorted_unique(expressions)
    fields["parents"], fields["restrictions"] = (
        _sorted_unique(parents),
        _sorted_unique(restrictions),
    )


def _language_distance(tag: str, language: str) -> int:
    """Orders languages: the wanted one, its variants, untagged text, English, the rest."""
    if not tag:
        return _UNTAGGED
    if tag == language:
        return _WANTED
    primary = tag.partition("-")[0]
    if primary == language.partition("-")[0]:
        return _VARIANT
    return _ENGLISH if primary == "en" else _OTHER


def _preferred_text(texts: list[RankedText], language: str) -> tuple[str, str]:
    """The preferred text, and its language."""
    if len(texts) == 1:
        return texts[0][1:]

    def preference(stated: RankedText) -> tuple[int, int, int, str, str]:
        rank, text, tag = stated
        distance = _language_distance(tag, language)
        # An untagged definition beats a comment that is tagged with the right language.
        return max(distance, _UNTAGGED), rank, distance, tag, text

    return min(texts, key=preference)[1:]


def _text_fields(id: str, facts: Facts, language: str) -> dict[str, Any]:
    """The label, definition and synonyms, by the fields of `Term`. Other labels become synonyms."""
    fields: dict[str, Any] = {}
    synonyms = facts.get("synonyms", [])
    if labels := facts.get("labels"):
        label, tag = _preferred_text(labels, language)
        if len(labels) == 1:
            fields["labels"] = (Label(label, tag),)
        else:
            fields["labels"] = _sorted_unique([Label(text, tag) for _, text, tag in labels])
            synonyms = synonyms + [
                (other.text, "exact", other.language, "")
                for other in fields["labels"]
                if other.text != label and _language_distance(other.language, language) < _ENGLISH
            ]
        if tag and (name := _name_in_english(id, label, tag, language)):
            label, synonyms = name, [*synonyms, (label, "exact", tag, "")]
    else:
        label, tag = local_name(id), ""
    fields["label"] = label
    if definitions := facts.get("definitions"):
        fields["definition"] = _preferred_text(definitions, language)[0]
    if synonyms:
        fields["synonyms"], fields["foreign_synonyms"] = _split_synonyms(synonyms, language, tag)
    return fields


def _name_in_english(id: str, label: str, tag: str, language: str) -> str:
    """Words in an IRI that are not the term's foreign label are, by custom, its English name."""
    if not language.startswith("en") or tag.startswith("en"):
        return ""
    name = local_name(id)
    is_words = re.fullmatch(r"[A-Za-z_-]{3,}", name) and not name.isupper()
    spellings = {
        re.sub(r"[^a-z]", "", normalized("NFKD", text).casefold()) for text in (name, label)
    }
    return name if is_words and len(spellings) > 1 else ""


def _split_synonyms(
    stated: Iterable[StatedSynonym], language: str, label_language: str
) -> tuple[tuple[Synonym, ...], tuple[Synonym, ...]]:
    """The synonyms in the wanted language or that of the label, and the others."""
    own: list[Synonym] = []
    foreign: list[Synonym] = []
    for values in sorted(set(map(_infer_language, stated))):
        synonym = Synonym(*values)
        tag = synonym.language
        if not tag or tag == label_language or _language_distance(tag, language) < _ENGLISH:
            own.append(synonym)
        else:
            foreign.append(synonym)
    return tuple(own), tuple(foreign)


def _infer_language(synonym: StatedSynonym) -> StatedSynonym:
    """OBO has no language tags, so the language comes from the synonym's tail or its type."""
    text, scope, language, type = synonym
    if not type and not text.endswith(")"):
        return synonym
    language = language or LANGUAGE_TAGS.get(local_name(type), "")
    tail = _TAIL.search(text)
    if tail and tail.start():
        text, language = text[: tail.start()].rstrip(), LANGUAGE_TAGS.get(tail[1], language)
    return text, scope, language, type
