import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontograft.audit.triplets.facts import Fact
from ontograft.audit.triplets.subgraphs import SAMPLERS, sample_subgraphs


def sample(edges, samplers):
    facts = [Fact(str(a), "subClassOf", str(b)) for a, b in edges]
    return sample_subgraphs(facts, samplers, seed=0)


@pytest.mark.parametrize(
    ("sampler", "edges", "pieces"),
    [
        ("bfs", "ab bc cd de", {"abc", "abcd", "abcde", "bcde", "cde"}),
        ("module", "ab bc cd de xy", {"abcde"}),
        ("community", "ab bc ca cx xy yz zx", {"abc", "xyz"}),
    ],
)
def test_each_sampler_cuts_its_own_way(sampler, edges, pieces):
    assert {"".join(piece.nodes) for piece in sample(edges.split(), [sampler])} == pieces


def test_no_child_of_a_hub_is_lost():
    pieces = sample([(n, "hub") for n in range(100)], ["bfs"])
    assert len({fact for piece in pieces for fact in piece.facts}) == 100


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=120))
def test_pieces_are_small_and_distinct(edges):
    pieces = sample(edges, SAMPLERS)
    assert len({piece.nodes for piece in pieces}) == len(pieces)
    for piece in pieces:
        assert 3 <= len(piece.nodes) <= 20
        assert {id for fact in piece.facts for id in fact.nodes()} <= set(piece.nodes)
