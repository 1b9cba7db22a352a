"""An ontology that is read from the index is the one that its files hold now."""

import os
import pickle
from pathlib import Path

import pytest

from ontograft import InputError, Ontology, Term, example
from ontograft.errors import options_spelt
from ontograft.ontology import ontology as ontology_module
from ontograft.ontology import summarise
from ontograft.runtime.cache import INDEXES
from ontograft.runtime.mapped import MappedDict

pytestmark = pytest.mark.usefixtures("index_everything")
BAKERY = Path(__file__).parent / "bakery"
TEA = "format-version: 1.4\n{}\n[Term]\nid: T:1\nname: tea\nis_a: D:1\n"
DRINK = "format-version: 1.4\n\n[Term]\nid: D:1\nname: {}\n"
IMPORT = "import: http://example.org/drink.obo\n"


def is_from_index(ontology):
    return isinstance(ontology.terms, MappedDict)


def labels(path, **options):
    return [term.label for term in Ontology.load(path, **options).terms.values()]


def edit_unnoticeably(path, old, new):
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def state(ontology):
    """As text, since that also shows the order, and the fields that equality leaves out."""
    summary, _ = summarise(ontology), (ontology.prefixes, ontology.cycles, ontology._children)
    own = {name: value for name, value in vars(ontology).items() if name != "_names"}
    own = {name: value for name, value in own.items() if name not in ("roots", "relations")}
    return repr([summary, sorted(own.items()), vars(ontology._names), ontology.roots])


@pytest.mark.parametrize("path", [*sorted(BAKERY.iterdir()), example.ONTOLOGY], ids=str)
def test_the_second_load_parses_nothing_and_gives_the_same(path, monkeypatch):
    cold = Ontology.load(path)
    monkeypatch.setattr(ontology_module, "load_files", None)
    expected = state(cold)
    warm = Ontology.load(path)
    assert is_from_index(warm) and not is_from_index(cold)
    assert state(warm) == expected
    assert pickle.loads(pickle.dumps(Ontology.load(path))).terms == cold.terms


def test_warnings_are_logged_again_in_the_callers_words(write, caplog):
    path = write("tea.obo", TEA.format(IMPORT).replace("tea", "thé vert").encode("cp1252"))
    Ontology.load(path)
    cold = list(caplog.messages)
    caplog.clear()
    assert is_from_index(Ontology.load(path))
    assert caplog.messages == cold
    assert "Windows-1252" in cold[0] and "1 import not found" in cold[1]
    with options_spelt(str.upper):
        Ontology.load(path)
    assert "use ENCODING" in caplog.text


def test_an_edit_with_the_same_size_and_time_is_seen(write):
    path, imported = write("tea.obo", TEA.format(IMPORT)), write("drink.obo", DRINK.format("drink"))
    keys = {Ontology.load(path).index_key}
    for file, old, new, expected in (
        (path, "tea", "cha", ["drink", "cha"]),
        (imported, "name: drink", "name: fluid", ["fluid", "cha"]),
    ):
        edit_unnoticeably(file, old, new)
        assert labels(path) == labels(path) == expected
        keys.add(Ontology.load(path).index_key)
    assert len(keys) == 3


def test_an_import_that_appears_moves_or_goes_is_seen(write):
    path = write("tea.obo", TEA.format(IMPORT))
    assert labels(path) == ["tea"]
    near = write("drink.obo", DRINK.format("drink"))
    assert labels(path) == ["drink", "tea"]
    write("other.obo", DRINK.format("beverage"))
    entry = '<catalog><uri name="http://example.org/drink.obo" uri="other.obo"/></catalog>'
    catalog = write("catalog-v001.xml", entry)
    assert labels(path) == ["beverage", "tea"]
    catalog.unlink()
    near.unlink()
    assert labels(path) == ["tea"]
    path.unlink()
    with pytest.raises(InputError, match="No such file"):
        Ontology.load(path)


def test_a_file_that_changes_while_it_is_read_is_not_indexed(write, monkeypatch):
    path, read = write("drink.obo", DRINK.format("drink")), ontology_module.load_files

    def read_an_edit(*arguments):
        path.write_text(DRINK.format("fluid"))
        return read(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ontology_module, "load_files", read_an_edit)
        assert Ontology.load(path).index_key == ""
    path.write_text(DRINK.format("drink"))
    assert labels(path) == ["drink"]


def test_each_option_has_its_own_entry(write, turtle):
    path = write("a.ttl", turtle('ex:1 a owl:Class ; rdfs:label "tea"@en, "Tee"@de .'))
    coded = write("b.obo", DRINK.format("чай").encode("cp1251"))
    for _ in range(2):
        assert [labels(path), labels(path, language="de")] == [["tea"], ["Tee"]]
        assert labels(coded, encoding="cp1251") == ["чай"] != labels(coded, encoding="koi8-r")
        assert len(Ontology.load(path, coded, encoding="cp1251").terms) == 2


@pytest.mark.parametrize("damage", ["cut", "emptied", "zeroed", "one letter"])
def test_a_damaged_index_is_rebuilt(damage):
    expected = state(Ontology.load(example.ONTOLOGY))
    for file in INDEXES.files():
        data = file.read_bytes()
        damaged = {
            "cut": data[: len(data) // 2],
            "emptied": b"",
            "zeroed": bytes(len(data)),
            "one letter": data.replace(b"lemon", b"demon").replace(b"edges", b"edgez"),
        }
        file.write_bytes(damaged[damage])
    assert state(Ontology.load(example.ONTOLOGY)) == expected
    assert is_from_index(Ontology.load(example.ONTOLOGY))


def test_a_changed_copy_shares_nothing_stored():
    Ontology.load(BAKERY / "bakery.obo")
    bakery = Ontology.load(BAKERY / "bakery.obo")
    roots, relation = bakery.roots, next(iter(bakery.relations))
    assert bakery.with_terms([Term("EX:1", "tea")]).roots == ("EX:1",)
    assert len(bakery.following(relation).roots) > len(roots)


def test_a_table_is_read_again_and_keeps_its_rows(write):
    path = write("tea.csv", "id,label,parent\n1,tea,\n2,oolong,1\n")
    first, second = Ontology.load(path), Ontology.load(path)
    assert second.table.rows == first.table.rows
    assert second.index_key == first.index_key != ""
