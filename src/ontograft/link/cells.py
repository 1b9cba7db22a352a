"""Cells that are not plain names: ids, placeholders, denials, several values, and qualified names.

A cell is linked as it stands first. If that finds a name of a term, or what a person accepted for
it, the cell is read no further. So "normal" is a placeholder only where no term has that name.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ontograft.grounding.dictionary import Passage
from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.spans import exact_spans
from ontograft.link.cell_ids import CellId, CellIds
from ontograft.link.results import Candidate, Link
from ontograft.runtime.index import stored_property
from ontograft.text.languages import word_set
from ontograft.text.meaning import ContrastKind, contrast, denies
from ontograft.text.placeholders import CONTROL, MISSING, placeholder_kind
from ontograft.text.tokens import fold
from ontograft.text.words import FUNCTION_WORDS, normalize_word

LinkTexts = Callable[[Sequence[PhraseQuery]], list[Link]]

_MAX_VALUES = 50
_MAX_VALUE_WORDS = 8
_MAX_QUALIFIED_CHARACTERS = 200
# A separator within brackets is part of a name, as in "t(8;21)".
_OUTSIDE_BRACKETS = r"(?![^(\[]{0,200}[)\]])"
_SEMICOLON = re.compile(rf";{_OUTSIDE_BRACKETS}|(?<! )\|(?! )")
# These also stand within names and titles, so they part only values that are each known.
_ANY_SEPARATOR = re.compile(rf"(?:[;|,/\n]| [+&] | and ){_OUTSIDE_BRACKETS}")
_LIST_LITERAL = re.compile(r"""\[\s*["'](.*)["']\s*\]""", re.DOTALL)
_BETWEEN_QUOTES = re.compile(r"""["'], ?["']""")
# They say which sample a thing is, or what was done to it.
_QUALIFIERS = word_set(
    """aliquot batch biopsies biopsy case cases day days donor donors fresh frozen hours human lot
    patient patients rep replicate run sample samples specimen specimens subject treated untreated
    week weeks"""
)
# Normal forms, in which another language's function words are English.
_EXCEPT = word_set("except excluding excl")
_OTHER_THAN = "other", "than"
_IN_GENERAL = "in", "general"
_CONTROL_OF = re.compile(r"(.{1,200})[ _(-](?:controls?|ctrl)\)?", re.IGNORECASE)
_PIECE = re.compile(r"[^\s_,;:()\[\]]+")
# A number, perhaps with a word before it; or a date, or a time such as "24h".
_NUMBERED = re.compile(r"([a-z]*)[#.=-]?\d++(?:[-./]\d++){0,2}(?:h|hr|min|wk|[dh]pi)?|#|-")


class CellLinker:
    """Reads cells against one ontology.

    Args:
        matcher: The names, which show what is no name.
        terms: The ids of the terms that may be linked to.
    """

    def __init__(self, matcher: Matcher, terms: Collection[str]) -> None:
        self._ontology = matcher.ontology
        self._names = matcher.names
        self._dictionary = matcher.dictionary
        self._terms = terms
        self.index_key = matcher.names.index_key
        self._ids = CellIds(matcher.ontology)

    def link(self, queries: Sequence[PhraseQuery], link_texts: LinkTexts) -> list[Link]:
        """A link for each cell. `link_texts` links texts as they stand."""
        links = self._link_values(queries, link_texts)
        several = {
            row: values
            for row, link in enumerate(links)
            if not _is_settled(link)
            and len(values := self._values(link.text, in_sentence=bool(queries[row].context))) > 1
        }
        values_queries = [replace(queries[r], text=v) for r, own in several.items() for v in own]
        found = iter(self._link_values(values_queries, link_texts))
        for row, values in several.items():
            parts = [part for _ in values for part in next(found).values]
            given = [p for p in parts if p.linked_id or placeholder_kind(p.text) != MISSING]
            links[row] = Link.from_parts(queries[row].text, given or parts)
        return links

    def _link_values(self, queries: Sequence[PhraseQuery], link_texts: LinkTexts) -> list[Link]:
        """A link for each text, which is taken to hold one value."""
        by_id = [self._link_id(query.text) for query in queries]
        others = [query for query, link in zip(queries, by_id, strict=True) if not link]
        found = map(self._checked, link_texts(others) if others else (), others)
        links = [link or next(found) for link in by_id]
        bare = {
            row: replace(queries[row], text=name)
            for row, link in enumerate(links)
            if link.candidates and not link.candidates[0].exact
            if (name := self._without_scope_note(link.text) or self._without_qualifiers(link.text))
        }
        for row, link in zip(bare, link_texts(list(bare.values())) if bare else (), strict=True):
            links[row] = self._better(links[row], self._checked(link, bare[row]))
        return links

    def _better(self, whole: Link, bare: Link) -> Link:
        """A text's own link, or one to the term of the name within it, as `broader`."""
        has_note = bool(self._without_scope_note(whole.text))
        # What a note excludes is just what the text does not mean, so it should draw no candidate.
        if not (bare.candidates if has_note else bare.status == "match"):
            return whole
        # A match of the whole text to another term has accounted for the other words.
        if whole.status == "match" and whole.linked_id != bare.linked_id:
            return whole
        # The "day" of "day shift" is no qualifier of a night shift.
        found = contrast(whole.text, bare.candidates[0].matched_name, self._ontology.language)
        if found and found.kind in (ContrastKind.OPPOSITE, ContrastKind.NEGATION):
            return whole
        if bare.status == "match":
            beside = "a scope note" if has_note else "a number or a qualifier"
            bare = replace(bare, status="broader", reason=f"the text has {beside} beside the name")
        return Link.from_parts(whole.text, [bare])

    def _checked(self, link: Link, query: PhraseQuery) -> Link:
        """A link with no term if its text is a placeholder, and no match if it denies the term."""
        if link.status == "empty" or (
            query.document and query.text in query.document.abbreviations
        ):
            return link
        best = link.candidates[0] if link.candidates else None
        if kind := placeholder_kind(link.text):
            # "NA" is no spelling of sodium, unless a term has it in those very capitals.
            is_name = best and best.exact and (len(link.text) > 3 or best.matched_name == link.text)
            return link if is_name else _no_match(link.text, f"the text marks {kind}")
        if not best or best.exact or link.sentence:
            return link
        control = _CONTROL_OF.fullmatch(link.text)
        if denies(link.text, best.matched_name, self._ontology.language):
            reason = "the text is negated"
        elif control and best.term_id in self._names.terms_named(control[1]):
            reason = f"the text marks {CONTROL}"
        else:
            return link
        candidates = tuple(replace(each, confidence=0.0) for each in link.candidates)
        return Link(link.text, "no match", candidates, reason=reason)

    def _link_id(self, text: str) -> Link | None:
        cell = self._ids.read(text)
        if not cell or self._names.terms_named(text):
            return None
        if not cell.id:
            is_one_value = not _ANY_SEPARATOR.search(text) or "://" in text
            reason = "the ontology has no term with this id" if is_one_value else ""
            return _no_match(text, reason) if reason else None
        return self._link_known_id(text, cell)

    def _link_known_id(self, text: str, cell: CellId) -> Link | None:
        if cell.label and len(self._values(text)) > 1:
            return None
        term = self._ontology.replacement(cell.id)
        if not term:
            return _no_match(text, f"{cell.id} is obsolete, and has no replacement")
        if term.id not in self._terms:
            return _no_match(text, f"{term.id} is not among the terms to link to")
        if denies(cell.label, term.label):
            return _no_match(text, "the text is negated")
        named = self._names.terms_named(cell.label)
        if named and term.id not in named:
            return _no_match(text, f'{cell.id} is "{term.label}", but the label is {min(named)}\'s')
        via = cell.id if cell.id != term.id else ""
        candidate = Candidate(term.id, term.label, 1.0, cell.id, via, exact=True)
        return Link.from_parts(text, [Link(term.label, "match", (candidate,))])

    def _values(self, text: str, in_sentence: bool = False) -> list[str]:
        """The values that a cell lists, or fewer than two if it is no list.

        A phrase that was picked out of a sentence is one thing, though it may have an "and".
        """
        if literal := _LIST_LITERAL.fullmatch(text.strip()):
            text = _BETWEEN_QUOTES.sub(";", literal[1])
        if len(text) > _MAX_VALUES * _MAX_QUALIFIED_CHARACTERS:
            return []
        values = _split(_SEMICOLON, text)
        if len(values) > 1:
            are_short = all(len(value.split()) <= _MAX_VALUE_WORDS for value in values)
            return values if are_short and len(values) <= _MAX_VALUES else []
        values = _split(_ANY_SEPARATOR, text)
        if in_sentence or not 1 < len(values) <= _MAX_VALUES:
            return []
        return self._coordinated(text) or (values if all(map(self._is_known, values)) else [])

    def _is_known(self, value: str) -> bool:
        cell = self._ids.read(value)
        return bool(cell and ":" in cell.written) or bool(self._names.terms_named(value))

    def _coordinated(self, text: str) -> list[str]:
        """The names of "lung and liver cancer", if they share words and leave none over."""
        if len(text) > _MAX_QUALIFIED_CHARACTERS:
            return []
        passage = Passage(text, self._names.forms, {})
        found = [span.places for span in exact_spans(passage, self._dictionary)]
        longest = sorted(own for own in found if not any(set(own) < set(p) for p in found))
        used = [at for places in longest for at in places]
        words = {at for at, word in enumerate(passage.words) if word not in FUNCTION_WORDS}
        is_coordination = words <= set(used) and any(p[-1] - p[0] >= len(p) for p in longest)
        return list(map(passage.phrase, longest)) if is_coordination else []

    def _without_scope_note(self, text: str) -> str:
        """What stands before a note such as ", Except Landscape" or ", in general", if any does."""
        if len(text) > _MAX_QUALIFIED_CHARACTERS or text.rstrip().endswith("."):
            return ""
        forms = self._names.forms
        pieces = forms.split(text)
        words = [fold(word) for word in forms.normalize(pieces[1::2])]
        for at, word in enumerate(words[1:], 1):
            rest = tuple(words[at:])
            if (word in _EXCEPT and rest[1:]) or rest[:2] == _OTHER_THAN or rest == _IN_GENERAL:
                return "".join(pieces[: 2 * at])
        return ""

    def _without_qualifiers(self, text: str) -> str:
        """What is left between the qualifiers and batch numbers at a text's ends, if it has any."""
        if len(text) > _MAX_QUALIFIED_CHARACTERS:
            return ""
        pieces = list(_PIECE.finditer(text))
        kept = [piece for piece in pieces if not self._is_qualifier(piece[0].lower())]
        if not kept or (kept[0] is pieces[0] and kept[-1] is pieces[-1]):
            return ""
        return text[kept[0].start() : kept[-1].end()]

    def _is_qualifier(self, piece: str) -> bool:
        """A word is none if the ontology has kinds of it, as one of specimens has of "sample"."""
        numbered = _NUMBERED.fullmatch(piece)
        word = (numbered[1] or "") if numbered else piece
        if numbered and len(word) <= 1:
            return True
        return word in _QUALIFIERS and (bool(numbered) or normalize_word(word) not in self._heads)

    @stored_property
    def _heads(self) -> set[str]:
        return {phrase.head for phrase in self._names.phrases if len(phrase.words) > 1}


def _is_settled(link: Link) -> bool:
    """Whether a cell is a name, an accepted text, an id or a placeholder as it stands."""
    if link.status == "match":
        return link.candidates[0].exact
    return placeholder_kind(link.text) != ""


def _no_match(text: str, reason: str) -> Link:
    return Link(text, "no match", (), reason=reason)


def _split(separator: re.Pattern[str], text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, separator.split(text)))))
