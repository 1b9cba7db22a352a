from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontograft import Annotator, Encoder, Linker, OntograftError, Ontology, Term
from ontograft.grounding import holdout
from ontograft.grounding.ranker import LinkRanker
from ontograft.link import LabelledText, Tag, job
from ontograft.ontology import Synonym


def best(linker, text, **columns):
    [link] = linker.link([text], **{name: [value] for name, value in columns.items()})
    return link.linked_id if link.status == "match" or link.sentence else link.status


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ayme-Gripp syndrome", "D:ayme"),
        ("interferon-\u03b3", "C:interferon"),
        ("ibuprofen\u2122", "C:ibuprofen"),
        ("tumours of the lung", "D:lungtumor"),
        ("nevi", "D:nevus"),
        ("sour dough", "F:sourdough"),
        ("ibuprofin", "C:ibuprofen"),
        ("kidnye cyst", "D:kidneycyst"),
        ("renal cysts", "D:kidneycyst"),
        ("patellar dysplasia", "D:patella"),
        ("sialic acid", "no match"),
        ("brake fluid", "no match"),
        ("chocolate milk", "no match"),
        ("?!", "no match"),
        ("  ", "empty"),
    ],
)
def test_phrases(linker, text, expected):
    assert best(linker, text) == expected


def test_a_lost_space_still_finds_the_term(linker):
    assert linker.link("tumor ofthe lung")[0].candidates[0].term_id == "D:lungtumor"


def test_k_candidates_come_however_weak_and_in_falling_confidence(linker, ontology):
    for text in ("brake fluid", "We drank apple juice with the meal."):
        for k in (3, 25, 100):
            [link] = linker.link([text], k)
            confidences = [candidate.confidence for candidate in link.candidates]
            assert len({c.term_id for c in link.candidates}) == min(k, len(ontology.terms))
            assert confidences == sorted(confidences, reverse=True)


@pytest.mark.parametrize(("tuned", "read"), [(False, []), (True, ["brake fluid"])])
def test_only_a_tuned_encoder_reads_the_phrases_in_doubt(ontology, monkeypatch, tuned, read):
    class Watched(Encoder):
        def encode(self, texts):
            asked.extend(texts)
            return super().encode(texts)

    asked, texts, encoder = [], ["brake fluid", "renal cysts"], Watched()
    monkeypatch.setattr("ontograft.link.job.is_tuned", lambda encoder: tuned)
    links = Linker(ontology, encoder).link(texts)
    assert [text for text in texts if text in asked] == read
    assert [link.status for link in links] == ["no match", "match"]


def test_an_obsolete_name_leads_to_the_replacement(cases, encoder):
    linker = Linker(Ontology.load(cases / "08-obsolete-exact-match.obo"), encoder)
    [link] = linker.link(["peat bog"])
    assert [(c.term_id, c.via) for c in link.candidates] == [("EX:2", "EX:3"), ("EX:1", "")]


def test_the_context_picks_a_sense(linker):
    assert best(linker, "bass", contexts="We grilled the bass with lemon.") == "F:bass"
    assert best(linker, "bass", contexts="She plays bass in a rock band.") == "M:bass"


def test_an_abbreviation_holds_within_its_document_only(linker):
    contexts = ["DM is common.", "Myotonic dystrophy (DM) is inherited.", "DM is common."]
    links = linker.link(["DM"] * 3, contexts=contexts, docs=["a", "a", "b"])
    assert [x.candidates[0].term_id for x in links] == ["D:myotonic", "D:myotonic", "D:diabetes"]


def test_a_sentence_gets_the_terms_of_its_spans_even_at_the_end_of_a_long_text(linker):
    sentence = "Patients with nevi took ibuprofen, and drank apple and pear juice."
    for text in (sentence, "Nothing of note happened here. " * 300 + sentence):
        [link] = linker.link([text], 4)
        expected = {"D:nevus", "C:ibuprofen", "F:applejuice", "F:pearjuice"}
        assert {candidate.term_id for candidate in link.candidates} == expected


def test_undefined_initials_are_a_guess_and_no_match(linker):
    phrase, sentence = linker.link(["ES cells", "The lab kept growing ESCs all year."], 1)
    assert (phrase.status, phrase.candidates[0].term_id) == ("no match", "D:stem")
    assert sentence.candidates[0].term_id == "D:stem"


def test_under_keeps_to_a_branch(ontology, encoder):
    [link] = Linker(ontology, encoder, under="juice").link(["apple"])
    assert {c.term_id for c in link.candidates} == {"F:juice", "F:applejuice", "F:pearjuice"}


def test_examples_count_at_once(ontology, encoder):
    sentence = "The orchard's harvest was pressed and bottled in autumn."
    examples = [
        LabelledText("Advil", (Tag("C:ibuprofen"),)),
        LabelledText("DM", (Tag("D:myotonic"),)),
        LabelledText("salt", (), negatives=(Tag("F:salt"),)),
        LabelledText(sentence, (Tag("F:pearjuice"),), sentence=True),
    ]
    linker = Linker(ontology, encoder, examples=examples)
    found = [best(linker, text) for text in ("advil", "DM", "salt", sentence)]
    assert found == ["C:ibuprofen", "D:myotonic", "no match", "F:pearjuice"]


def test_learning_counts_at_once_and_can_be_undone(ontology, encoder):
    linker = Linker(ontology, encoder)
    sentence = "The orchard's harvest was pressed and bottled in autumn."
    texts = ["advil tablet", "tablets of Advil", "salt", "bass", "apple", sentence, "pears"]
    before = linker.link(texts)
    linker.learn(
        [
            LabelledText("Advil tablets", (Tag("C:ibuprofen"),)),
            LabelledText("salt", (Tag("F:salt"),)),
            LabelledText("salt", (), negatives=(Tag("F:salt"),)),
            LabelledText("bass", (), negatives=(Tag("F:bass"),)),
            LabelledText("apple", (Tag("F:applejuice"),)),
            LabelledText(sentence, (Tag("F:pearjuice"),), sentence=True),
        ]
    )
    assert [best(linker, text) for text in texts] == [
        *("C:ibuprofen", "C:ibuprofen", "no match", "M:bass", "F:applejuice", "F:pearjuice"),
        "F:pear",
    ]
    linker.learn([])
    assert linker.link(texts) == before


def test_threads_share_a_linker(ontology, encoder, linker):
    texts = [f"{word} {n}" for word in ("pears", "renal cysts") for n in ("raw", "big", "old")]
    fresh = Linker(ontology, encoder)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda text: fresh.link([text])[0], texts)) == linker.link(texts)


def test_only_new_words_and_long_texts_are_encoded(ontology, encoder, monkeypatch):
    linker, seen, encode = Linker(ontology, encoder), [], encoder.encode
    linker.link(["apple"])
    monkeypatch.setattr(encoder, "encode", lambda texts: seen.extend(texts) or encode(texts))
    long = "salt apple pear juice lung tumor liver cyst milk chocolate oil"
    linker.link(["salt tumor", "renal cyst", long])
    assert seen == ["renal", long]


def test_a_link_does_not_depend_on_the_other_rows(ontology, encoder, linker):
    texts = ["renal cysts", "brake fluid", "ES cells", "We drank apple juice with the meal.", "?"]
    assert [Linker(ontology, encoder).link([text])[0] for text in texts] == linker.link(texts)


def test_the_document_picks_between_labels_that_share_a_synonym(encoder):
    labels = {"EX:1": "alveolar pneumocyte", "EX:2": "muscle fiber"}
    terms = [Term(id, label, synonyms=(Synonym("type I"),)) for id, label in labels.items()]
    texts = ["type I", "muscle", "type I", "alveolar"]
    links = Linker(Ontology(terms), encoder).link(texts, docs=["a", "a", "b", "b"])
    assert [link.candidates[0].term_id for link in links[::2]] == ["EX:2", "EX:1"]


def test_a_repeated_text_is_computed_once(linker, monkeypatch):
    asked, link_queries = [], job.link_queries

    def recorded(queries, *arguments, **options):
        asked.extend(query.text for query in queries)
        return link_queries(queries, *arguments, **options)

    monkeypatch.setattr(job, "link_queries", recorded)
    first, other, again = linker.link(["pears", "apples", "pears"])
    assert (first, asked) == (again, ["pears", "apples"])
    assert other.candidates[0].term_id == "F:apple"


def test_the_ranker_is_fitted_once_and_gives_the_same_mentions_from_the_cache(encoder, monkeypatch):
    food = Ontology.load(files("ontograft.example") / "food.obo")
    terms = [
        Term(t.id, t.label, synonyms=(Synonym(f"plain {t.label}"),), parents=t.parents)
        for t in food.terms.values()
    ]
    cold = Annotator(Ontology(terms), encoder)
    mentions = cold.annotate(["ripe banana", "rye loaf"])
    assert cold.grounder.ranker.order != LinkRanker.default().order
    monkeypatch.delattr(holdout, "Matcher")
    assert Annotator(Ontology(terms), encoder).annotate(["ripe banana", "rye loaf"]) == mentions


def test_an_ontology_of_one_term(encoder):
    linker = Linker(Ontology([Term("EX:1", "tea")]), encoder)
    links = linker.link(["green tea", "We all drank green tea there."])
    assert [[c.term_id for c in link.candidates] for link in links] == [["EX:1"], ["EX:1"]]


def test_bad_calls(linker, encoder):
    with pytest.raises(OntograftError, match="one entry for each"):
        linker.link(["apple"], docs=[])
    with pytest.raises(OntograftError, match="no terms"):
        Linker(Ontology([]), encoder)
    with pytest.raises(OntograftError, match="has a word"):
        Linker(Ontology([Term("EX:1", "???")]), encoder).link(["tea"])


@given(st.lists(st.text(max_size=30), max_size=3))
def test_any_texts_keep_their_order(linker, texts):
    links = linker.link(texts)
    assert [link.text for link in links] == texts
    assert all(0 <= c.confidence <= 1 for link in links for c in link.candidates)
