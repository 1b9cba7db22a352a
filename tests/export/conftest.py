import pytest

from ontograft.export import Changes, Edge, Merge
from ontograft.ontology import Ontology, Synonym, Term

TEA = """\
format-version: 1.4
ontology: ex
! The curators' own comment.

[Term]
id: EX:1
name: baker's drink

[Term]
id: EX:2
name: green tea
is_a: EX:1 {source="PMID:1"} ! baker's drink
relationship: part_of EX:1
property_value: note "kept" xsd:string

[Term]
id: EX:3
name: sencha
is_a: EX:2

[Term]
id: EX:4
name: sen-cha
is_a: EX:2

[Typedef]
id: part_of
name: part of
xref: BFO:0000050
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name):
        (tmp_path / name).write_bytes(text.encode())
        return Ontology.load(tmp_path / name)

    return load


@pytest.fixture
def tea_text():
    return TEA


@pytest.fixture
def tea(load):
    return load(TEA, "tea.obo")


@pytest.fixture
def insertion():
    """A new term with awkward text, between EX:1 and EX:2."""
    label = '5\'-tea "mix" | blend ! {é}\\'
    synonyms = (Synonym("a|b"), Synonym("chai"))
    term = Term("EX:9", label, 'Said "tea" ! It\'s # hot \\.', synonyms, ("EX:1",))
    return Changes((term,), (Edge("EX:2", "EX:9"),), (Edge("EX:2", "EX:1"),))


@pytest.fixture
def merge():
    return Changes(deleted=(Edge("EX:4", "EX:2"),), merged=(Merge("EX:4", "EX:3"),))
