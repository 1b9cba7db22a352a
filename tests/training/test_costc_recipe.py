import json

import pytest

from ontograft import OntograftError, Ontology, Term
from ontograft.encoding import Encoder
from ontograft.place.costc import CostcRanker, CostcSettings
from ontograft.place.costc.training import train_costc
from ontograft.training import Budget
from ontograft.training.record import TrainingRecord

pytestmark = pytest.mark.usefixtures("precision")
# A term's label is its parent's letter and a digit.
TERMS = [Term(f"T:{letter}", letter) for letter in "abcdef"]
TERMS += [Term(f"{t.id}{n}", f"{t.label} {n}", parents=(t.id,)) for t in TERMS for n in range(8)]


def test_a_trained_model_places_a_new_term(tiny_model, tmp_path):
    ontology = Ontology(TERMS)
    settings = CostcSettings(
        prompt="{text} [MASK]", pretraining_epochs=1, negatives=8, learning_rate=3e-3, margin=0.8
    )
    options = {"model": tiny_model, "settings": settings, "budget": Budget(epochs=6)}
    result = train_costc(ontology, tmp_path / "m", **options)
    assert result.improved and result.after > 0.8 and len(result.history) == 6

    encoder = Encoder(tmp_path / "m")
    job = encoder.settings.job
    assert (job["name"], job["recipe"]) == ("place", "costc")
    assert len(TrainingRecord.read(encoder.folder).term_ids) == 49
    ranker = CostcRanker(ontology, encoder)
    [ranked] = ranker.rank([Term("", "c 9")], k=len(ranker))
    assert ("T:c", "") in [row[:2] for row in ranked[:10]]
    best, worst = ranker.confidence([ranked[0][2], ranked[-1][2]])
    assert 0 <= worst < best < 1


def test_ablations_reach_the_trainer(tiny_model, tmp_path):
    settings = CostcSettings(pretraining="none", sampling=False, negatives=2)
    budget = Budget(minutes=5, steps=1)
    train_costc(Ontology(TERMS), tmp_path / "m", model=tiny_model, settings=settings, budget=budget)
    [stage] = json.loads((tmp_path / "m" / "training.json").read_text())["stages"]
    assert stage["losses"] == ["Margin(weight=1.0, margin=0.4, hard_only=False)"]


def test_a_model_ranks_with_the_template_that_it_was_trained_on(tiny_model, tmp_path, monkeypatch):
    settings = CostcSettings(pretraining="none", negatives=2, position="{child} in {parent}")
    budget = Budget(steps=1)
    train_costc(Ontology(TERMS), tmp_path / "m", model=tiny_model, settings=settings, budget=budget)
    encoder, read = Encoder(tmp_path / "m"), []
    encode = encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda texts: read.extend(texts) or encode(texts))
    ontology = Ontology([Term("T:1", "tea"), Term("T:2", "{parent}", parents=("T:1",))])
    CostcRanker(ontology, encoder).rank([Term("", "sencha")])
    assert {"{parent} in tea", "none in tea"} <= set(read)
    with pytest.raises(OntograftError, match="position must hold"):
        CostcSettings(position="{parent}")


def test_too_few_edges(tiny_model, tmp_path):
    with pytest.raises(OntograftError, match=r"at least 10 terms that have a parent.* has 2"):
        train_costc(Ontology(TERMS[:8]), tmp_path / "m", model=tiny_model)
