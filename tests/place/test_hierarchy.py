import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ontograft import Ontology, Term
from ontograft.hierarchy.episodes import (
    independent_episode,
    release_episode,
    sample_branches,
    sample_held_out,
)
from ontograft.hierarchy.graph import NO_TERM, Hierarchy, number_terms
from ontograft.hierarchy.ranking import PositionRanking, without_cycles
from ontograft.place.protocol import given_split, split_off


@st.composite
def graphs(draw):
    size = draw(st.integers(2, 12))
    earlier = (st.sets(st.integers(1, n - 1), max_size=3) for n in range(2, size + 1))
    parents = [(), (NO_TERM,), *(tuple(sorted(draw(some))) or (NO_TERM,) for some in earlier)]
    return Hierarchy(parents), draw(st.sets(st.integers(1, size), min_size=1))


@given(graphs())
def test_hiding_terms_keeps_who_is_above_whom_and_leaves_no_trace(case):
    graph, hidden = case
    rest = graph.without_shortcuts().without(hidden)
    assert set(rest.terms) == set(graph.terms) - hidden
    for node in rest.terms:
        assert rest.ancestors(node) == graph.ancestors(node) - hidden
        parents = rest.parents[node]
        assert not any(p in rest.ancestors(other) for p in parents for other in parents)


@given(graphs())
def test_gold_positions_exist_among_the_terms_that_are_left(case):
    graph, hidden = case
    episode = independent_episode(graph, sorted(hidden))
    for gold in episode.gold:
        assert gold
        for parent, child in gold:
            assert not {parent, child} & hidden
            assert child == NO_TERM or parent in episode.hierarchy.ancestors(child)


@given(graphs(), st.booleans())
def test_sheets_hold_only_eligible_terms_once(case, together):
    graph, eligible = case
    found = list(sample_held_out(graph, sorted(eligible), together, 100, np.random.default_rng(0)))
    assert set().union(*found) == eligible
    assert all(len(sheet) == len(set(sheet)) for sheet in found)


def test_a_release_lesson_numbers_new_parents_after_the_graph():
    chain = Hierarchy([(), (0,), (1,), (2,), (3,)])
    assert release_episode(chain, [2, 3], {}).gold == [{(1, NO_TERM)}, {(5, NO_TERM)}]
    assert release_episode(chain, [3], {3: 1}).gold == [{(1, 4)}]


@given(st.lists(st.lists(st.integers(2, 7), unique=True), min_size=6, max_size=6))
def test_first_ranked_parents_never_form_a_cycle(choices):
    rankings = []
    for row, others in enumerate(choices):
        parents = np.array([*(other for other in others if other != row + 2), 1])
        rankings.append(
            PositionRanking(parents, 0 * parents, 0.5 ** np.arange(1, len(parents) + 1))
        )
    above = [ranking.parents[0] for ranking in without_cycles(rankings, 2)]
    for node in range(2, 8):
        for _ in range(6):
            node = above[node - 2] if node > 1 else node
        assert node == 1


def test_the_protocol_gives_the_published_gold(shared_data):
    folder = shared_data / "place" / "food"
    seed = Ontology.load(folder / "seed.obo")
    published = given_split(seed, folder / "validation.tsv", folder / "validation.gold.tsv")
    full = Ontology.load(folder / "full.obo")
    others = full.terms.keys() - seed.terms.keys() - published.gold.keys()
    ours = split_off(split_off(full, others).seed, published.gold.keys())
    assert ours.gold == published.gold
    assert {t.id: t.parents for t in ours.seed.terms.values()} == {
        t.id: t.parents for t in seed.terms.values()
    }


def test_a_sample_has_whole_branches_and_ignores_ids_and_edits_elsewhere():
    def tree(prefix):
        parents = [(), *((f"{prefix}{(n - 1) // 3}",) for n in range(1, 3000))]
        return [Term(f"{prefix}{n}", f"term {n}", parents=own) for n, own in enumerate(parents)]

    def sample(terms):
        return sample_branches(*number_terms(terms), 400)

    terms = tree("a")
    chosen = sample(terms)
    ids, parents = {term.id for term in chosen}, {p for term in chosen for p in term.parents}
    assert 400 <= len(chosen) < 450
    assert parents <= ids
    assert not any(p in ids - parents for term in terms for p in term.parents)
    outside = next(term.id for term in reversed(terms) if term.id not in ids)
    assert sample([*terms, Term("new", "new term", parents=(outside,))]) == chosen
    assert [term.label for term in sample(tree("b")[::-1])] == [term.label for term in chosen]
