import csv
import io
import json

import pytest
from typer.testing import CliRunner

from ontograft import InputError, OntograftError, Ontology
from ontograft.cli.app import app

ONTOLOGY = """format-version: 1.4

[Term]
id: EX:1
name: fruit

[Term]
id: EX:2
name: apple
synonym: "eating apple" EXACT []
is_a: EX:1

[Term]
id: EX:3
name: pear <b>
synonym: "pear" EXACT []
is_a: EX:1
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "o.obo").write_text(ONTOLOGY)

    def run(command, **inputs):
        for name, text in inputs.items():
            (tmp_path / name.replace("_", ".")).write_bytes(text.encode())
        return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout

    return run


def table(text):
    lines = (line for line in io.StringIO(text) if not line.startswith("#"))
    return list(csv.DictReader(lines, delimiter="\t"))


def test_link_keeps_columns_rows_and_empty_texts(run):
    rows = table(run("link o.obo t.csv -k 1", t_csv="Status,Text\nnew,pears\nold,\nx,Apples\n"))
    assert [(r["row"], r["input_Status"], r["status"], r["term_id"]) for r in rows] == [
        ("1", "new", "match", "EX:3"),
        ("2", "old", "empty", ""),
        ("3", "x", "match", "EX:2"),
    ]


def test_a_final_slash_asks_for_a_folder(run, tmp_path):
    run("annotate o.obo t.csv --fast -o new/", t_csv="text\npears\n")
    assert [part.suffix for part in (tmp_path / "new").iterdir()] == [".parquet"]
    for format in ("tsv", "html"):
        with pytest.raises(OntograftError, match="folder"):
            run(f"annotate o.obo t.csv --fast -o other/ --format {format}")
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("command", ["link o.obo t.csv", "annotate o.obo t.csv --fast"])
def test_a_table_that_is_kept_on_disk_gives_the_same_rows(run, monkeypatch, command):
    texts = "text,doc\n" + "EA,a\npears,b\n,b\neating apple (EA),a\n" * 5
    in_memory = run(command, t_csv=texts)
    monkeypatch.setattr("ontograft.tables.formats._BLOCK_BYTES", 40)
    assert run(command) == in_memory
    assert table(in_memory)[0]["term_id"] == "EX:2"


def test_a_terminal_gets_a_view_with_empty_rows_too(run, monkeypatch):
    monkeypatch.setattr("ontograft.cli.groups.OutputOptions.wants_view", True)
    lines = run("link o.obo t.txt -k 1", t_txt="apples\n\nfruit\n").splitlines()
    assert [line.split()[0] for line in lines] == ["text", "apples", "empty", "fruit"]


def test_link_writes_sssom(run):
    text = run("link o.obo t.txt --format sssom", t_txt="apples\nbrake fluid\napples\n")
    assert "#   EX: http://purl.obolibrary.org/obo/EX_\n" in text
    assert [(r["subject_label"], r["subject_type"], r["object_id"]) for r in table(text)] == [
        ("apples", "rdfs literal", "EX:2"),
        ("brake fluid", "rdfs literal", "sssom:NoTermFound"),
    ]


def test_sssom_gives_bare_ids_a_prefix(run):
    text = run(
        "link o.csv t.txt --format sssom",
        o_csv="id,label,parent\n1,fruit,\n2,apple,1\n",
        t_txt="apples",
    )
    assert "#   ns: https://example.org/o/\n" in text
    assert table(text)[0]["object_id"] == "ns:2"


def test_marked_links_serve_as_examples_and_export_as_synonyms(run, tmp_path):
    lines = run("link o.obo t.txt -k 1", t_txt="red apple\nApple\n").splitlines()
    marked = "\n".join([lines[0], *(line + "x" for line in lines[1:])])
    assert run("export o.obo m.tsv --format kgcl", m_tsv=marked) == ""  # It is only `broader`.
    marked = marked.replace("\tbroader\t", "\tmatch\t")
    kgcl = run("export o.obo m.tsv --format kgcl --merged new.obo", m_tsv=marked)
    assert kgcl == "create exact synonym 'red apple' for EX:2\n"
    synonyms = Ontology.load(tmp_path / "new.obo").terms["EX:2"].synonyms
    assert {synonym.text for synonym in synonyms} == {"eating apple", "red apple"}
    for format in ("robot", "ttl", "obo", "tsv"):
        assert "red apple" in run(f"export o.obo m.tsv --format {format}")
    assert table(run("link o.obo t.txt --examples m.tsv"))[0]["matched_name"] == "red apple"


def test_annotate_reads_documents_whole(run):
    output = run(
        "annotate o.obo a.txt b.txt c.md --fast",
        a_txt="Title\r\n\r\nNo pears.",
        b_txt="",
        c_md="apple",
    )
    assert [(r["row"], r["doc"], r["start"], r["end"], r["negated"]) for r in table(output)] == [
        ("1", "a.txt", "12", "17", "yes"),
        ("3", "c.md", "0", "5", "no"),
    ]
    with pytest.raises(InputError, match="only input"):
        run("annotate o.obo a.txt t.csv --fast", t_csv="text\napple\n")


def test_the_page_keeps_text_as_text(run):
    page = run("annotate o.obo a.txt --fast --format html", a_txt="<i>pears</i> & co")
    assert 'title="pear &lt;b&gt; (EX:3), 90%">pears</mark>&lt;/i&gt; &amp; co' in page
    assert "<i>" not in page
    assert "<b>" not in page


def test_evaluate_link_scores_and_lists_errors(run, tmp_path):
    gold = "text,term_id\napples,EX:2\npears,EX:3\nfruits,EX:1\npear,EX:2\n"
    figures = {
        r["metric"]: r["value"]
        for r in table(run("evaluate link o.obo g.csv --errors e.tsv", g_csv=gold))
    }
    assert (figures["texts"], figures["hits1"], figures["recall5"]) == ("4", "0.75", "1.0")
    [error] = table((tmp_path / "e.tsv").read_text())
    assert (error["text"], error["expected"]) == ("pear", "apple (EX:2)")


def test_evaluate_annotate(run):
    spans = [{"start": 0, "end": 6, "terms": ["EX:2"]}]
    records = [
        {"text": "Apples and pears", "terms": ["EX:2"], "spans": spans},
        {"text": "Nothing", "terms": [], "spans": []},
    ]
    rows = table(
        run("evaluate annotate o.obo g.jsonl --fast", g_jsonl="\n".join(map(json.dumps, records)))
    )
    figures = {row["metric"]: row["value"] for row in rows}
    assert (figures["precision"], figures["recall"], figures["span_f1"]) == ("0.5", "1.0", "0.667")


@pytest.mark.parametrize(
    "texts", ["item\nred apple\n", "item,price\nred apple,1\n", "text,item\nOn sale,red apple\n"]
)
def test_export_takes_the_column_that_was_linked(run, texts):
    header, row = run("link o.obo t.csv -k 1 --text-column item", t_csv=texts).splitlines()
    row = row.replace("\tbroader\t", "\tmatch\t")
    kgcl = run("export o.obo m.tsv --format kgcl", m_tsv=f"{header}\n{row}x\n")
    assert kgcl == "create exact synonym 'red apple' for EX:2\n"
