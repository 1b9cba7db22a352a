import pytest

from ontograft import InputError, Ontology
from ontograft.place.protocol import given_split

FILES = {
    "terms": "f\tfood\nb\tbread\nr\trye_bread||rye_bread.n.01\np\tpumpernickel\nt\ttea\n",
    "taxo": "f\tb\nb\tr\nr\tp\nf\tt\n",
    "desc": "food\tfood is eaten\nbread is baked\n\npumpernickel\tis dark\ntea\tis brewed\n",
    "terms.train": "0\n3\n4\n",
    "terms.validation": "1\n",
    "terms.test": "2\n",
}


def write(folder, **changes):
    for ending, text in (FILES | changes).items():
        (folder / f"food.{ending}").write_text(text)


@pytest.mark.parametrize("ending", ["terms", "taxo"])
def test_the_three_files_are_one_taxonomy(tmp_path, ending):
    write(tmp_path)
    food = Ontology.load(tmp_path / f"food.{ending}")
    assert {id: (t.label, t.definition, t.parents) for id, t in food.terms.items()} == {
        "f": ("food", "food is eaten", ()),
        "b": ("bread", "bread is baked", ("f",)),
        "r": ("rye bread", "", ("b",)),
        "p": ("pumpernickel", "is dark", ("r",)),
        "t": ("tea", "is brewed", ("f",)),
    }
    assert sorted(path.suffix for path in food.sources) == [".desc", ".taxo", ".terms"]


def test_the_published_split_has_one_seed_for_training_and_for_testing(tmp_path):
    write(tmp_path)
    seed = Ontology.load(tmp_path / "food.terms.train")
    split = given_split(Ontology.load(tmp_path / "food.taxo"), tmp_path / "food.terms.test", None)
    for ontology in (seed, split.seed):
        parents = {id: term.parents for id, term in ontology.terms.items()}
        assert parents == {"f": (), "p": ("f",), "t": ("f",)}
    assert split.gold == {"r": {("f", "p")}}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"taxo": "f\tx\n"}, "'x' is unknown"),
        ({"taxo": "f b\n"}, "two fields"),
        ({"terms": "f\tfood\nf\tfeed\n"}, "repeated"),
        ({"desc": "food is eaten\n"}, "1 lines for 5 terms"),
        ({"desc": "tea\tis brewed\n" * 5}, "describes 'tea'"),
        ({"terms.train": "5\n"}, "from 0 to 4"),
    ],
)
def test_files_that_do_not_fit_together_are_refused(tmp_path, change, cause):
    write(tmp_path, **change)
    with pytest.raises(InputError, match=cause):
        Ontology.load(tmp_path / "food.terms.train")


def test_a_lone_list_of_terms_is_still_a_table(tmp_path):
    (tmp_path / "food.terms").write_text("bread\ntea\n")
    assert len(Ontology.load(tmp_path / "food.terms").terms) == 2
