"""From a phrase's ranked shortlist to its verdict, with a confidence and a reason.

A phrase that is a name needs no more than the linear ranker. Any other is judged by the shipped
trees. Then the rules of `doubts` lower some probabilities, and a contrast of meaning rules a
term out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.names import NameKind, synonym_text
from ontograft.grounding.ranker import RankedShortlists
from ontograft.link.doubts import OF_PAIRS, OF_SHORTLISTS, Doubt
from ontograft.link.results import MIN_CONFIDENCE, Candidate, Link
from ontograft.link.verdict_features import VerdictFeatures
from ontograft.link.verdict_model import Probabilities, VerdictModel, shipped_model
from ontograft.ranking.calibration import sigmoid
from ontograft.text.coordination import alternatives
from ontograft.text.meaning import ContrastKind, contrast_with_term
from ontograft.text.names import NormalizedName
from ontograft.text.words import FUNCTION_WORDS

# What is left after a contrast of meaning, which is seldom wrong.
_CONTRAST = 0.05
# The probability that "A" is within "A or B".
_ALTERNATIVE = 0.9
# A candidate that is less likely than this is not checked for contrasts, unless it is the first.
_CHECKED = 0.1
_DIGITS = 3
_MAX_NAMES_CHECKED = 12
_MAX_WORDS_IN_REASON = 4
# A term with this many descendants, and half of the ontology, says too little to be "broader".
_TOO_MANY_KINDS = 100

# The rows and the ranks of some candidates.
_Places = tuple[np.ndarray, ...]


class _Judgement(NamedTuple):
    """What is known of one candidate.

    Attributes:
        same: The probability that the phrase means it.
        within: That the phrase is a kind of it. This includes `same` if the phrase has its name
            and head, since the phrase is then within the term either way.
        exact: Whether the phrase is its name.
        whole: Whether the phrase has nearly all of its name.
        objection: Why a rule lowered those.
    """

    name: int
    same: float
    within: float
    exact: bool
    whole: bool
    objection: str


class Judge:
    """Gives verdicts on phrases, for one matcher's names."""

    def __init__(self, matcher: Matcher, model: VerdictModel | None = None) -> None:
        self.matcher = matcher
        self._model = model or shipped_model()
        self._features = VerdictFeatures(matcher.finder)
        self._too_wide: dict[str, bool] = {}

    def links(
        self,
        queries: Sequence[PhraseQuery],
        ranking: RankedShortlists,
        k: int,
        min_confidence: float,
    ) -> list[Link]:
        """A link for each query, from its row of the ranked shortlists."""
        (same, below), doubted = self._probabilities(ranking, queries)
        is_checked = same + below >= _CHECKED
        is_checked[:, 0] = True
        # What is broader than a rejected term is not known to be any better.
        below[ranking.features["rejected"].any(axis=1)] = 0
        within = below + same * ranking.features["broader"]
        objections = np.full(same.shape, "", object)
        for doubt, places in doubted:
            either = same[places] + below[places]
            same[places] *= doubt.left
            below[places] *= 1 if doubt.is_narrower else doubt.left
            within[places] = either if doubt.is_narrower else within[places] * doubt.left
            if doubt.reason:
                objections[places] = doubt.reason
        is_exact, is_whole = (ranking.features[f] > 0 for f in ("same_words", "within"))
        columns = ranking.names, same, within, is_exact, is_whole, objections
        rows = zip(*(values.tolist() for values in columns), strict=True)
        lists = [list(map(_Judgement, *row)) for row in rows]
        for row, rank in np.argwhere(is_checked & (ranking.names >= 0)).tolist():
            lists[row][rank] = self._checked(ranking.phrases[row], lists[row][rank])
        return [
            self._link(query.text, [each for each in own if each.name >= 0], k, min_confidence)
            for query, own in zip(queries, lists, strict=True)
        ]

    def _probabilities(
        self, ranking: RankedShortlists, queries: Sequence[PhraseQuery]
    ) -> tuple[Probabilities, list[tuple[Doubt, _Places]]]:
        """The probabilities before any rule; and each doubt, with the candidates that it is of."""
        has_context = np.array([bool(query.context.strip()) for query in queries])
        same = _shares_of_namesakes(ranking, has_context) * sigmoid(ranking.match_log_odds[:, :1])
        found = Probabilities(same, np.zeros_like(same))
        doubted: list[tuple[Doubt, _Places]] = []
        if len(rows := np.flatnonzero(needs_trees(ranking))):
            others = ranking.take(rows)
            pairs = self._features.pairs(others, are_mentions(queries)[rows])
            found.same[rows], found.below[rows] = self._model.predict(pairs, others.shares)
            for doubt in OF_PAIRS:
                applies = doubt.applies(pairs.columns)
                doubted.append((doubt, (rows[pairs.row[applies]], pairs.rank[applies])))
        doubted += [(doubt, np.nonzero(doubt.applies(ranking.features))) for doubt in OF_SHORTLISTS]
        return found, doubted

    def _checked(self, phrase: NormalizedName, judged: _Judgement) -> _Judgement:
        """A judgement, less what the name's scope or a contrast of meaning rules out."""
        names, ontology = self.matcher.names, self.matcher.ontology
        name = names.names[judged.name]
        term = ontology.terms[name.term]
        if name.kind == NameKind.LOOSE:
            scope = next((s.scope for s in term.synonyms if synonym_text(s) == name.text), "")
            if scope == "narrow":
                reason = f'"{name.text}" is a narrow synonym of the term'
                return (_at_best_below if judged.whole else _ruled_out)(judged, reason)
        if judged.exact:
            return judged
        if judged.same > 0 and any(
            names.phrase(one).words == phrase.words for one in alternatives(name.text)
        ):
            reason = f'the text is one of the names in "{name.text}"'
            return _at_best_below(judged._replace(within=max(judged.within, _ALTERNATIVE)), reason)
        others = (
            term.label,
            *(s.text for s in term.synonyms[:_MAX_NAMES_CHECKED] if s.scope == "exact"),
        )
        found = contrast_with_term(phrase.text, [name.text, *others], ontology.language)
        if not found:
            return judged
        if found.kind == ContrastKind.NARROWER:
            return _at_best_below(judged, found.reason)
        return _ruled_out(judged, found.reason)

    def _link(self, text: str, judged: Sequence[_Judgement], k: int, min_confidence: float) -> Link:
        """The verdict is chosen before the threshold is applied, so that can only take it away."""
        ranked = sorted(judged, key=lambda each: -each.same)
        first, confidence, is_broader = ranked[0], ranked[0].same, False
        if confidence < MIN_CONFIDENCE:
            above = max(ranked, key=lambda each: each.within)
            is_likely = above.within >= MIN_CONFIDENCE
            is_likelier = above is first and above.within > 2 * above.same
            if (is_likely or is_likelier) and not self._is_too_wide(above.name):
                first, confidence, is_broader = above, above.within, True
        # Of terms whose confidences read alike, one that the text may be a kind of comes first.
        others = (each for each in ranked if each is not first)
        ordered = sorted(others, key=lambda each: (-round(each.same, _DIGITS), -each.within))
        rest = ordered[: k - 1]
        candidates = (
            make_candidate(self.matcher, first.name, confidence, first.exact),
            *(make_candidate(self.matcher, each.name, each.same, each.exact) for each in rest),
        )
        if candidates[0].confidence < min_confidence or not confidence:
            return Link(text, "no match", candidates, reason=self._doubt(text, judged, ranked))
        if not is_broader:
            return Link(text, "match", candidates)
        reason = first.objection or self._difference(text, first) or "it may be a kind of the term"
        return Link(text, "broader", candidates, reason=reason)

    def _is_too_wide(self, name: int) -> bool:
        """Whether most terms are kinds of a name's term, as of "cell" in an ontology of cells."""
        ontology, term = self.matcher.ontology, self.matcher.names.names[name].term
        if term not in self._too_wide:
            limit = max(_TOO_MANY_KINDS, len(ontology.terms) // 2)
            self._too_wide[term] = len(ontology.descendants(term)) > limit
        return self._too_wide[term]

    def _doubt(self, text: str, judged: Sequence[_Judgement], ranked: Sequence[_Judgement]) -> str:
        """Why a text has no match. `judged` is in the linear ranker's order."""
        namesakes = [self.matcher.names.names[each.name].term for each in judged if each.exact]
        if judged[0].objection:
            return judged[0].objection
        if len(namesakes) > 1:
            return f"several terms have this name: {', '.join(namesakes)}"
        return (
            ranked[0].objection or self._difference(text, ranked[0]) or "no term is likely enough"
        )

    def _difference(self, text: str, judged: _Judgement) -> str:
        """The words that only the text or only the name has, as written, if they share any."""
        names = self.matcher.names
        name = names.names[judged.name].text

        def own_words(written: str, other: str) -> list[str]:
            known = FUNCTION_WORDS.union(names.phrase(other).words)
            return [
                word for word in written.split() if not known.issuperset(names.phrase(word).words)
            ]

        added, lacking = own_words(text, name), own_words(name, text)
        if len(added) == len(text.split()) and len(lacking) == len(name.split()):
            return ""
        if added and lacking:
            return f'the text has {_quoted(added)} where "{name}" has {_quoted(lacking)}'
        if added:
            return f'the text adds {_quoted(added)} to "{name}"'
        return f'the text lacks the {_quoted(lacking)} of "{name}"' if lacking else ""


def are_mentions(queries: Sequence[PhraseQuery]) -> np.ndarray:
    """Which phrases come with the sentence that they were picked from, and so likely name a term.

    Another context, such as the other cells of a row, says nothing of the kind.
    """
    return np.array([query.text.casefold() in query.context.casefold() for query in queries])


def needs_trees(ranking: RankedShortlists) -> np.ndarray:
    """Which phrases are not simply a name of their first candidate."""
    return ranking.features["same_words"][:, 0] == 0


def make_candidate(matcher: Matcher, index: int, confidence: float, exact: bool) -> Candidate:
    """The candidate for the name at `index`."""
    name = matcher.names.names[index]
    return Candidate(
        term_id=name.term,
        term_label=matcher.ontology.terms[name.term].label,
        confidence=round(confidence, _DIGITS),
        matched_name=name.text,
        via=name.via,
        exact=exact,
    )


def _shares_of_namesakes(ranking: RankedShortlists, has_context: np.ndarray) -> np.ndarray:
    """The shares, made equal among terms that have the same claim to a phrase with no context."""
    is_equal = (ranking.features["same_words"] > 0) & ~has_context[:, None]
    for feature in ("same_words", "same_label", "loose", "uses", "rejected", "only_written"):
        is_equal &= ranking.features[feature] == ranking.features[feature][:, :1]
    total = (ranking.shares * is_equal).sum(axis=1, keepdims=True)
    return np.where(
        is_equal, total / np.maximum(is_equal.sum(axis=1, keepdims=True), 1), ranking.shares
    )


def _ruled_out(judged: _Judgement, reason: str) -> _Judgement:
    return judged._replace(
        same=_CONTRAST * judged.same, within=_CONTRAST * judged.within, objection=reason
    )


def _at_best_below(judged: _Judgement, reason: str) -> _Judgement:
    return judged._replace(
        same=_CONTRAST * judged.same, within=max(judged.same, judged.within), objection=reason
    )


def _quoted(words: Sequence[str]) -> str:
    shown = " ".join(words[:_MAX_WORDS_IN_REASON])
    return f'"{shown} ..."' if len(words) > _MAX_WORDS_IN_REASON else f'"{shown}"'
