import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from ontograft import Encoder, OntograftError, Ontology, Term, example
from ontograft.audit.replay import ReplayTexts
from ontograft.audit.run import audit_encoders
from ontograft.audit.triplets import SourceOntology, TripletSet
from ontograft.audit.tuning import TripletBatches, TripletSettings, train_triplets
from ontograft.cli.app import app
from ontograft.training import Budget, Epoch
from ontograft.training.record import TrainingRecord

FOOD = Ontology.load(example.ONTOLOGY)


def test_the_default_recipe_learns_negation_and_keeps_other_vectors(pairs, tiny_model, tmp_path):
    denied = (
        [replace(t, negative=t.anchor.replace(" is ", " is not ")) for t in triplets[::2]]
        for triplets in pairs.splits.values()
    )
    other = Ontology([Term(f"X:{n}", f"thing {n}") for n in range(50)])
    sources = [
        SourceOntology.from_ontology("train", FOOD, ["train", "test"]),
        SourceOntology.from_ontology("test", other, ["test"]),
    ]
    data = TripletSet(*denied, sources)
    for name, keep in (("kept", None), ("free", 0)):
        settings = TripletSettings(keep=keep, learning_rate=3e-3)
        budget = Budget(epochs=8)
        train_triplets(data, tmp_path / name, model=tiny_model, settings=settings, budget=budget)
    audit = audit_encoders(data, [tiny_model, tmp_path / "kept"])
    base, kept = audit.encoders
    assert kept.gain(base).low > 0.4

    labels = [term.label for term in FOOD.terms.values()][:60]
    before, *after = (Encoder(m).encode(labels) for m in (tiny_model, *sorted(tmp_path.iterdir())))
    free_drift, kept_drift = (1 - np.sum(before * vectors, axis=1).mean() for vectors in after)
    assert kept_drift < 0.75 * free_drift

    assert TrainingRecord.read(tmp_path / "kept").includes(FOOD)
    assert not TrainingRecord.read(tmp_path / "kept").includes(other)
    assert audit.notes == [f"{tmp_path / 'kept'} was trained on the ontology train."]
    audit.write(tmp_path / "audit")
    page = (tmp_path / "audit" / "audit.html").read_text(encoding="utf-8")
    assert "gain on the first" in page and "On hard negatives a low score is normal" in page


def test_avas_losses_mix_on_a_file_with_no_validation(folder, tiny_model, tmp_path):
    options = "--loss triplet+hyperbolic+dpo --margin 0.5 --hyperbolic-c 0.3 --w-hyperbolic 0.7"
    options += " --rl-beta 0.5 --w-dpo 0.3 --epochs 1"
    files = [folder / "train.json", "-o", tmp_path / "m", "--model", tiny_model]
    command = ["train", "triplets", *map(str, files), *options.split()]
    CliRunner().invoke(app, command, catch_exceptions=False)
    report = json.loads((tmp_path / "m" / "training.json").read_text())
    assert report["stages"][0]["losses"] == [
        "Triplet(weight=0.5, margin=0.5)",
        "PoincareTriplet(weight=0.35, margin=0.5, curvature=0.3, unit_vectors=True)",
        "DPO(weight=0.15, beta=0.5)",
    ]
    # Five triplets of three facts are held out, and with them the sixth.
    assert (report["data"]["triplets"], report["data"]["validation triplets"]) == (50, 5)
    assert report["result"]["examples"] == 50


def test_avas_recipe_has_its_settings_and_an_option_changes_one(folder, tiny_model, tmp_path):
    files = [folder / "train.json", "-o", tmp_path / "m", "--model", tiny_model]
    options = "--recipe ava --loss hyperbolic --warmup-steps 2"
    command = ["train", "triplets", *map(str, files), *options.split()]
    CliRunner().invoke(app, command, catch_exceptions=False)
    report = json.loads((tmp_path / "m" / "training.json").read_text())
    [stage] = report["stages"]
    assert stage["losses"] == [
        "PoincareTriplet(weight=1.0, margin=0.3, curvature=0.1, unit_vectors=True)"
    ]
    expected = {"learning_rate": 2e-5, "weight_decay": 0, "dropout": True, "warmup": 0.2}
    assert expected.items() <= stage.items()
    assert report["settings"]["train_embeddings"] and report["budget"]["minutes"] is None
    assert report["result"]["steps"] == 10


def test_every_batch_keeps_some_texts_and_no_wording_of_a_fact_is_its_negative(pairs):
    same = [replace(t, anchor=f"{t.anchor} {n}", fact="one") for n, t in enumerate(pairs.train)]
    lessons = TripletBatches(same, TripletSettings(), ReplayTexts(same, ["word"]))
    batches = defaultdict(list)
    for lesson in lessons(Epoch(0, 0, None, np.random.default_rng(0))):
        batches[lesson.group].append(lesson)
    assert len(batches) == 4
    for batch in batches.values():
        taught = [lesson for lesson in batch if lesson.positives]
        assert 0 < len(taught) < len(batch)
        assert all(first.anchor in second.known for first in taught for second in taught)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"loss": "triplet+dop"}, "no loss 'dop'"), ({"keep": -1}, "keep"), ({"margin": 0}, "margin")],
)
def test_a_wrong_setting_is_named(settings, cause):
    with pytest.raises(OntograftError, match=cause):
        TripletSettings(**settings)


def test_a_set_with_nothing_to_train_on_is_refused(pairs, tmp_path):
    with pytest.raises(OntograftError, match="10 facts or more"):
        train_triplets(TripletSet(test=pairs.test), tmp_path / "m")
