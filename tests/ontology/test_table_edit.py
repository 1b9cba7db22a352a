import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontograft import OntograftError, Ontology, Term
from ontograft.ontology import Synonym, completed_table
from ontograft.tables import save_table

# Each holds food > fruit > apple > gala, and food > nut.
TABLES = {
    "ids.csv": "id,label,parent\n1,food,\n2,fruit,1\n3,apple,2\n4,gala,3\n5,nut,1\n",
    "by-label.csv": "id,label,parent\n1,food,\n2,fruit,food\n3,apple,fruit\n4,gala,apple\n5,nut,food\n",  # noqa: E501
    "edges.csv": "child,parent\nfruit,food\napple,fruit\ngala,apple\nnut,food\n",
    "levels.csv": "Level 1,Level 2,Level 3,Level 4\nfood,fruit,apple,gala\nfood,nut,,\n",
    "outline.csv": "L1,L2,L3,L4\nfood,,,\n,fruit,,\n,,apple,\n,,,gala\n,nut,,\n",
    "named.csv": "category,subcategory,group,name\nfood,fruit,apple,gala\nfood,,,nut\n",
    "paths.txt": "food > fruit > apple > gala\nfood > nut\n",
    "numbered.txt": "1 - food\n4 - food > fruit > apple > gala\n5 - food > nut\n",
    "path-ids.csv": "id,path\n1,food\n2,food/fruit\n3,food/fruit/apple\n4,food/fruit/apple/gala\n5,food/nut\n",  # noqa: E501
}
LABELS = ["food", "fruit", "apple", "gala", "nut"]


def reloaded(table, path):
    save_table(table, path)
    return Ontology.load(path)


@pytest.mark.parametrize("name", TABLES)
@given(data=st.data())
def test_the_completed_table_loads_as_the_edited_tree(tmp_path_factory, edges, name, data):
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(TABLES[name])
    ontology = Ontology.load(path)
    ids = {label: ontology.find(label).id for label in LABELS} | {"x": "N:1", "y": "N:2"}
    old = dict(edges(ontology))
    order = data.draw(st.permutations(list(ids)))
    new = {}
    for index, label in enumerate(order):
        keep = old.get(label) in order[:index] and data.draw(st.booleans())
        parent = old[label] if keep else data.draw(st.sampled_from([*order[:index], None]))
        if parent:
            new[label] = parent
    terms = [Term(ids[x], x, parents=(ids[new[x]],) if x in new else ()) for x in "xy"]
    added = [(ids[c], ids[p]) for c, p in new.items() - old.items() if c in LABELS]
    deleted = [(ids[c], ids[p]) for c, p in old.items() - new.items()]

    result = reloaded(completed_table(ontology, terms, added, deleted), path)

    assert edges(result) == set(new.items())
    assert sorted(term.label for term in result.terms.values()) == sorted(ids)


def test_only_the_moved_rows_change(load):
    ontology = load(
        "a.csv",
        "Our list,,,,,,\nid,parent,name,Tier 1,Tier 2,synonyms,note\n"
        "1,,food,food,,, keep \n2,1,apple,food,apple,,red\n3,1,nut,FOOD,typo,,\n",
    )
    fruit = Term("9", "fruit", synonyms=(Synonym("a"), Synonym("b")), parents=("1",))
    table = completed_table(ontology, [fruit], [("2", "9")], [("2", "1")])
    assert table.preamble == ontology.table.preamble
    assert table.columns == [*ontology.table.columns, "Tier 3"]
    assert table.rows == [
        [*ontology.table.rows[0], ""],
        ["2", "9", "apple", "food", "fruit", "", "red", "apple"],
        [*ontology.table.rows[2], ""],
        ["9", "1", "fruit", "food", "fruit", "a|b", "", ""],
    ]
    assert ontology.table.rows[1][1] == "1"


@pytest.mark.parametrize("name", ["ids.csv", "by-label.csv", "edges.csv", "path-ids.csv"])
def test_several_parents(load, tmp_path, edges, name):
    ontology = load(name, TABLES[name])
    fruit, gala, nut = (ontology.find(label).id for label in ("fruit", "gala", "nut"))
    table = completed_table(ontology, [Term("N:1", "x", parents=(fruit, nut))], [(gala, nut)], [])
    more = {("x", "fruit"), ("x", "nut"), ("gala", "nut")}
    assert edges(reloaded(table, tmp_path / name)) == edges(ontology) | more


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("label", ["fruit", "apple", "a > b/c | d"])
def test_an_awkward_label_stays_a_term_of_its_own(load, tmp_path, name, label):
    ontology = load(name, TABLES[name])
    terms = [
        Term("N:1", label, parents=(ontology.find("fruit").id,)),
        Term("N:2", "below", parents=("N:1",)),
    ]
    result = reloaded(completed_table(ontology, terms), tmp_path / name)
    assert len(result.terms) == 7
    assert len(result.ancestors(result.find("below").id)) == 3
    assert len(result.ancestors(result.find("gala").id)) == 3


def test_a_flat_list_gets_a_column_of_parents(load, tmp_path, edges):
    table = completed_table(load("a.txt", "tea\nsoup\n"), [Term("N:1", "oolong", parents=("tea",))])
    result = reloaded(table, tmp_path / "b.txt")
    assert (edges(result), result.roots) == ({("oolong", "tea")}, ("soup", "tea"))


def test_a_used_id_is_refused(load):
    with pytest.raises(OntograftError, match="in use: 2"):
        completed_table(load("ids.csv", TABLES["ids.csv"]), [Term("2", "pear")])
