from ontograft import Ontology, Term
from ontograft.alignment.candidates import Anchors
from ontograft.alignment.embeddings import LazyEncoder
from ontograft.alignment.nodes import Nodes
from ontograft.alignment.properties import ClassProfiles
from ontograft.alignment.ranker import FEATURES, default_ranker
from ontograft.alignment.scoring import PairScores


def test_each_computed_feature_is_declared_and_has_a_weight():
    nodes = Nodes(Ontology([Term("a:1", "tea")]), Ontology([Term("b:1", "teas")]))
    scores = PairScores(nodes, Anchors(nodes), ClassProfiles(nodes), LazyEncoder(None))
    assert sorted(scores.features) == sorted(FEATURES) == sorted(default_ranker().weights)
