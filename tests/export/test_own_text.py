"""`--merged` changes only what it must in the user's own table or Turtle."""

import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, parse
from rdflib.compare import isomorphic

from ontograft import export_sheet
from ontograft.errors import DecisionError
from ontograft.export import Changes, Edge, write_merged
from ontograft.export.merging.turtle import TurtleText
from ontograft.ontology import Ontology, Term

TEA = Term("9", "tea", parents=("1",))
MOVE = Changes((TEA,), (Edge("2", "9"),), (Edge("2", "1"),))
PREFIXES = """\
@prefix : <#> .
PREFIX owl: <http://www.w3.org/2002/07/owl#>
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:a a owl:Class . :b a owl:Class . :c a owl:Class .
"""


@pytest.fixture
def merged(tmp_path, load):
    def merged(text, name, changes):
        ontology = load(text, name)
        path = tmp_path / f"new-{name}"
        write_merged(changes(ontology) if callable(changes) else changes, ontology, path)
        return path.read_bytes().decode()

    return merged


def test_a_master_table_gains_one_line(cases, tmp_path, caplog):
    master, review = cases / "26-hazards/master.csv", cases / "26-hazards/master-review.tsv"
    export_sheet(Ontology.load(master), review, merged=tmp_path / "a.csv")
    line = b"EX:0000900,green tea,EX:0000002,,,\n"
    assert (tmp_path / "a.csv").read_bytes() == master.read_bytes() + line
    assert "1 new term whose definition the table has no column for: green tea" in caplog.text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '\ufeff"A\r\nlist"\r\n"id";"name";"parent";x\r\n"1";"drink";;=A1\r\n'
            '"2"; "a\r\n""b""";"1";-x',
            '\ufeff"A\r\nlist"\r\n"id";"name";"parent";x\r\n"1";"drink";;=A1\r\n'
            '"2"; "a\r\n""b""";9;-x\r\n9;tea;1;\r\n',
        ),
        (
            "id,name,parent,n\n1,drink\n\n2,-x,1,'=y\n# The end\n",
            "id,name,parent,n\n1,drink\n\n2,-x,9,'=y\n9,tea,1,\n# The end\n",
        ),
        (
            'id\tname\tparent\n1\t"drink\t\n2\t9" pot\t1\n',
            'id\tname\tparent\n1\t"drink\t\n2\t9" pot\t9\n9\ttea\t1\n',
        ),
        (
            "| id | name | parent |\n|---|---|---|\n| 1 | drink | |\n| 2 | a\\|b | 1 |\n",
            "| id | name | parent |\n|---|---|---|\n| 1 | drink | |\n| 2 | a\\|b |9|\n|9|tea|1|\n",
        ),
    ],
    ids=["spreadsheet", "ragged", "unquoted", "markdown"],
)
def test_a_move_changes_one_cell(merged, before, after):
    assert merged(before, "a.txt", MOVE) == after


def test_a_new_column_alters_no_cell(merged):
    text = merged("id,name\n1,-80 freezer\n# note\n2,=x\n", "a.csv", Changes((TEA,)))
    assert text == "id,name,parent\n1,-80 freezer,\n# note\n2,=x,\n9,tea,1\n"


def test_a_new_cell_is_guarded_only_if_it_could_run(merged, caplog):
    terms = Term("a", "=SUM(A1)", parents=("-80 freezer",)), Term("b", "a, b", parents=("a",))
    before = "child,parent\n-80 freezer,lab\n"
    added = merged(before, "a.csv", Changes(terms)).removeprefix(before)
    assert added == "'=SUM(A1),-80 freezer\n\"a, b\",'=SUM(A1)\n"
    assert "apostrophe" in caplog.text


def test_a_list_of_paths_keeps_its_remarks_and_gaps(merged):
    before = "# Version 2\nA, B\n\nA, B > C\n"
    changes = Changes((Term("D", "D", parents=("A, B",)),))
    assert merged(before, "a.txt", changes) == before + "A, B > D\n"


def test_turtle_keeps_its_comments_and_relative_iris(cases, tmp_path):
    source = cases / "26-hazards/numeric-iris.ttl"
    changes = Changes((Term("EX:0000900", "green tea", parents=("EX:0000002",)),))
    write_merged(changes, Ontology.load(source), tmp_path / "x.ttl")
    before, after = source.read_text(), (tmp_path / "x.ttl").read_text()
    new = "EX:0000900\n    a owl:Class ;\n    rdfs:subClassOf EX:0000002 ;\n"
    new += '    rdfs:label "green tea" .\n'
    assert after == before.replace("EX:i a", new + "EX:i a")
    assert Ontology.load(tmp_path / "x.ttl").find("green tea").parents == ("EX:0000002",)


@pytest.mark.parametrize("base", ["", "@base <http://tea.org/v> .\n", "BASE <http://tea.org/v>\n"])
def test_a_new_term_joins_relative_iris_under_any_file_name(merged, tmp_path, base):
    def changes(ontology):
        return Changes((Term("d", "d", parents=(ontology.find("a").id,)),))

    assert "example.org" not in merged(base + PREFIXES, "a.ttl", changes)
    found = Ontology.load(tmp_path / "new-a.ttl")
    assert found.find("d").parents == (found.find("a").id,)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (":c rdfs:subClassOf :a .\n# Next\n", "# Next\n"),
        (":c rdfs:subClassOf :a, :b.", ":c rdfs:subClassOf :b."),
        (":c rdfs:subClassOf :b , <#a> ; :p 1.", ":c rdfs:subClassOf :b ; :p 1."),
        (':c rdfs:subClassOf :a ; # a\n  :p "; . #"@en .', ':c :p "; . #"@en .'),
        (":c :p 1.5 ;\n  rdfs:subClassOf :a ; .", ":c :p 1.5 ; ."),
        (":c :p :x.y ; # stays\n rdfs:subClassOf :a .", ":c :p :x.y  # stays\n  ."),
        (
            ":c rdfs:subClassOf :a .\n[ owl:annotatedSource :c ; owl:annotatedTarget :a ;\n"
            " owl:annotatedProperty rdfs:subClassOf ] .\n[ :p ( 1 '''x''' ) ] .",
            "[ :p ( 1 '''x''' ) ] .",
        ),
    ],
)
def test_a_deleted_edge_is_cut_out_of_turtle(merged, before, after):
    def changes(ontology):
        return Changes(deleted=(Edge(ontology.find("c").id, ontology.find("a").id),))

    assert merged(PREFIXES + before, "a.ttl", changes) == PREFIXES + after


gaps = st.sampled_from([" ", "\n", " # a ; b . '\n"])
objects = st.sampled_from(
    [":a", "<#b>", ":x.y", "1", "2.5e3", "true", '"a;b"@en', "'.'^^:t", '"""a "" \n# b"""', "_:n"]
)


@given(st.data())
def test_any_triples_can_be_cut_out_of_turtle(data):
    def some(item, mark):
        count = data.draw(st.integers(1, 3))
        return (data.draw(gaps) + mark + data.draw(gaps)).join(item() for _ in range(count))

    def predicate():
        name = data.draw(st.sampled_from(["a", ":p", "rdfs:label"]))
        return f"{name} {some(lambda: data.draw(objects), ',')}"

    text = PREFIXES + some(lambda: f":s {some(predicate, ';')}.", "")
    source = TurtleText(text, "a.ttl")
    gone = data.draw(st.sets(st.sampled_from(source.quads)))
    found = parse(source.without(gone), RdfFormat.TURTLE, base_iri="https://example.org/a/")
    assert set(found) == set(source.quads) - gone


def test_a_public_turtle_file_loses_only_its_deleted_edges(shared_data, tmp_path):
    source = shared_data / "ontologies" / "sweet-phenAtmoCloud.ttl"
    ontology = Ontology.load(source)
    edges = [Edge(t.id, t.parents[0]) for t in ontology.terms.values() if t.parents][::3]
    for name in ("a.ttl", "a.nt"):
        write_merged(Changes(deleted=tuple(edges)), ontology, tmp_path / name)
    graphs = [rdflib.Graph().parse(path) for path in (tmp_path / "a.ttl", tmp_path / "a.nt")]
    assert isomorphic(*graphs) and len(graphs[0]) < len(rdflib.Graph().parse(source))


@pytest.mark.parametrize(
    ("name", "before", "added"),
    [
        ("a.txt", "Tools\n  Saws\n{}  Hammers\n    Mallets\n", "    Hacksaws\n      Junior\n"),
        ("a.txt", "- Tools\n\t- Saws\n{}\t- Hammers\n", "\t\t- Hacksaws\n\t\t\t- Junior\n"),
        ("a.txt", "1 Tools\n1.1 Saws\n{}1.2 Hammers\n", "1.1.1 Hacksaws\n1.1.1.1 Junior\n"),
        (
            "a.csv",
            "code,title\n1,Tools\n1.1,Saws\n{}1.2,Hammers\n",
            "1.1.1,Hacksaws\n1.1.1.1,Junior\n",
        ),
        ("a.csv", "level,name\n1,Tools\n2,Saws\n{}2,Hammers\n", "3,Hacksaws\n4,Junior\n"),
    ],
)
def test_a_row_follows_its_parents_branch_where_order_gives_the_hierarchy(
    merged, name, before, added
):
    def changes(ontology):
        saw = Term("1.1.1", "Hacksaws", parents=(ontology.find("Saws").id,))
        return Changes((saw, Term("1.1.1.1", "Junior", parents=(saw.id,))))

    assert merged(before.format(""), name, changes) == before.format(added)


def test_a_code_that_would_put_a_term_elsewhere_is_refused(merged):
    changes = Changes((Term("1.2.1", "Hacksaws", parents=("1.1",)),))
    with pytest.raises(DecisionError, match="cannot hold the place of 'Hacksaws'"):
        merged("code,title\n1,Tools\n1.1,Saws\n1.2,Hammers\n", "a.csv", changes)


def test_a_column_of_children_follows_a_move(merged):
    text = merged("id,name,children\n1,drink,2|3\n2,green tea,\n3,cola,\n", "a.csv", MOVE)
    assert text == "id,name,children\n1,drink,3|9\n2,green tea,\n3,cola,\n9,tea,2\n"
