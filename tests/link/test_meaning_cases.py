"""Cases 14 to 20 of tests/cases, and other words of the same kinds, for `link` and `annotate`."""

import csv
from functools import cache
from pathlib import Path

import pytest

from ontograft import Annotator, Encoder, Linker, Ontology, Term
from ontograft.ontology import Synonym

CASES = Path(__file__).parents[1] / "cases"
SIGNS = "14-signs/signs.obo"
OPPOSITES = "15-opposites/onesided.obo"
DIRECTIONS = "16-direction/a.obo"
NAMES = "18-case-and-plural/names.obo"
DISEASES = "20-not-terms/diseases.csv"
shared_encoder = cache(Encoder)


def column(path, name="text"):
    with (CASES / path).open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def ontology(source):
    """A case's file, or some labels."""
    if isinstance(source, str):
        return Ontology.load(CASES / source)
    return Ontology(Term(f"T:{n}", label) for n, label in enumerate(source))


@cache
def linker(source):
    return Linker(ontology(source), shared_encoder())


def linked(source, texts):
    """For each text, the labels that are asserted, joined by bars."""
    return [
        "|".join(value.candidates[0].term_label for value in link.values if value.linked_id)
        for link in linker(source).link(texts)
    ]


def mentioned(source, texts, **options):
    """For each text, its outer mentions' labels in order, with a minus before a negated one."""
    found = Annotator(ontology(source), shared_encoder(), **options).annotate(texts)
    return [
        sorted(("-" if m.negated else "") + m.term_label for m in mentions if not m.nested)
        for mentions in found
    ]


def test_signs_are_part_of_names():
    texts = column("14-signs/texts.txt")
    assert linked(SIGNS, texts) == [*texts[:-1], "ER-negative breast cancer"]
    assert mentioned(SIGNS, column("14-signs/notes.txt")) == [
        ["HER2- breast cancer", "blood group O-"],
        ["(-)-limonene"],
    ]


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        (OPPOSITES, [*column("15-opposites/texts.txt"), "non small cell lung cancer"]),
        (DIRECTIONS, column("16-direction/texts.csv")),
        (
            ("hydrophilic coating", "left rear door panel", "salted butter", "type 1 collagen"),
            ["hydrophobic coating", "right rear door panel", "unsalted butter", "type 4 collagen"],
        ),
    ],
)
def test_no_text_matches_or_mentions_its_opposite(source, texts):
    assert linked(source, texts) == [""] * len(texts)
    assert mentioned(source, texts) == [[]] * len(texts)


def test_part_of_a_name_is_no_mention_of_it_beside_another_modifier():
    labels = "acute diffuse interstitial lung fibrosis", "level of carbon dioxide gas in air", "tea"
    texts = ["Mild diffuse interstitial lung fibrosis", "The level of carbon dioxide gas in beer"]
    assert mentioned(labels, texts) == [[], []]


def test_a_typo_is_corrected_unless_two_terms_are_near():
    labels = "fractured ileum", "fractured ilium", "diarrhea", "arthritis", "prednisolone"
    texts = ["diarhea", "arthirtis", "fractured ilum", "arteritis", "prednisone"]
    assert linked(labels, texts) == ["diarrhea", "arthritis", "", "", ""]


def test_an_exact_name_beats_a_folded_one():
    texts = column("18-case-and-plural/texts.csv")
    assert linked(NAMES, [*texts, "Co", "glass", "Windows"]) == [
        *("carbon monoxide", "glasses", "window", ""),
        *("cobalt", "glass", "Windows"),
    ]


@pytest.mark.parametrize("fast", [True, False])
def test_letters_of_subtypes_in_running_text(fast):
    texts = [*column("18-case-and-plural/notes.csv"), "low vitamin a intake", "Factors V and X"]
    assert mentioned(NAMES, texts, fast=fast) == [
        ["glasses"],
        [],
        ["hepatitis A", "hepatitis B"],
        ["vitamin A", "vitamin D"],
        ["vitamin A"],
        ["factor V", "factor X"],
    ]


@pytest.mark.parametrize(
    ("language", "text", "labels"),
    [
        ("en", "omega-3 and -6 fatty acids", ["omega-3 fatty acid", "omega-6 fatty acid"]),
        ("en", "CD4+ and CD8+ T cells", ["CD4+ T cell", "CD8+ T cell"]),
        ("en", "influenza A & B", ["influenza A", "influenza B"]),
        ("en", "hyper- and hypotension", ["hypertension", "hypotension"]),
        ("de", "Luft-, Öl- und Pollenfilter", ["Luftfilter", "Pollenfilter", "Ölfilter"]),
        ("ru", "гепатиты \u0410 и \u0412", ["гепатит A", "гепатит B"]),
    ],
)
def test_a_coordination_names_each_of_its_terms(language, text, labels):
    terms = Ontology((Term(f"T:{n}", label) for n, label in enumerate(labels)), language=language)
    [mentions] = Annotator(terms, fast=True).annotate([text])
    assert sorted(mention.term_label for mention in mentions) == labels


def test_a_word_that_only_looks_like_a_plural_is_no_mention():
    labels = "colon", "silicon", "ammonium", "glass", "leaf", "A band", "ganglion", "stenosis"
    texts = ["Cola, silica and ammonia.", "Glasses on leave.", "A band played."]
    assert mentioned(labels, texts, fast=True) == [[], [], []]
    assert mentioned(labels, ["ganglia, stenoses, leaves"], fast=True) == [
        ["ganglion", "leaf", "stenosis"]
    ]


def test_negation_in_forms_and_lists():
    assert mentioned("19-negation/signs.obo", column("19-negation/notes.csv")) == [
        ["-fever", "cough"],
        ["-cough", "-fever", "-nausea", "-rash"],
        ["-fever", "cough"],
        ["-cough", "-fever"],
        ["-seizure"],
        ["-fever"],
        ["asthma"],
        ["rash"],
    ]


def test_a_heading_negates_its_list_in_a_long_note():
    note = "The visit went well. " * 40 + "\n\nDenies:\n- Fever.\n- Cough.\n\nRash? No. Nausea."
    assert mentioned("19-negation/signs.obo", [note], fast=True) == [
        ["-cough", "-fever", "-rash", "nausea"]
    ]


def test_cells_that_name_no_term_or_an_id():
    cells = column("20-not-terms/samples.csv", "disease")
    assert linked(DISEASES, cells) == [
        *[""] * 6,
        *("lung cancer", "liver cancer", "", "lung cancer|liver cancer"),
        *("acute myeloid leukemia", "Kawasaki disease", "lung cancer"),
    ]
    one, ten = (linker(DISEASES).link(cells, k) for k in (1, 10))
    assert [link.confidence for link in one] == [link.confidence for link in ten]


def test_placeholders_and_denials_in_other_words():
    cells = "#N/A", "Healthy donor 3", "not collected", "unbekannt", "WT", "lung cancer control"
    cells += ("mock-treated",)
    denials = "cancer-free", "AML: no", "AML negative", "no evidence of lung tumour"
    denials += "lung cancer - no", "lung cancer (no)", "(-) lung cancer", "Lung cancer? No."
    links = linker(DISEASES).link([*cells, *denials])
    assert {(link.status, link.confidence) for link in links} == {("no match", 0)}


def test_a_placeholder_that_is_a_name_is_linked():
    terms = [Term("T:1", "normal"), Term("T:2", "sodium", synonyms=(Synonym("Na"),))]
    links = Linker(Ontology(terms), shared_encoder()).link(["Normal", "Na", "NA"])
    assert [link.linked_id for link in links] == ["T:1", "T:2", ""]


def test_an_abbreviation_that_its_sentence_defines_is_no_placeholder():
    context = "Wilms tumor (WT) is rare."
    [link] = linker(("Wilms tumor", "asthma")).link(["WT"], contexts=[context])
    assert link.linked_id == "T:0"


def test_a_name_may_hold_an_abbreviation_that_the_text_defines():
    text = "The central nervous system (CNS) has many CNS neurons."
    assert mentioned(("CNS neuron", "liver"), [text], fast=True) == [["CNS neuron"]]


def test_ids_in_any_usual_spelling():
    iri = "http://purl.obolibrary.org/obo/EX_3"
    cells = [
        *("ex:3", "EX: 3;", "EX:0000003", "obo:EX_3", iri, f"<{iri}>", iri.replace(":", "s:")),
        "https://identifiers.org/EX:3",
        "https://example.org/ols/terms?iri=http%3A%2F%2Fpurl.obolibrary.org%2Fobo%2FEX_3",
        *("lung cancer (EX:3)", "EX:3 ! lung cancer", "EX:3 - tumour of the lung"),
    ]
    assert linked(DISEASES, cells) == ["lung cancer"] * len(cells)
    wrong = ["liver cancer (EX:3)", "XE:3", "3", "http://example.org/cancer"]
    assert linked(DISEASES, wrong) == [""] * len(wrong)


def test_an_id_follows_replacements_and_stays_in_the_branch():
    terms = [
        Term("T:1", "bog", alt_ids=("T:9",)),
        Term("T:2", "mire", obsolete=True, replaced_by=("T:1",)),
        Term("T:3", "desert"),
    ]
    links = Linker(Ontology(terms), shared_encoder(), under="T:1").link(["T:9", "T:2", "T:3"])
    assert [link.linked_id for link in links] == ["T:1", "T:1", ""]
    assert links[1].candidates[0].via == "T:2"


def test_a_term_with_no_label_is_found_only_by_its_id():
    terms = [Term("EX:1001", "EX:1001"), Term("ex:GreenTea", "GreenTea"), Term("EX:2", "tea")]
    links = Linker(Ontology(terms), shared_encoder()).link(["ex 1002", "EX_1001", "green tea"])
    assert "EX:1001" not in [candidate.term_id for candidate in links[0].candidates]
    assert [link.linked_id for link in links[1:]] == ["EX:1001", "ex:GreenTea"]


def test_several_values():
    cells = [
        *("lung cancer, liver cancer", "lung and liver cancer", "EX:3|EX:4", "EX:3, EX:4"),
        *("['lung cancer', 'liver cancer']", "lung cancer; n/a; liver cancer;"),
        "lung cancer (EX:3); liver cancer (EX:4)",
    ]
    assert linked(DISEASES, cells) == ["lung cancer|liver cancer"] * len(cells)
    labels = "salt", "pepper", "salt and pepper", "leukemia with t(8;21)"
    assert linked(labels, ["Salt and Pepper", "leukaemia with t(8;21)"]) == list(labels[2:])


def test_a_qualified_name_is_broader_and_so_never_a_synonym():
    cells = ["lung_cancer_rep2", "lung cancer (treated)", "sample 4: lung cancer", "Lung cancer #7"]
    cells += ["2021-03-04 lung cancer", "lung cancer, 3 weeks", "lung_cancer_24h"]
    links = linker(DISEASES).link(cells)
    assert {(link.status, link.linked_id) for link in links} == {("broader", "EX:3")}


def test_a_qualifier_that_opposes_the_name_is_part_of_the_text():
    assert linked(("night shift", "overtime"), ["day shift"]) == [""]


def test_what_a_scope_note_excludes_is_not_linked():
    labels = "architect", "landscape architect", "cook", "fast food cook"
    cells = ["Architects, Except Landscape", "Cooks (other than fast food)", "Cooks, in general"]
    assert linked(labels, cells) == ["architect", "cook", "cook"]
    assert {link.status for link in linker(labels).link(cells)} == {"broader"}
    assert linked(("landscape architect", "cook"), cells[:1]) == [""]
