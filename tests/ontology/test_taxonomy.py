import pytest

SHAPES = {
    "ids.csv": "ID,Name,Parent ID\n1,food,0\n2,fruit,1.0\n3,apple,2\n4,nut,1\n",
    "own-parent.csv": "Our taxonomy\n\nid;label;parent\n1;food;1\n2;fruit;1\n3;apple;2\n4;nut;1\n",
    "by-label.csv": "id,label,parent\n1,food,\n2,fruit,Food\n3,apple,fruit\n4,nut,food\n",
    "edges.tsv": "parent\tchild\nfood\tfruit\nfruit\tapple\nfood\tnut\n",
    "both.csv": "child_id,child_label,parent_id,parent_label\n2,fruit,1,food\n3,apple,2,fruit\n4,nut,1,food\n",  # noqa: E501
    "category.csv": "name,category\nfruit,food\napple,fruit\nnut,food\n",
    "levels.csv": "Level 1,Level 2,Level 3\nfood,fruit,apple\nfood,nut,\n",
    "retyped.csv": "L1,L2,L3\nFOOD,fruit,\nfood,fruit ,apple\nfood,nut,\n",
    "retyped-ids.csv": "id,path\n1,food\n2,FOOD > fruit\n3,FOOD > Fruit > apple\n4,FOOD > nut\n",
    "padded.csv": "L1,L2,L3\nfood,fruit,apple\nfood,nut,nut\n",
    "outline.csv": "Tier 1,Tier 2,Tier 3\nfood,,\n,fruit,\n,,apple\n,nut,\n",
    "named.csv": "Category,Subcategory,Name\nfood,fruit,apple\nfood,,nut\n",
    "paths.txt": "food > fruit > apple\nfood>nut\n",
    "numbered.txt": "# Version: 1\n1 - food\n2 - food > fruit\n3 - food > fruit > apple\n4 - food > nut\n",  # noqa: E501
    "slashes.csv": "path,description\n/food/fruit/apple,\n/food/nut,\n",
    "records.json": '[{"label": "fruit", "parents": ["food"]},'
    ' {"label": "nut", "parents": ["food"]},'
    ' {"label": "apple", "parents": ["fruit"]}]',
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_one_graph(load, edges, name):
    ontology = load(name, SHAPES[name])
    assert edges(ontology) == {("fruit", "food"), ("apple", "fruit"), ("nut", "food")}
    assert len(ontology.terms) == 4
    assert not any(term.outside_parents for term in ontology.terms.values())


@pytest.mark.parametrize("cell", ["1|2", "1; 2", "1, 2", "1 2", "a|b"])
def test_several_parents_in_a_cell(load, cell):
    ontology = load("a.tsv", f"id\tlabel\tparents\n1\ta\t\n2\tb\t\n3\tc\t{cell}\n")
    assert ontology.terms["3"].parents == ("1", "2")


def test_a_comma_in_a_parents_label_does_not_split_it(load):
    ontology = load("a.tsv", "label\tparent\nnuts\t\nalmond\tnuts, seeds\n")
    assert ontology.terms["almond"].parents == ("nuts, seeds",)


def test_one_label_in_two_branches_is_two_terms(load):
    ontology = load("a.txt", "tea > other\ncoffee > other\n")
    assert list(ontology.terms) == ["coffee", "coffee > other", "tea", "tea > other"]


def test_a_flat_list(load):
    ontology = load("a.txt", "acid soil\npH > 7\nsalt, coarse\n")
    assert ontology.roots == ("acid soil", "pH > 7", "salt, coarse")


def test_details_and_unused_columns(load):
    ontology = load(
        "a.csv",
        "id,label,definition,synonyms,obsolete,replaced by,owner\n"
        "1,maize,A cereal.,corn|mealie,no,,me\n2,old,,,TRUE,1,\n",
    )
    maize = ontology.replacement("2")
    assert (maize.definition, [s.text for s in maize.synonyms]) == ("A cereal.", ["corn", "mealie"])
    assert ontology.left_out == {"column 'owner'": 1}


def test_a_semicolon_in_brackets_does_not_split_synonyms(load):
    [term] = load("a.csv", "label,synonyms\nfusion,t(9;22); BCR-ABL\n").terms.values()
    assert {synonym.text for synonym in term.synonyms} == {"t(9;22)", "BCR-ABL"}


@pytest.mark.parametrize("text", ["food\n  dairy\n    milk\n", "- food\n\t- dairy\n\t- bread\n"])
def test_an_outline_is_not_taken_for_a_flat_list(load, edges, text):
    assert ("dairy", "food") in edges(load("a.txt", text))
