"""The declared features, which the shipped weights are checked against, are the computed ones."""

from ontograft import Encoder
from ontograft.grounding.dictionary import Passage
from ontograft.grounding.documents import DocumentContext
from ontograft.grounding.features import FEATURES
from ontograft.grounding.grounder import Grounder
from ontograft.grounding.matcher import SPELLING_FEATURES, PhraseQuery
from ontograft.grounding.mentions import MENTION_FEATURES, ranked_spans
from ontograft.text.forms import WordForms


def test_declared_features_are_computed(ontology, tiny_model):
    ranker, matcher = Grounder(ontology, Encoder(tiny_model)).prepare()
    assert sorted(matcher.shortlists([PhraseQuery("pears")]).features) == sorted(
        FEATURES + SPELLING_FEATURES
    )
    passage, document = (
        Passage("An apple.", WordForms(), {}),
        DocumentContext([], matcher.dictionary),
    )
    _, ranking = ranked_spans([passage], [document], matcher, ranker, 0.5)
    assert sorted(ranking.features) == sorted(MENTION_FEATURES + SPELLING_FEATURES)
