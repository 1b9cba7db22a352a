"""Tables as their publishers lay them out, and what is said about how they were read."""

import pytest

from ontograft import InputError, Ontology, OptionError, Term
from ontograft.errors import DecisionError
from ontograft.ontology import completed_table
from ontograft.ontology.table_codes import parents_by_code
from ontograft.tables import save_table

COUNTS = {
    "tariff.csv": (5, 3),
    **dict.fromkeys(["outline.txt", "numbered.txt"], (4, 3)),
    "subjects.tsv": (4, 0),
    "mesh.xml": (1, 0),
    **dict.fromkeys(["esco-levels.csv", "flat-records.json"], (2, 1)),
    **dict.fromkeys(["fhir.json", "icd-style.csv"], (3, 1)),
}


def test_published_shapes(cases, edges):
    files = sorted((cases / "21-tables").iterdir())
    assert len(files) == 18
    for path in files:
        ontology = Ontology.load(path)
        assert (len(ontology.terms), len(edges(ontology))) == COUNTS.get(path.name, (3, 2)), path
        assert all(term.label.replace(" ", "").isalpha() for term in ontology.terms.values()), path
        assert not ontology.warnings, path


@pytest.mark.parametrize(
    ("codes", "parents"),
    [
        ("A 01 011 0111 02 B 05 051", "- A 01 011 A - B 05"),
        ("11 111 31-33 311 3111 332 42 423", "- 11 - 31-33 311 31-33 - 42"),
        ("A00-B99 A00-A09 A00 A00.1 A01 A01.0 B20", "- A00-B99 A00-A09 A00 A00-A09 A01 A00-B99"),
        ("1 101 10121 10 1001 100111 100119", "- 1 101 - 10 1001 1001"),
        ("11-0000 11-1000 11-1010 11-1011 13-0000 13-1000", "- 11-0000 11-1000 11-1010 - 13-0000"),
        (
            "14000000-1 14200000-3 15000000-8 30000000-9 31000000-6 31100000-7 31110000-0"
            " 31200000-8",
            "- 14000000-1 - - - 31000000-6 31100000-7 31000000-6",
        ),
        ("I A00-A09 A00 II I00-I00 I00 I00.1 I00.2 I01", "- I A00-A09 - II I00-I00 I00 I00 II"),
        ("I I.1 II II.1 III", "- I - II -"),
        ("A00-B99 A00-A09 A00 A15-A19 C00-D48 C00", "- A00-B99 A00-A09 A00-B99 - C00-D48"),
        ("00-XX 00-01 00Axx 00A05 03-XX 03-01 03Bxx", "- 00-XX 00-XX 00Axx - 03-XX 03-XX"),
    ],
)
def test_codes_of_real_schemes(codes, parents):
    codes = codes.split()
    assert [
        codes[row] if row is not None else "-" for row in parents_by_code(codes)
    ] == parents.split()


# Each holds tool > saw > hacksaw, and tool > axe.
OTHER_SHAPES = {
    "staggered.csv": "A,tool,,\n,01,saw,\n,,011,hacksaw\n,02,axe,\n",
    "edges.tsv": "saw\ttool\naxe\ttool\nhacksaw\tsaw\n",
    "reversed-edges.tsv": "tool\tsaw\ntool\taxe\nsaw\thacksaw\n",
    "merged-header.csv": "Sector,,Trade,,Line,\n1,tool,11,saw,111,hacksaw\n,,12,axe,,\n",
    "id-and-levels.csv": "7,tool,,\n52,tool,saw,\n3,tool,saw,hacksaw\n90,tool,axe,\n",
    "headings.csv": "Number,Indent,Description\n01,0,tool\n,1,saw\n01.1,2,hacksaw\n01.2,1,axe\n",
    "ranks-upwards.csv": "Species,Genus,Family\nhacksaw,saw,tool\n,axe,tool\n",
    "bars.txt": "T|tool\nT.1|saw\nT.1.1|hacksaw\nT.2|axe\n",
    "tree-numbers.txt": "tool;T01\nsaw;T01.1\nhacksaw;T01.1.5\naxe;T01.2\n",
    "markdown.md": "# tool\n## saw\n- hacksaw\n## axe\n",
    "thesaurus.csv": "Term,BT,UF\ntool,,implement\nsaw,tool,\nhacksaw,saw,\naxe,tool,\n",
    "row-per-language.csv": "code,lang,name\n01,de,Werkzeug\n01,en,tool\n011,en,saw\n"
    "0111,en,hacksaw\n012,en,axe\n",
}


@pytest.mark.parametrize("name", OTHER_SHAPES)
def test_other_shapes(load, edges, name):
    ontology = load(name, OTHER_SHAPES[name], language="en")
    assert edges(ontology) == {("saw", "tool"), ("hacksaw", "saw"), ("axe", "tool")}
    assert len(ontology.terms) == 4


def test_each_level_has_its_own_definition(load):
    header = "Family,Family Title,Family Definition,Class,Class Title,Class Definition,Acronym"
    terms = load("a.csv", f"{header}\n10,saw,It cuts.,1011,hacksaw,It cuts metal.,HS\n").terms
    assert [term.definition for term in terms.values()] == ["It cuts.", "It cuts metal."]
    assert [synonym.text for synonym in terms["1011"].synonyms] == ["HS"]


def test_one_line_says_how_a_table_was_read(cases, caplog):
    caplog.set_level("INFO")
    Ontology.load(path := cases / "21-tables" / "tariff.csv")
    line = f"{path}: ids from 'hscode'; labels from 'description'; parents from 'parent'"
    assert caplog.messages == [line]


def test_a_column_for_each_language(cases):
    saws = Ontology.load(cases / "21-tables" / "functions.csv", language="fr").terms["01.1"]
    assert (saws.label, {label.language for label in saws.labels}) == ("Scies", {"en", "fr"})
    assert not saws.synonyms and not saws.definition


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("label,aisle\nsaw,tools\naxe,tools\nink,paper\npen,paper\n", "'aisle' may hold one"),
        ("id,label,level\nx,a,1\ny,b,1\nz,c,2\nw,d,2\n", "'level' may hold one"),
        ("nr,Wort,Zusatz\n1,Säge,scharf\n2,Axt,schwer\n", "from 'Wort', not 'Zusatz'"),
        ("id,label,x\n1,tools,\n2,saws,1\n3,axes,1\n", "'x' was taken for parents"),
        ("id,label\n1,tools\n5,paint\n12,rope\n57,ink\n", "numbers in 'id' were taken"),
        (
            "Amt,Team\nBau,Hochbau\nBau,Tiefbau\nKultur,Oper\n",
            "'Amt', 'Team' were taken for levels",
        ),
    ],
)
def test_a_doubtful_reading_names_the_column_and_the_option(load, text, warning):
    [said] = load("a.csv", text, language="en").warnings
    assert warning in said and "use taxonomy_columns={" in said


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        (
            'Family,Code,Title\n="01",="01",Farming\n="01",="01.01",Trade\n="01",="01.0101",Sales\n',
            {"01.01": "01", "01.0101": "01.01"},
        ),
        (
            "Area code,Area label,Area level,#\nBE1,Brussels,1,1\nBE10,City,2,2\nBE100,Core,3,3\n"
            "BE2,Flanders,1,4\nBE21,Antwerp,2,5\n",
            {"BE10": "BE1", "BE100": "BE10", "BE21": "BE2"},
        ),
    ],
)
def test_a_rows_top_group_or_level_is_not_its_parent(load, text, edges):
    terms = load("a.csv", text).terms.values()
    assert {term.id: parent for term in terms for parent in term.parents} == edges


def test_grades_are_not_taken_for_parents(load, edges):
    rows = "".join(f"{n},term {n},{n % 3 + 1 if n > 1 else ''}\n" for n in range(1, 40))
    assert not edges(load("a.csv", "id,label,weight\n" + rows))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"label": "C", "parent_label": "B"}, {("saw", "tool"), ("axe", "tool")}),
        ({"id": "1", "label": "3"}, {("axe", "saw")}),
        ({"label": "C", "code": ""}, set()),
        ({"level": ["B", "C"]}, {("saw", "tool"), ("axe", "tool")}),
    ],
)
def test_the_users_choice_of_columns_wins(load, edges, columns, expected):
    text = "A,B,C\nx1,tool,saw\nx1.1,tool,axe\n"
    assert edges(load("a.csv", text, taxonomy_columns=columns)) == expected


def test_a_wrong_choice_is_refused(load):
    with pytest.raises(InputError, match="no column 'Titel'; the columns are 'id', 'label'"):
        load("a.csv", "id,label\n1,a\n", taxonomy_columns={"label": "Titel"})
    with pytest.raises(OptionError, match="'name' is no role"):
        load("a.csv", "id,label\n1,a\n", taxonomy_columns={"name": "label"})


def test_namesakes_in_levels_are_told_apart_by_their_ids(load):
    text = "Class,Class Title,Commodity,Commodity Title\n100,Cats,101,Cats\n100,Cats,102,Cats\n"
    assert load("a.csv", "Segment,Segment Title," + text.replace("\n1", "\n9,Pets,1")).children(
        "100"
    ) == ("101", "102")


def test_ids_that_start_again_in_each_level_are_not_used(load, edges):
    text = "category id,category,subcategory id,subcategory\n1,tools,1,saws\n2,paint,2,primer\n"
    assert edges(load("a.csv", text)) == {("saws", "tools"), ("primer", "paint")}


def test_a_slip_in_a_levels_label_keeps_its_id(load):
    text = "Class,Class Name,Brick,Brick Name\n10,saws,11,hacksaw\n10,swas,12,fretsaw\n"
    ontology = load("a.csv", text)
    assert ontology.children("10") == ("11", "12")
    assert "10 ('saws', not 'swas')" in ontology.warnings[0]


def test_an_id_given_twice_keeps_its_first_row(load):
    ontology = load("a.csv", "id,label,parent\n1,tool,\n2,saw,1\n3,ink,\n2,pen,3\n")
    assert (ontology.terms["2"].label, ontology.terms["2"].parents) == ("saw", ("1",))
    assert "2 ('saw', not 'pen')" in ontology.warnings[0]


@pytest.mark.parametrize(
    ("name", "id", "parent"),
    [
        ("parent-key.csv", "1020", "Saws"),
        ("esco-levels.csv", "http://example.org/3", "saws"),
        ("prefix-codes.csv", "1112", "Crop growing"),
        ("icd-style.csv", "T012", "Saws"),
        ("numbered.txt", "1.1.2", "Saws"),
    ],
)
def test_a_row_is_added_in_the_tables_own_shape(cases, tmp_path, name, id, parent):
    ontology = Ontology.load(cases / "21-tables" / name)
    new = Term(id, "Fretsaws", parents=(ontology.find(parent).id,))
    save_table(completed_table(ontology, [new]), tmp_path / name)
    terms = Ontology.load(tmp_path / name).terms
    assert (terms[id].label, terms[id].parents) == (new.label, new.parents)
    assert len(terms) == len(ontology.terms) + 1


def test_a_code_that_does_not_extend_its_parents_is_refused(cases):
    ontology = Ontology.load(cases / "21-tables" / "prefix-codes.csv")
    with pytest.raises(DecisionError, match="code must extend"):
        completed_table(ontology, [Term("999", "Rice", parents=("111",))])
