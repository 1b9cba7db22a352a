import json
import re
from collections import Counter

import pytest

from ontograft.dataset import count_requests, synthesize
from ontograft.dataset.generators import parse_sentences
from ontograft.dataset.synthesis import mentions_term
from ontograft.errors import OntograftError
from ontograft.link import read_examples
from ontograft.llm import LanguageModel, Reply
from ontograft.ontology import Ontology, Synonym, Term


def counts(records):
    return Counter(record.positive_terms[0].ontology_id for record in records)


def test_templates_give_distinct_sentences_that_name_their_term(plants):
    records = synthesize(plants, per_term=30)
    assert counts(records) == dict.fromkeys(plants.terms, 30)
    assert len({record.sentence for record in records}) == 180
    assert all(
        mentions_term(plants.terms[r.positive_terms[0].ontology_id], r.sentence) for r in records
    )
    text = " ".join(record.sentence for record in records)
    assert "foliage leaf" in text
    assert "a mature ovule" in text


def test_the_seed_decides_the_sentences(plants):
    assert synthesize(plants, seed=1) == synthesize(plants, seed=1) != synthesize(plants, seed=2)


def test_the_terms_with_the_fewest_examples_come_first(plants, tmp_path):
    rows = ["a,EX:1,x", "b,EX:9,x", "c,EX:1,x", "d,EX:0,x", "e,EX:0,x", "f,EX:4,x", "g,EX:2,no"]
    (sheet := tmp_path / "sheet.csv").write_text("\n".join(["text,term_id,accept", *rows]))
    options = {"examples": [sheet], "under": "plant organ"}
    assert counts(synthesize(plants, **options)) == {"EX:2": 3, "EX:5": 3, "EX:4": 2, "EX:0": 1}
    assert counts(synthesize(plants, terms=3, **options)) == {"EX:2": 3, "EX:5": 3, "EX:4": 2}


@pytest.mark.parametrize("name", ["made.jsonl", "made.csv", "made.xlsx"])
def test_the_output_reads_back_as_examples(plants, tmp_path, name):
    records = synthesize(plants, path := tmp_path / name)
    read = [(text.id, text.text, text.terms[0].id) for text in read_examples(path)]
    assert read == [(r.sentence_id, r.sentence, r.positive_terms[0].ontology_id) for r in records]
    with pytest.raises(OntograftError, match="3 examples already"):
        synthesize(plants, examples=[path])


def test_templates_refuse_another_language():
    with pytest.raises(OntograftError, match="in English"):
        synthesize(Ontology([Term("EX:1", "feuille")], language="fr"))


def test_a_models_duplicates_and_misses_are_dropped(plants, fake_llm, caplog):
    kept = ["The roots of all seedlings grew faster.", "Each root was washed and weighed."]
    lines = [kept[0], kept[0].upper(), "The stock market closed early on Friday.", kept[1]]
    server = fake_llm(lambda prompt: "\n".join(lines))
    llm = LanguageModel(server.url, "tiny")
    assert count_requests(plants, llm, under="root") == 1
    assert not server.requests
    assert [record.sentence for record in synthesize(plants, under="root", llm=llm)] == kept
    assert "takes up water" in server.requests[0].fields["messages"][0]["content"]
    assert re.search(r"miss their term: 1\n.*1 duplicates dropped; 1 terms", caplog.text)
    assert count_requests(plants, llm, under="root") == 0


def test_a_sentence_without_the_name_stays_if_it_links_to_its_term(plants, fake_llm):
    kept, missed = (
        "Frost damaged the leaves of all plants.",
        "Frost damaged the roots of all plants.",
    )
    assert not mentions_term(plants.terms["EX:1"], kept)
    llm = LanguageModel(fake_llm(lambda prompt: f"{kept}\n{missed}").url, "tiny")
    assert [record.sentence for record in synthesize(plants, under="leaf", llm=llm)] == [kept]


ONE, TWO = "The leaf was long and green.", "Each leaf was cut in two."


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}\n\n{TWO}",
        f"{ONE} {TWO}",
        f"Sure! Here are two sentences about the leaf:\n1. {ONE}\n2) {TWO}\nI hope these help you.",
        f'- "{ONE}"\n* **{TWO}**',
        f"```json\n{json.dumps({'sentences': [ONE, TWO]}, indent=2)}\n```",
        f'A) "{ONE}"\nB) "{TWO}"',
        f"1. **Method:** {ONE}\nFindings: {TWO}",
    ],
)
def test_sentences_are_found_however_they_are_laid_out(text):
    assert parse_sentences(Reply(text, cut=False)) == [ONE, TWO]


def test_the_initial_of_a_genus_is_no_list_mark():
    text = "A. thaliana had the longest leaves."
    assert parse_sentences(Reply(text, cut=False)) == [text]


@pytest.mark.parametrize(
    ("text", "finish", "kept"),
    [
        (
            f"Okay, the user wants a leaf.\nThe leaf should be named.\n</think>\n{ONE}",
            "stop",
            [ONE],
        ),
        (f"Okay, the user wants a sentence about the leaf.\n{ONE}", "stop", [ONE]),
        ("Okay, the user wants a leaf.\nThe leaf should be named in it.\nSo", "length", []),
        ("Three sentences about a leaf are wanted. None may define the leaf. So", "length", []),
        (f"{ONE}\nEach leaf was cut in", "length", [ONE]),
    ],
)
def test_a_models_reasoning_is_never_a_sentence(fake_llm, text, finish, kept):
    llm = LanguageModel(fake_llm(lambda prompt: text, finish).url, "tiny")
    assert llm.ask(["leaf"], parse_sentences) == [kept or None]


@pytest.mark.parametrize("text", ["", "Leaf.", '{"sentences": ["The leaf was long and', "[" * 5000])
def test_malformed_output_has_no_sentences(text):
    assert parse_sentences(Reply(text, cut=False)) is None


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("The length of each leaf was measured.", True),
        ("Leaf lengths differed.", True),
        ("AN was measured.", True),
        ("It was an early sign.", False),
        ("The leaflet length differed.", False),
        ("A leaf fell, and much later we measured root length.", False),
    ],
)
def test_a_name_counts_in_any_order_but_not_scattered(text, named):
    assert mentions_term(Term("EX:1", "leaf length", synonyms=(Synonym("AN"),)), text) is named
