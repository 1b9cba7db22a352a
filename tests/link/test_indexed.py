"""`link` and `annotate` give the same from an ontology's index as from its file."""

import pytest

from ontograft import Annotator, Encoder, Linker, Ontology, example
from ontograft.grounding import grounder
from ontograft.grounding.examples import LabelledText, Tag
from ontograft.ontology import parsed
from ontograft.ranking import neighbours
from ontograft.runtime.mapped import MappedList

TEXTS = [
    *("Eggplants", "sour dough", "lemmon", "fresh lemon sample 3", "qqq zzz", "OO", "EX:0000007"),
    "Lemons and apple or pear juice, but no olive oil (OO).",
]
GERMAN = "id,label,parent\n1,Saft,\n2,Apfel,\n3,Apfelsaft,1\n4,Bäcker,\n"


def results(path, model, texts, **options):
    ontology = Ontology.load(path)
    jobs = Linker, Annotator, lambda *given, **more: Annotator(*given, fast=True, **more)
    return [repr(list(job(ontology, model, **options).suggest(texts))) for job in jobs]


@pytest.fixture(scope="module")
def model(tiny_model):
    return Encoder(tiny_model)


@pytest.mark.parametrize("language", ["en", "de"])
def test_no_index_a_new_one_and_a_warm_one_agree(
    language, model, empty_cache, tmp_path, monkeypatch
):
    path, texts = example.ONTOLOGY, TEXTS
    if language == "de":
        path, texts = tmp_path / "saft.csv", ["Apfelsäfte", "Bäckerin", "3.0", "Saft vom Apfel"]
        path.write_text(GERMAN.replace("label", "label@de"), "utf-8")
    assert Ontology.load(path).language == language
    expected = results(path, model, texts)
    monkeypatch.setattr(parsed, "MIN_INDEXED_TERMS", 0)
    assert results(path, model, texts) == expected
    monkeypatch.setattr(grounder, "term_names", None)
    assert results(path, model, texts) == expected


def test_an_inverted_file_that_probes_every_cell_gives_the_exact_links(model, monkeypatch):
    def links():
        linker = Linker(Ontology.load(example.ONTOLOGY), model)
        ranked = [[c.term_id for c in link.candidates] for link in linker.link(TEXTS, k=30)]
        return ranked, linker.matcher.index.vector_index.is_exact

    expected, _ = links()
    monkeypatch.setattr(neighbours, "MAX_EXACT", 0)
    assert links() == (expected, False)


def test_a_warm_run_on_a_phrase_decodes_no_whole_list(model, index_everything, monkeypatch):
    Linker(Ontology.load(example.ONTOLOGY), model).link(["lemmon"])
    Annotator(Ontology.load(example.ONTOLOGY), fast=True).annotate(["A lemon."])
    monkeypatch.setattr(MappedList, "_all", None)
    [link] = Linker(Ontology.load(example.ONTOLOGY), model).link(["lemmon"])
    [[mention]] = Annotator(Ontology.load(example.ONTOLOGY), fast=True).annotate(["A lemon."])
    assert link.candidates[0].term_label == mention.term_label == "lemon"


def test_branches_examples_and_edits_each_have_their_own_names(index_everything, tmp_path):
    path = tmp_path / "food.obo"
    path.write_bytes(example.ONTOLOGY.read_bytes())

    def found(**options):
        annotator = Annotator(Ontology.load(path), fast=True, **options)
        return [m.mention for m in annotator.annotate("lemon, butter, citron, melon")[0]]

    before = found()
    assert before[:2] == ["lemon", "butter"] and "citron" not in before
    assert "butter" not in found(under="fruit")
    assert "citron" in found(examples=[LabelledText("citron", (Tag("lemon"),))])
    path.write_bytes(path.read_bytes().replace(b"name: butter\n", b"name: citron\n"))
    assert "citron" in found()
