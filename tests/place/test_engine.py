import shutil

import pytest

from ontograft import Ontology, Placer, Term, example
from ontograft.hierarchy import indexed_ontology, term_features
from ontograft.ontology import parsed
from ontograft.place import adaptation, engine
from ontograft.place.habits import labels
from ontograft.runtime.cache import INDEXES

SHEET = [
    Term("", "pomelo", "A very large citrus fruit."),
    Term("", "rye seed bread", "A bread with seeds."),
]


@pytest.fixture
def place(placer, monkeypatch):
    """Places a sheet in a file with a new `Placer`, and counts the terms that it tokenised."""
    fitted, sizes, phrases = placer.engine.adaptation(True), [], term_features.ChunkedTokens
    assert len(placer.engine.terms) < indexed_ontology.MIN_CACHED_TERMS  # So it is not stored.
    monkeypatch.setattr(indexed_ontology, "MIN_CACHED_TERMS", 0)
    monkeypatch.setattr(engine.PlacementEngine, "adaptation", lambda self, kind: fitted)
    monkeypatch.setattr(
        term_features, "ChunkedTokens", lambda texts: sizes.append(len(texts)) or phrases(texts)
    )

    def run(path):
        sizes.clear()
        placed = Placer(Ontology.load(path), placer.engine.encoder).place_all(SHEET, k=20)
        return [placement.positions for placement in placed], max(sizes)

    return run


def test_a_stored_features_spares_the_work_and_changes_nothing(place, placer, tmp_path):
    path = shutil.copy(example.ONTOLOGY, tmp_path)
    cold, tokenised = place(path)
    assert tokenised > 100
    assert cold == [placement.positions for placement in placer.place_all(SHEET, k=20)]
    assert place(path) == (cold, len(SHEET))


def test_an_edited_file_replaces_its_features(place, tmp_path):
    path, folder = tmp_path / "food.obo", INDEXES.folder()
    shutil.copy(example.ONTOLOGY, path)
    place(path)
    before = set(folder.iterdir())
    text = path.read_text("utf-8").replace("name: citrus fruit\n", "name: hesperidium\n")
    path.write_text(text, "utf-8")
    edited, _ = place(path)
    assert set(folder.iterdir()) == before != set()
    assert edited == place(shutil.copy(path, tmp_path / "copy.obo"))[0]


def test_no_index_a_new_one_and_a_warm_one_agree(placer, empty_cache, monkeypatch):
    def placed():
        ontology = Ontology.load(example.ONTOLOGY)
        sheet = [*SHEET, Term("", "Eggplants"), Term("", "wild apple")]
        return repr(list(Placer(ontology, placer.engine.encoder).place_all(sheet, k=10)))

    expected = placed()
    monkeypatch.setattr(parsed, "MIN_INDEXED_TERMS", 0)
    assert placed() == expected
    monkeypatch.setattr(labels, "TermWords", None)
    monkeypatch.setattr(labels, "Difference", None)
    assert placed() == expected


def test_a_large_ontology_learns_from_a_sample_of_itself(food, placer, monkeypatch):
    fitted, fit = [], adaptation.AdaptationFitter.fit

    def recorded(fitter, *arguments):
        fitted.append(len(fitter._habits.index.hierarchy.terms))
        return fit(fitter, *arguments)

    monkeypatch.setattr(adaptation.AdaptationFitter, "fit", recorded)
    monkeypatch.setattr(engine, "MAX_ADAPTED_TERMS", 100)
    monkeypatch.setattr(engine, "SAMPLED_TERMS", 60)
    [pomelo, _] = Placer(food, placer.engine.encoder, seed=71).place_all(SHEET)
    [size] = fitted
    assert 50 < size < 100 < len(food.terms)
    assert pomelo.best.parent.label == "citrus fruit"
