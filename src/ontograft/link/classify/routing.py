"""Which texts are classified, and how: as titles, as abstracts, or not at all."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property

from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.link.classify.categories import TitleClassifier
from ontograft.link.classify.subjects import VOTED_TERMS, SubjectFinder
from ontograft.link.classify.titles import is_in_title_case, read_title
from ontograft.link.classify.tree import CategoryTree, TermPaths
from ontograft.link.feedback import LinkFeedback
from ontograft.link.results import Link
from ontograft.text.sentences import is_sentence, split_sentences
from ontograft.text.words import FUNCTION_WORDS

LinkTexts = Callable[[Sequence[PhraseQuery], int], list[Link]]
"""Links texts as names or as sentences, and gives each so many candidates."""

_MAX_TITLE_CHARACTERS = 500
_MIN_FUNCTION_WORDS_IN_PROSE = 0.25


class Classifier:
    """Classifies the texts that name no term.

    In a scheme of categories every such text is classified. In another ontology that is for
    abstracts, and for long titles.
    """

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._paths = TermPaths(matcher.ontology)

    @cached_property
    def _tree(self) -> CategoryTree:
        return CategoryTree(self._matcher)

    @cached_property
    def _titles(self) -> TitleClassifier:
        return TitleClassifier(self._matcher, self._tree)

    def link(
        self,
        queries: Sequence[PhraseQuery],
        link_texts: LinkTexts,
        k: int,
        min_confidence: float,
        feedback: LinkFeedback | None,
    ) -> list[Link]:
        """A link for each text, with the paths of its ambiguous terms."""

        def rejected(row: int) -> Collection[str]:
            learnt = feedback.rejected(queries[row].text) if feedback else ()
            return {*self._matcher.rejected_terms(queries[row]), *learnt}

        abstracts = [row for row, query in enumerate(queries) if self._is_abstract(query.text)]
        others = sorted(set(range(len(queries))).difference(abstracts))
        links: dict[int, Link] = {}
        for rows, count in ((others, k), (abstracts, max(k, VOTED_TERMS))):
            found = link_texts([queries[row] for row in rows], count) if rows else []
            links.update(zip(rows, found, strict=True))
        for row in abstracts:
            if links[row].sentence and not self._is_decided(links[row]):
                finder = SubjectFinder(self._matcher, self._tree)
                links[row] = _filled_up(finder.subjects(links[row], rejected(row)), links[row])
        unnamed = {row: rejected(row) for row in others if self._is_title(links[row])}
        self._classify_titles(links, unnamed, min_confidence)
        return [self._with_paths(links[row], k) for row in range(len(queries))]

    def _classify_titles(
        self, links: dict[int, Link], rejected: dict[int, Collection[str]], min_confidence: float
    ) -> None:
        """Replace the links of some rows, which are given with the terms rejected for them."""
        titles = {row: read_title(links[row].text, self._matcher.names.forms) for row in rejected}
        rows = [row for row, title in titles.items() if title.words]
        if not rows:
            return
        classified = self._titles.classify(
            [links[row].text for row in rows],
            [titles[row] for row in rows],
            [rejected[row] for row in rows],
            min_confidence,
        )
        for row, link in zip(rows, classified, strict=True):
            if self._paths.is_scheme or link.linked_id:
                links[row] = _filled_up(link, links[row])

    def _is_prose(self, text: str) -> bool:
        """Whether a text is made of sentences, and is no title, however long."""
        forms = self._matcher.names.forms
        if len(text) > _MAX_TITLE_CHARACTERS:
            return True
        if is_in_title_case(text) or not is_sentence(text, forms):
            return False
        words = forms.whole_words(text)
        share = sum(word in FUNCTION_WORDS for word in words) / len(words)
        return share >= _MIN_FUNCTION_WORDS_IN_PROSE or text.rstrip().endswith((".", "?", "!"))

    def _is_abstract(self, text: str) -> bool:
        if self._paths.is_scheme:
            return self._is_prose(text)
        language = self._matcher.ontology.language
        return ". " in text and len(split_sentences(text, language)) > 2 and self._is_prose(text)

    def _is_title(self, link: Link) -> bool:
        if link.status in ("match", "empty") or not link.candidates or self._is_decided(link):
            return False
        if link.candidates[0].exact:  # It is a name, if of several terms.
            return False
        if self._paths.is_scheme:
            return True
        is_listing = link.sentence and is_in_title_case(link.text) and not self._is_prose(link.text)
        return is_listing and self._paths.has_hierarchy

    def _is_decided(self, link: Link) -> bool:
        """Whether a labelled example, or a decision on a like text, gave a link its term."""
        if not link.linked_id or link.candidates[0].via:
            return False
        term = self._matcher.ontology.terms[link.linked_id]
        own = (term.label, *(synonym.text for synonym in term.synonyms))
        return not any(name.startswith(link.candidates[0].matched_name) for name in own)

    def _with_paths(self, link: Link, k: int) -> Link:
        candidates = tuple(
            replace(each, path=path)
            if (path := self._paths.where_ambiguous(each.term_id))
            else each
            for each in link.candidates[:k]
        )
        return link if candidates == link.candidates else replace(link, candidates=candidates)


def _filled_up(link: Link, earlier: Link) -> Link:
    """A link with as many candidates as an earlier one had. What that adds has no confidence."""
    if len(link.candidates) >= len(earlier.candidates):
        return link
    listed = {each.term_id for each in link.candidates}
    more = (replace(c, confidence=0.0) for c in earlier.candidates if c.term_id not in listed)
    return replace(link, candidates=(*link.candidates, *more))
