from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ontograft import OntograftError, Ontology, Term, align, example
from ontograft.ontology import Property, Synonym

ORGANS = "organ", "liver<organ", "lung<organ", "heart<organ", "skin<organ"


def pairs(alignment):
    return {mapping.pair for mapping in alignment}


def labels(alignment):
    return {(mapping.subject.label, mapping.object.label) for mapping in alignment}


def test_names_match_however_they_are_written(farm, shop, encoder):
    found = align(farm, shop, encoder)
    assert labels(found) == {
        *(("food", "Food"), ("fruit", "Fruits"), ("apple", "Apples"), ("pear", "Pears")),
        *(("vegetable", "Vegetables"), ("aubergine", "Eggplant"), ("cheese", "Cheeses")),
        *(("dairy product", "DairyProducts"), ("yoghurt", "Yogurt")),
    }
    aubergine = next(m for m in found if m.subject.label == "aubergine")
    assert aubergine.evidence == "the exact synonym 'eggplant' is the label; parents are mapped"
    assert all(found.threshold <= mapping.confidence <= 1 for mapping in found)


def test_only_the_labels_that_names_leave_open_are_encoded(farm, shop, encoder, monkeypatch):
    seen, encode = set(), encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda texts: seen.update(texts) or encode(texts))
    align(farm, shop, encoder)
    assert seen == {"granny smith", "tool", "spade", "stationery", "envelopes"}


def test_the_encoder_finds_names_with_no_word_in_common(build, encoder):
    source = build("A", *ORGANS, "job", "attorney<job", "baker<job")
    target = build("B", *ORGANS, "job", "lawyer<job", "baker<job")
    assert ("attorney", "lawyer") in labels(align(source, target, encoder))


@pytest.mark.parametrize(
    "ours, theirs",
    [
        ("left kidney", "right kidney"),
        ("type 1 diabetes", "type 2 diabetes"),
        ("vitamin A", "vitamin B"),
        ("hypertension", "hypotension"),
        ("organic acid", "inorganic acid"),
        ("milk chocolate", "chocolate milk"),
        ("CD4+ cell", "CD4- cell"),
        ("cat", "dog"),
        ("Monday", "Tuesday"),
        ("sodium chloride", "sodium chlorate"),
        ("osteoblast", "osteoclast"),
        ("ileum", "ilium"),
        ("Austria", "Australia"),
        ("goat milk", "milk"),
    ],
)
def test_leftover_siblings_do_not_match_for_want_of_rivals(build, encoder, ours, theirs):
    source, target = build("A", *ORGANS, f"{ours}<organ"), build("B", *ORGANS, f"{theirs}<organ")
    assert len(align(source, target, encoder)) == len(ORGANS)


@pytest.mark.parametrize(
    "ours, theirs",
    [
        ("leucocyte", "leukocyte"),
        ("sulphur", "sulfur"),
        ("vegtable", "vegetable"),
        ("fibula", "fibual"),
        ("lung hilus", "lung hilum"),
        ("pharynx muscle", "pharyngeal muscle"),
    ],
)
def test_spellings_and_forms_of_one_word_match(build, encoder, ours, theirs):
    source, target = build("A", *ORGANS, f"{ours}<organ"), build("B", *ORGANS, f"{theirs}<organ")
    assert (ours, theirs) in labels(align(source, target, encoder))


@pytest.mark.parametrize(
    "kind, members, same",
    [
        ("colour", "red blue orange green", False),
        ("company", "Apple Google Microsoft", False),
        ("sport", "tennis squash golf", False),
        ("groceries", "apples produce snacks", True),
    ],
)
def test_a_lone_shared_word_matches_only_in_a_like_setting(build, encoder, kind, members, same):
    source = build("A", kind, *(f"{member}<{kind}" for member in members.split()))
    found = align(source, Ontology.load(example.ONTOLOGY), encoder)
    assert len(found) == same
    assert same or any("two senses" in mapping.evidence for mapping in found.runners_up)


def test_neighbours_tell_homonyms_apart(build, encoder):
    source = build("A", *ORGANS, "fish", "instrument", "x=bass<fish", "y=bass<instrument")
    target = build("B", *ORGANS, "fish", "instrument", "y=bass<fish", "x=bass<instrument")
    found = {pair for pair in pairs(align(source, target, encoder)) if len(pair[0]) == 3}
    assert found == {("A:x", "B:y"), ("A:y", "B:x")}


def test_definitions_tell_homonyms_apart(build, encoder):
    source = build("A", *ORGANS, "x=mole", x={"definition": "A small burrowing mammal."})
    target = build(
        *("B", *ORGANS, "x=mole", "y=mole"),
        x={"definition": "A unit of amount."},
        y={"definition": "Any burrowing mammal."},
    )
    assert pairs(align(source, target, encoder)) & {("A:x", "B:x"), ("A:x", "B:y")} == {
        ("A:x", "B:y")
    }


def test_synonyms_teach_which_words_stand_for_each_other(build, encoder):
    taught = [f"zorb {part}|quux {part}" for part in ("wall", "duct", "vein", "lobe")]
    plain = [line.partition("|")[0] for line in taught]
    target = build("B", *ORGANS, *plain, "quux tip")
    wanted = "zorb tip", "quux tip"
    assert wanted in labels(align(build("A", *ORGANS, *taught, "zorb tip"), target, encoder))
    assert wanted not in labels(align(build("A", *ORGANS, *plain, "zorb tip"), target, encoder))


def test_codes_match_their_names_among_mapped_siblings(build, encoder):
    source = build("A", *ORGANS, "atom", "Mg<atom", "Zn<atom", "Cl<atom", "NGO")
    names = "magnesium<atom", "zinc<atom", "chlorine<atom", "non-governmental organization"
    found = labels(align(source, build("B", *ORGANS, "atom", *names), encoder))
    assert {("Mg", "magnesium"), ("Zn", "zinc"), ("NGO", names[-1])} <= found


def test_cross_references_match_terms_whose_names_do_not(build, encoder):
    source = build("A", "x=flurb", "y=snark", x={"xrefs": ("UMLS:C1",)}, y={"xrefs": ("B:q",)})
    target = build("B", "p=wug", "q=dax", p={"xrefs": ("umls:C1",)})
    assert {(m.pair, m.evidence) for m in align(source, target, encoder)} == {
        (("A:x", "B:p"), "both cite umls:C1"),
        (("A:y", "B:q"), "one cites the other"),
    }


def test_a_database_whose_ids_join_the_wrong_terms_is_not_trusted(build, encoder):
    def cite(names):
        return {name: {"xrefs": (f"PMID:{n}",)} for n, name in enumerate(names)}

    source = build("A", *ORGANS, "flurb", **cite(["liver", "lung", "heart", "skin", "flurb"]))
    target = build("B", *ORGANS, "wug", **cite(["lung", "heart", "skin", "liver", "wug"]))
    assert all(ours == theirs for ours, theirs in labels(align(source, target, encoder)))


def test_a_background_ontology_lends_its_synonyms(build, encoder):
    source, target = build("A", *ORGANS, "flurb"), build("B", *ORGANS, "wug")
    assert ("flurb", "wug") not in labels(align(source, target, encoder))
    found = align(source, target, encoder, background=build("C", "flurb|wug"))
    assert ("flurb", "wug") in labels(found)


def test_a_second_partner_needs_evidence(build, encoder):
    source = build("A", *ORGANS, "gorge|canyon")
    apart = build("B", *ORGANS, "gorge", "canyon")
    found = align(source, apart, encoder)
    assert ("gorge", "canyon") in labels(found.runners_up) - labels(found)
    equal = build("B", *ORGANS, "gorge", "canyon", gorge={"equivalent_to": ("B:canyon",)})
    assert {("gorge", "gorge"), ("gorge", "canyon")} <= labels(align(source, equal, encoder))


def test_a_broad_synonym_is_no_equivalence(build, encoder):
    source = build("A", *ORGANS, "wug")
    wider = replace(source.terms["A:wug"], synonyms=(Synonym("dax", "broad"),))
    source = source.with_terms((source.terms | {"A:wug": wider}).values())
    assert ("wug", "dax") not in labels(align(source, build("B", *ORGANS, "dax"), encoder))


def test_properties_match_properties_of_their_own_direction(build, encoder):
    def side(prefix, *names):
        properties = [
            Property(f"{prefix}:p{key}", label, domain=(f"{prefix}:{domain}",))
            for key, label, domain in map(str.split, names)
        ]
        return build(prefix, *ORGANS, "size", properties=properties)

    source = side("A", "a part_of organ", "b has_part organ", "c size liver", "d size lung")
    target = side("B", "a hasPart organ", "b isPartOf organ", "c size lung", "d size liver")
    found = {pair for pair in pairs(align(source, target, encoder)) if ":p" in "".join(pair)}
    assert found == {("A:pa", "B:pb"), ("A:pb", "B:pa"), ("A:pc", "B:pd"), ("A:pd", "B:pc")}


def test_ontologies_with_nothing_in_common_give_nothing_and_say_so(farm, build, encoder, caplog):
    other = build("B", "planet", "comet", "black hole", "spiral galaxy", "red dwarf")
    assert not align(farm, other, encoder)
    assert "nothing in common" in caplog.text


def test_ids_are_no_evidence_where_labels_are_missing(encoder, caplog):
    source, target = (
        Ontology(Term(f"http://{host}.org/C00{n}", f"C00{n}") for n in range(5)) for host in "ab"
    )
    assert not align(source, target, encoder)
    assert "5 source terms with no name to match by" in caplog.text


def test_one_prefix_with_two_meanings_is_not_taken_for_identity(encoder, caplog):
    source, target = (
        Ontology(Term(f"EX:{n}", label) for n, label in enumerate(names.split(), 1))
        for names in ("apple spade comet", "comet apple violin")
    )
    assert pairs(align(source, target, encoder)) == {("EX:1", "EX:2"), ("EX:3", "EX:1")}
    assert "3 ids with another meaning in each ontology" in caplog.text


def test_a_renamed_term_of_another_release_keeps_its_match(build, encoder):
    source, target = build("EX", *ORGANS, "1=wug"), build("EX", *ORGANS, "1=dax")
    assert ("wug", "dax") in labels(align(source, target, encoder))


def test_different_languages_are_named(build, encoder, caplog):
    align(build("A", "Hund", language="de"), build("B", "chien", language="fr"), encoder)
    assert "labels are in de and the target's in fr" in caplog.text


def test_broader_places_each_unmatched_term(encoder):
    food = Ontology.load(example.ONTOLOGY)
    apple, cheese = food.find("apple"), food.find("cheese")
    source = Ontology(
        [
            Term("S:1", "apple"),
            Term("S:2", "wug", parents=("S:1",)),
            Term("S:3", "smoked goat cheese", "A cheese that is smoked."),
        ]
    )
    found = {m.subject.id: m for m in align(source, food, encoder, broader=True)}
    assert [m.predicate for m in found.values()] == ["skos:exactMatch", *["skos:broadMatch"] * 2]
    assert found["S:2"].object.id == apple.id
    assert cheese.id in {found["S:3"].object.id, *food.ancestors(found["S:3"].object.id)}


NAMES = st.lists(st.sampled_from(["red", "wine", "wines", "1", "2", "of", "?"]), max_size=2)
TERMS = st.lists(
    st.tuples(
        NAMES,
        st.lists(NAMES, max_size=1),
        st.sets(st.integers(0, 6), max_size=2),
        st.integers(0, 20),
    ),
    min_size=1,
    max_size=7,
)


def tangle(prefix, terms):
    """An ontology with repeated and empty labels, cycles and contradictions."""
    return Ontology(
        Term(
            f"{prefix}:{n}",
            " ".join(label),
            synonyms=tuple(Synonym(" ".join(words)) for words in synonyms),
            parents=tuple(f"{prefix}:{parent}" for parent in sorted(parents)),
            disjoint_with=(f"{prefix}:{rival}",),
        )
        for n, (label, synonyms, parents, rival) in enumerate(terms)
    )


@settings(max_examples=40)
@given(TERMS, TERMS)
def test_swapping_the_two_gives_the_same_equivalences(encoder, first, second):
    source, target = tangle("A", first), tangle("B", second)
    forward, backward = align(source, target, encoder), align(target, source, encoder)
    assert {(m.pair, m.confidence) for m in forward} == {
        (m.pair[::-1], m.confidence) for m in backward
    }


@settings(max_examples=25)
@given(TERMS)
def test_an_ontology_with_itself_gives_the_identity(encoder, terms):
    ontology = tangle("A", terms)
    assert pairs(align(ontology, ontology, encoder)) == {(id, id) for id in ontology.terms}


def test_a_model_folder_serves_as_the_encoder(farm, shop, encoder, tiny_model):
    assert pairs(align(farm, shop, tiny_model)) >= pairs(align(farm, shop, encoder))
    with pytest.raises(OntograftError, match="no such model folder"):
        align(farm, farm, tiny_model / "missing")
