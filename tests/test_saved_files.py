"""Each reader, on files as people and their programs save them."""

import bz2
import io
import json
import stat
import time

import openpyxl
import pytest

from ontograft import Ontology
from ontograft.alignment.reading import read_mappings
from ontograft.core.inputs import read_texts
from ontograft.core.new_terms import read_new_terms
from ontograft.dataset.sheet import Proposal, extend_sheet, read_sentences
from ontograft.errors import InputError
from ontograft.grounding.examples import read_examples
from ontograft.review.uploads import MAX_UPLOAD, Upload
from ontograft.runtime.files import write_bytes
from ontograft.sparql.logs import read_log
from ontograft.sparql.normalise import query_key
from ontograft.sparql.syntax import Query
from ontograft.tables import write_table


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def short(value):
    return value if isinstance(value, str) and len(value) < 20 else ""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("joined.csv", 'label,def,synonyms\ncrème,rich,a|b\n\ufeff"label",def,synonyms\ntea,,\n'),
        ("form.csv", "Label *,Def (optional),Synonym 1,Synonym 2\ncrème,rich,a,b\ntea,,,\n"),
        ("gaps.csv", "id,label,def,synonyms\nNA,crème,rich,a;b\nNA,tea,NULL,#N/A\n"),
        ("pasted.csv", "label,def,synonyms\ncre\u0300\xadme\u200b,rich,a;b\n# more\ntea\n"),
        ("pandas.csv", ",label,def,synonyms\n0,crème,rich,\"['a', 'b']\"\n1,tea,,[]\n"),
        ("numpy.csv", "label,def,synonyms\ncrème,rich,['a' 'b']\ntea,nan,\n"),
        ("robot.csv", "id,label,def,alias 1\nID,LABEL,A IAO:0000115,\n,crème,rich,a|b\n,tea\n"),
        ("a.md", "| label | def | synonyms |\n|--|:-:|-|\n| crème | rich | a \\| b |\n| tea |\n"),
        ("a.json", '{"label": ["crème", "tea"], "def": ["rich", NaN], "aliases": ["a;b", []]}'),
        (
            "b.json",
            '{"name": {"0": "crème", "1": "tea"}, "def": {"0": "rich"}, "alias1": {"0": "a;b"}}',
        ),
    ],
    ids=short,
)
def test_new_terms(saved, name, text):
    terms = read_new_terms(saved(name, text))
    found = [(t.id, t.label, t.definition, [s.text for s in t.synonyms]) for t in terms]
    assert found == [("", "crème", "rich", ["a", "b"]), ("", "tea", "", [])]


def test_a_lone_na_is_a_name_and_inch_marks_join_no_rows(saved):
    terms = read_new_terms(saved("a.tsv", 'label\tsynonyms\n"5 nail\tNA\nbolt 3"\t\n'))
    assert [(t.label, len(t.synonyms)) for t in terms] == [('"5 nail', 1), ('bolt 3"', 0)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xls", "<html><table><tr><td>tea", "a web page"),
        ("a.txt", "{\\rtf1\\ansi\ntea}", "rich text"),
        ("a.obo", "format-version: 1.4\n", "an ontology"),
        ("a.csv", "version https://git-lfs.example/spec/v1\nsize 12\n", "Git LFS"),
        ("a.yaml", "- label: tea\n", "YAML"),
        ("a.json", '[{"label": {"en": "tea"}}]', "record 1: 'label' holds a nested record"),
    ],
    ids=short,
)
def test_what_is_no_table_does_not_pass_for_a_list(saved, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_new_terms(saved(name, text))


def test_a_nested_record_is_no_text_to_link(saved):
    with pytest.raises(InputError, match="'text' holds a nested record"):
        read_texts(saved("a.json", '[{"text": {"en": "tea"}}]'))


def test_a_table_of_gaps_is_refused_before_it_fills_the_memory(saved, monkeypatch):
    monkeypatch.setattr("ontograft.tables.table.MAX_CELLS", 1000)
    records = "".join(json.dumps({"label": "a", n: 1}) + "\n" for n in range(50))
    for path in saved("a.jsonl", records), saved("a.csv", "label,id" + "," * 50 + "\na,1" * 50):
        with pytest.raises(InputError, match="limit of 1,000 cells"):
            read_new_terms(path)


@pytest.mark.parametrize(
    ("id", "cell"),
    [
        *(("007", "7"), ("1.10", "1.1"), ("1.0", "1"), ("12", "\uff11\uff12"), ("12", "1.2E+01")),
        ("2", "2E+00"),
        *(("1004", "1,004"), ("1004", "1.004"), ("1004", "1\xa0004"), ("1004", "1004.0")),
        *(("EX:1", "ex_1"), ("EX:1", "a drink (EX:1)"), ("EX:1", "EX:1 ! a drink")),
    ],
)
def test_a_parent_is_found_however_its_id_was_saved(saved, id, cell):
    text = f"id\tlabel\tparent\n{id}\ttea\t#N/A\nb\tmilk\t0.0\nc\toolong\t{cell}\nd\tchai\t{cell}|b"
    ontology = Ontology.load(saved("a.tsv", text))
    assert [ontology.terms[each].parents for each in (id, "c", "d")] == [(), (id,), (id, "b")]
    assert not ontology.warnings


def test_a_comma_that_may_group_digits_or_separate_parents_is_refused(saved):
    text = "id\tparent\n1\t\n104\t\n1104\t\n5\t1,104\n"
    with pytest.raises(InputError, match="line 5: the parent '1,104' could be the id 1104"):
        Ontology.load(saved("a.tsv", text))
    assert Ontology.load(saved("a.tsv", text + "6\t1104\n")).terms["5"].parents == ("1", "104")


def test_a_parent_in_merged_cells_is_that_of_each_row(saved):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in ["parent", "label"], ["drink", "tea"], [None, "milk"], [None, "egg"]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(stream)
    assert Ontology.load(saved("a.xlsx", stream.getvalue())).children("drink") == ("milk", "tea")


def test_a_template_gives_its_terms_and_marks_in_any_language(saved):
    text = "id,label,parent,obsolete\nID,LABEL,SC %,\nA:1,crème,,FALSCH\nA:2,b,A:1,WAHR\n"
    ontology = Ontology.load(saved("a.csv", text))
    assert (list(ontology.terms), list(ontology.obsolete)) == (["A:1"], ["A:2"])
    assert ontology.find("Cre\u0300me").id == "A:1"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"name": "food", "children": [{"name": "tea"}]}'),
        ("a.json", '[{"name": "food", "children": [{"name": "tea"}]}]'),
        ("a.txt", "food\n  tea\nmilk\nbread\n  rye\n"),
    ],
    ids=short,
)
def test_a_hierarchy_in_nesting_is_not_lost(saved, name, text):
    assert Ontology.load(saved(name, text)).find("tea").parents == ("food",)


def test_obo_as_it_is_typed_pasted_and_joined(saved):
    text = (
        "```obo\r[Term]\r  id: http://purl.obolibrary.org/obo/A_1\rname: a\r"
        'def: "A "big" cat." [B:1 "why"]\rsynonym: “5” EXACT []\rsynonym: "5" nail" EXACT []\r'
        "\ufeffformat-version: 1.2\ridspace: B http://b/\r"
        "[Term]\rid: B:2\rname: b\ris_a: A:1 ! no gci_relation\r```"
    )
    ontology = Ontology.load(saved("a.obo", text))
    cat = ontology.terms["A:1"]
    assert (cat.definition, [s.text for s in cat.synonyms]) == ('A "big" cat.', ["5", '5" nail'])
    assert (ontology.children("A:1"), ontology.iri("B:2")) == (("B:2",), "http://b/2")


@pytest.mark.parametrize("cell", ["A:1; A:2", "A:1,A:2", "A:1 A:2", "['A:1', 'A:2']"])
def test_ids_of_an_example_may_have_any_mark_between_them(saved, cell):
    [example] = read_examples(saved("a.tsv", f"text\tterm_id\taccept\ntea\t{cell}\tVRAI\n"))
    assert [tag.id for tag in example.terms] == ["A:1", "A:2"]


def test_a_span_may_be_saved_as_text_or_floats(saved):
    record = {"text": "A tea.", "terms": ["A:1"], "spans": [{"start": "2", "end": 5.0}]}
    [example] = read_examples(saved("a.jsonl", json.dumps(record)))
    assert [(span.start, span.end) for span in example.spans] == [(2, 5)]


ALIGNMENT = (
    '<?xml version="1.0" encoding="utf-8"?>'
    '<Alignment xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Cell><measure>.5</measure>'
    '<entity1 r:resource="http://a/é"/><entity2 r:resource="http://a/1"/></Cell></Alignment>'
)
SSSOM = "#curie_map:\n#  A: http://a/\nsubject_id\tobject_id\tconfidence\n\t\t%\nA:é\tA:1\t50 %\n"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize("text", [ALIGNMENT, f"```\n{SSSOM}```"], ids=["oaei", "sssom"])
def test_mappings(saved, text, encoding):
    [found] = read_mappings(saved("a", text.encode(encoding)))
    assert (found.subject.iri, found.object.iri) == ("http://a/é", "http://a/1")
    assert found.confidence == 0.5


QUERY = "ASK { ?s ?p 'see [12] 200 times' }"


@pytest.mark.parametrize(
    "text",
    [
        f"id,query\n1,{QUERY}\n",
        f"{QUERY}\n",
        f"```json\n{json.dumps({'query': QUERY})}\n```\n",
        "ASK+%7B+%3Fs+%3Fp+'see+[12]+200+times'+%7D\n",
        "/sparql?query=ASK+%7B+%3Fs+%3Fp+'see+[12]+200+times'+%7D&format=json\n",
    ],
)
def test_queries(saved, text):
    log = read_log(saved("a.txt", text))
    assert (log.queries, log.bad_lines) == ([QUERY], [])


@pytest.mark.parametrize("name", ["a.parquet", "folder"])
def test_every_reader_takes_parquet(tmp_path, name):
    columns = "id", "label", "query", "text", "term_id", "subject_id", "object_id"
    path = tmp_path / name
    write_table(columns, [[7, "tea", QUERY, "cha", "A:1", "A:1", "B:1"]], path, "parquet")
    assert Ontology.load(path).terms["7"].label == read_new_terms(path)[0].label == "tea"
    assert read_log(path).queries == [QUERY]
    assert (read_examples(path)[0].text, read_mappings(path)[0].object.id) == ("cha", "B:1")


def test_a_sheet_of_proposals_in_a_folder_is_added_to(tmp_path):
    for text in "Tea.", "Milk.":
        proposal = Proposal(text, "doc", text, 1, "A:1", "a", "", "", 0.5, "model", "")
        extend_sheet(tmp_path, [proposal], None, None)
    assert [sentence.text for sentence in read_sentences(tmp_path)] == ["Tea.", "Milk."]


def test_an_upload_is_held_to_its_limit_however_it_is_packed(tmp_path):
    assert Upload.checked("a.csv.bz2", bz2.compress(b"tea")) == Upload("a.csv", b"tea")
    with pytest.raises(InputError, match="limit of 20 MiB"):
        Upload.checked("a.csv", bz2.compress(b" " * (MAX_UPLOAD + 1), 1))
    write_table(["text"], [["tea"]], tmp_path / "a.parquet")
    with pytest.raises(InputError, match="does not take Parquet"):
        Upload.checked("a.csv", (tmp_path / "a.parquet").read_bytes())


def test_a_replaced_file_keeps_its_permissions(saved):
    (path := saved("a.tsv", "old")).chmod(0o600)
    write_bytes(path, b"new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)


def key_of(path):
    return query_key(Query(path.read_text()))


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (Ontology.load, "[Term]\nid: A:1\nname: a" + ' {a="b' * 50_000 + "\n"),
        (read_new_terms, "label,synonyms\n" + "-" * 60 + "x,\ntea," + "a;" * 50_000),
        (read_log, "ASK {}\n" * 2 + "%7B" * 50_000),
        (read_mappings, "\n" * 50_000 + "#" + "\t" * 50_000 + "x\nsubject_id,object_id\na,b\n"),
        (key_of, "".join(f"PREFIX a{n}:<a:>" for n in range(9999)) + "ASK {" + "b:c " * 50_000),
    ],
    ids=["obo", "table", "log", "mappings", "key"],
)
def test_a_long_run_of_one_mark_takes_no_time(saved, read, text):
    path, start = saved("a", text), time.process_time()
    assert read(path)
    assert time.process_time() - start < 3
