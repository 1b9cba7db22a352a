"""Terms that share a name, by the rule of `text.names`, and whether they share its meaning too."""

from collections.abc import Iterable, Iterator
from itertools import islice

from ontograft.hierarchy.term_features import MAX_NAMESAKES
from ontograft.ontology import Term
from ontograft.text.meaning import Contrast, ContrastKind, contrast_with_term
from ontograft.text.names import SameNameIndex, without_obsolete_mark
from ontograft.text.phrases import gloss
from ontograft.text.tokens import humanize

SAME_MEANING = 0.45
"""Two definitions of one name mean the same from this cosine up."""


def exact_names(term: Term) -> list[str]:
    """A term's label, and then its exact synonyms."""
    label = without_obsolete_mark(humanize(term.label)) if term.obsolete else term.label
    return [label, *(synonym.text for synonym in term.synonyms if synonym.scope == "exact")]


def definition_gloss(term: Term) -> str:
    """A definition without the name, which two namesakes would share whatever they mean."""
    return gloss(humanize(term.label), term.definition)


def label_contrast(first: Term, second: Term, language: str) -> Contrast | None:
    """Why two terms cannot be one, if their labels show it and the first label is no name of both.

    Another order of the same words is too weak a reason, since labels are often written both ways.
    """
    found = contrast_with_term(first.label, exact_names(second), language)
    return found if found and found.kind != ContrastKind.ORDER else None


class TermsByName:
    """Terms by their exact names. Of those with one label and definition, only the first counts."""

    def __init__(self, terms: Iterable[Term] = ()) -> None:
        self._index: SameNameIndex[tuple[Term, bool]] = SameNameIndex()
        self._by_texts: dict[tuple[str, str], Term] = {}
        self._by_id: dict[str, Term] = {}
        for term in terms:
            self.add(term)

    def add(self, term: Term) -> None:
        self._by_id[term.id] = term
        first = self._by_texts.setdefault((term.label, term.definition), term)
        indexed = () if first is term else exact_names(first)
        for place, name in enumerate(exact_names(term)):
            if name not in indexed:
                is_label = place == 0
                self._index.add(name, (term, is_label))

    def namesakes(self, term: Term) -> list[Term]:
        """The terms that share a name with this one; first those with the same label.

        For each name these are the first `MAX_NAMESAKES`, and any with its very texts or its id.
        """
        label, *synonyms = exact_names(term)
        labelled = (other for other, is_label in self._index.find(label) if is_label)
        found = list(islice(labelled, MAX_NAMESAKES))
        if twin := self._by_texts.get((term.label, term.definition)):
            found.append(twin)
        for name in (label, *synonyms):
            found += (other for other, _ in islice(self._index.find(name), MAX_NAMESAKES))
        if (owner := self._by_id.get(term.id)) and _share_a_name(term, owner):
            found.append(owner)
        return list({other.id: other for other in found}.values())

    def homonym_groups(self) -> Iterator[list[Term]]:
        """For each name that was given more than once, the terms that have it."""
        return ([term for term, _ in group] for group in self._index.groups())


def _share_a_name(first: Term, second: Term) -> bool:
    index = SameNameIndex((name, True) for name in exact_names(first))
    return any(any(index.find(name)) for name in exact_names(second))
