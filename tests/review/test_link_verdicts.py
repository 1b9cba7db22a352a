"""On the review page, only what is accepted as the same thing becomes a synonym."""

from dataclasses import replace

from ontograft.export.sssom import BROAD

TEXTS = "text\ncheddar\nsmoked cheddar\nSmoked Cheddar\nbread\nbread knife\naubergene\n"


def synonyms(curator):
    return sorted(synonym.text for synonym in curator.changes().synonyms)


def test_a_kind_of_a_term_stays_one_after_decisions_on_like_texts(curator):
    curator.upload(TEXTS, job="link")
    for text in ("cheddar", "bread", "aubergene"):
        curator.accept(text)
    for text in ("smoked cheddar", "Smoked Cheddar"):
        first = curator.options(text)[0]
        assert (first.label, first.predicate) == ("Cheddar", BROAD)
        curator.accept(text)
    assert not curator.options("bread knife")[0].evidence.startswith("like")
    assert synonyms(curator) == ["aubergene"]


def test_a_person_may_say_that_it_is_the_same_thing(curator):
    curator.upload("text\nsmoked cheddar\n", job="link")
    first = curator.options("smoked cheddar")[0]
    curator.accept("smoked cheddar", replace(first, predicate=""))
    assert synonyms(curator) == ["smoked cheddar"]
