from dataclasses import replace

import pytest

from ontograft import OntograftError, check
from ontograft.review.intake import BatchRequest


def test_a_finding_rejected_on_the_page_does_not_come_back(start, food, store, tiny_model):
    few = [food.find(label) for label in ("fruit", "citrus fruit", "lemon", "grapefruit")]
    few[2:] = [replace(term, parents=(few[0].id, few[1].id)) for term in few[2:]]
    curator = start(ontology := food.with_terms(few), tiny_model)

    def flagged():
        batch = curator.wait(curator.session.submit(BatchRequest("check", "curator")))
        return [item.subject.text for item in curator.state.items_of(batch)]

    assert flagged() == ["grapefruit", "lemon"]
    curator.reject("lemon")
    assert flagged() == ["grapefruit"]
    assert [f.term.label for f in check(ontology, tiny_model, decisions=store.path)] == [
        "grapefruit"
    ]
    curator.reject("grapefruit")
    with pytest.raises(OntograftError, match="nothing that is worth a look"):
        flagged()
