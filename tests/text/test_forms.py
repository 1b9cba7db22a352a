"""Inflection, compounds and function words in languages other than English."""

# ruff: noqa: RUF001

import pytest

from ontograft import Annotator, Linker, Ontology, Term
from ontograft.encoding import DEFAULT_MODEL
from ontograft.text.forms import word_forms
from ontograft.text.grammars import guess_language
from ontograft.text.names import same_name
from ontograft.text.sentences import is_sentence


def is_same(language, name, text, others=()):
    forms = word_forms(language, [name, *others])
    return same_name(forms.name(name), forms.name(text))


@pytest.mark.parametrize(
    ("language", "name", "text"),
    [
        ("ru", "сахарный диабет", "сахарным диабетом"),
        ("ru", "нервная система", "нервных систем"),
        ("ru", "рынок труда", "рынках труда"),
        ("ru", "твёрдое тело", "твердых тел"),
        ("de", "roter Apfel", "roten Äpfeln"),
        ("de", "Kinderbuch", "Kinderbüchern"),
        ("de", "Bäcker", "Baeckerinnen"),
        ("de", "Koch", "Koch/Köchin"),
        ("de", "Lehrer", "Lehrer*in (m/w/d)"),
        ("de-at", "Ergebnis", "Ergebnisse"),
        ("es", "nuez dulce", "NUECES DULCES"),
        ("es", "técnico de minas", "técnico de minas/técnica de minas"),
        ("fr", "cheval d'attelage", "chevaux d\u2019attelage"),
        ("it", "fungo secco", "funghi secchi"),
        ("pt", "limão natural", "limões naturais"),
        ("sv", "röd bil", "röda bilar"),
    ],
)
def test_an_inflected_name_is_the_same_name(language, name, text):
    assert is_same(language, name, text)


@pytest.mark.parametrize(
    ("language", "name", "text"),
    [
        ("de", "Drucker", "Druck"),
        ("de", "Tee mit Zucker", "Tee ohne Zucker"),
        ("es", "puerto", "puerta"),
        ("es", "operador", "operación"),
        ("es", "vitamina E", "vitamina Y"),
        ("fr", "vitamine D active", "vitamine active"),
        ("ru", "кофе с молоком", "кофе без молока"),
    ],
)
def test_another_word_is_no_inflection(language, name, text):
    assert not is_same(language, name, text)


def test_a_compound_is_its_parts_in_their_order():
    parts = ["Milch", "Schokolade", "Entzündung", "Herzmuskel"]
    assert is_same("de", "Entzündung des Herzmuskels", "Herzmuskelentzündungen", parts)
    assert not is_same("de", "Milchschokolade", "Schokoladenmilch", parts)


@pytest.mark.parametrize(
    ("language", "labels", "text", "mentions"),
    [
        (
            "ru",
            ["сахарный диабет", "почка"],
            "Больные сахарным диабетом жалуются на почки.",
            ["сахарным диабетом", "почки"],
        ),
        (
            "de",
            ["Herzinfarkt", "Reis", "Größe", "Freund"],
            "Größen, Preis und Freundschaft ändern das Herzinfarktrisiko.",
            ["Größen", "Herzinfarkt"],
        ),
        ("fr", ["or", "eau de mer"], "De l'or dans l'eau de mer.", ["or", "eau de mer"]),
    ],
)
def test_mentions_are_found_as_they_are_written(language, labels, text, mentions):
    terms = [Term(f"EX:{number}", label) for number, label in enumerate(labels)]
    (found,) = Annotator(Ontology(terms, language=language), fast=True).annotate([text])
    assert [mention.mention for mention in found] == mentions


def test_a_language_with_no_stemmer_keeps_its_words():
    assert word_forms("sw", ["mti"]).name("Miti mikubwa").words == ("miti", "mikubwa")


def test_function_words_do_not_make_a_name_a_sentence():
    name = "operadores de las máquinas para el acabado de la seda"
    assert is_sentence(name)
    assert not is_sentence(name, word_forms("es", []))


@pytest.mark.parametrize(
    ("names", "language"),
    [
        (["хлеб", "ржаной хлеб", "DVD"], "ru"),
        (["хліб", "житній хліб"], "en"),
        (["pan de centeno", "frutas y verduras", "aceite de oliva", "té con leche"], "es"),
        (["pain de seigle", "fruits et légumes", "jus de pomme", "thé au lait"], "fr"),
        (["hepatitis e virus", "vitamin e oil", "type e toxin", "cancer in situ"], "en"),
    ],
)
def test_the_language_of_untagged_names_is_guessed(names, language):
    assert guess_language(names) == language


@pytest.mark.parametrize(
    ("labels", "language"),
    [
        (['"Brot"@de', '"Saft"@de-AT', '"Tee"@de, "tea"@en'], "de"),
        (['"Brot"@de, "bread"@en', '"Saft"@de', '"Tee"@de, "tea"@en'], "en"),
        (['"хлеб"', '"сок"', '"чай"'], "ru"),
        (['"bread"', '"juice"', '"Tee"@de'], "en"),
    ],
)
def test_the_language_defaults_to_the_ontologys_own(tmp_path, labels, language):
    skos = "http://www.w3.org/2004/02/skos/core#"
    path = tmp_path / "food.ttl"
    lines = (
        f"<urn:x:{n}> a <{skos}Concept>; <{skos}prefLabel> {own} ." for n, own in enumerate(labels)
    )
    path.write_text("\n".join(lines), encoding="utf-8")
    assert Ontology.load(path).language == language
    assert Ontology.load(path, language="FR").language == "fr"


def test_the_default_encoder_follows_the_language(monkeypatch, tiny_model):
    monkeypatch.setattr("ontograft.encoding.settings.MULTILINGUAL_MODEL", str(tiny_model))
    terms = [Term("EX:1", "хлеб")]
    assert Linker(Ontology(terms, language="ru")).encoder.name == str(tiny_model)
    assert Linker(Ontology(terms, language="ru"), DEFAULT_MODEL).encoder.name == DEFAULT_MODEL
    assert Linker(Ontology(terms, language="la")).encoder.name == DEFAULT_MODEL
