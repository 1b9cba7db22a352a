"""A folder of documents, and Annif's corpus formats."""

import json

import pytest

from ontograft import InputError, Ontology, Term
from ontograft.core.inputs import read_texts
from ontograft.grounding.examples import read_examples, resolve_examples

SAW, AXE = "http://example.org/1", "http://example.org/2"
TOOLS = Ontology([Term(SAW, "saw"), Term(AXE, "axe")])
TEXT = '"Sharp" tools, and their care'
RECORD = json.dumps({"text": TEXT, "subjects": [{"uri": SAW, "label": "x"}, {"label": "axe"}]})
CORPORA = {
    "a.tsv": {"a.tsv": f"{TEXT}\t<{SAW}> <{AXE}>\n"},
    "a.csv": {"a.csv": f'text,subject_uris\n"""Sharp"" tools, and their care",<{SAW}> {AXE}\n'},
    "a.jsonl": {"a.jsonl": RECORD},
    "uris": {"uris/a.txt": TEXT, "uris/a.tsv": f"<{SAW}>\tsaw\r\n<{AXE}>\taxe\r\n"},
    "labels": {"labels/a.txt": TEXT, "labels/a.key": "saw\naxe\n"},
    "records": {"records/a.json": RECORD},
}


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


@pytest.mark.parametrize("name", CORPORA)
def test_a_corpus_gives_texts_and_examples(tmp_path, name):
    save(tmp_path, CORPORA[name])
    [example] = resolve_examples(read_examples(tmp_path / name), TOOLS)
    assert (example.text, example.term_ids, example.sentence) == (TEXT, {SAW, AXE}, True)
    assert list(read_texts(tmp_path / name).texts) == [TEXT]


def test_a_folder_of_documents(tmp_path, caplog):
    files = {
        "b.txt": "One\n\ntwo",
        "a/c.md": "# Three",
        ".git/d.txt": "",
        "e.pdf": "",
        "f.json": "[]",
    }
    save(tmp_path, files)
    inputs = read_texts(tmp_path)
    assert dict(zip(inputs.docs, inputs.texts, strict=True)) == {
        "a/c.md": "# Three",
        "b.txt": "One\n\ntwo",
    }
    assert inputs.table.columns == ["doc", "text"]
    assert tmp_path / "b.txt" in inputs.files
    assert "left out 2 files that are no text documents, such as e.pdf" in caplog.text


def test_a_folder_with_no_document_is_refused(tmp_path):
    with pytest.raises(InputError, match="no text file"):
        read_texts(tmp_path)
