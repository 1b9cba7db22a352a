"""Any taxonomy, in each shape that tables give it, reads as that taxonomy and is written back."""

import csv
import io
import json
import random
from dataclasses import dataclass, field

import pytest

from ontograft import Ontology
from ontograft.export import Changes
from ontograft.export.merged import write_merged

WORDS = ("saw", "drill", "paint", "rope", "oak", "glass", "wheat", "steel", "crème", "pump", "lamp")
FORMS = ("{} {}", "{}, {}", "{} & {}", '{} "{}"', "{} (not {})", "{}-{} 12 V")


@dataclass
class Node:
    label: str
    place: tuple
    parent: "Node | None"
    key: int
    children: list = field(default_factory=list)

    @property
    def path(self):
        return [*(self.parent.path if self.parent else []), self]

    def code(self, width=1, mark=""):
        return mark.join(str(number).zfill(width) for number in self.place)


def generate(chance, most_children):
    """The nodes of a forest of three levels or four, with each before its children."""
    labels = [form.format(a, b) for form in FORMS for a in WORDS for b in WORDS]
    chance.shuffle(labels)
    keys = chance.sample(range(1, 100_000), len(labels))
    depth, nodes = chance.choice([3, 4]), []

    def grow(parent, place):
        node = Node(labels.pop(), place, parent, keys.pop())
        nodes.append(node)
        is_first = set(place) == {1}
        if len(place) < depth and len(nodes) < 150 and (is_first or chance.random() < 0.7):
            count = chance.choice([2, 2, 3, most_children])
            node.children = [grow(node, (*place, number + 1)) for number in range(count)]
        return node

    for number in range(chance.randint(2, 4)):
        grow(None, (number + 1,))
    return nodes


def padded(cells, width=4):
    return [*cells, *[""] * (width - len(cells))]


def levels_with_ids(node):
    return padded([cell for one in node.path for cell in (one.code(2), one.label)], 8)


def parent_of(node, attribute):
    return getattr(node.parent, attribute) if node.parent else ""


def nested(node):
    return {"id": node.key, "name": node.label, "children": list(map(nested, node.children))}


def by_name(nodes):
    return {node.label: by_name(node.children) for node in nodes}


RANKS = ("Segment", "Family", "Class", "Commodity")
# Each shape's header, and the row of a node. In the first group the order of rows is free.
IN_ANY_ORDER = {
    "parents": ("id,label,parent", lambda n: [n.key, n.label, parent_of(n, "key")]),
    "unknown names": ("Nr,Wort,Gehört zu", lambda n: [n.key, n.label, parent_of(n, "key")]),
    "no header": (None, lambda n: [n.key, n.label, parent_of(n, "key")]),
    "by label": ("Begriff,Oberbegriff", lambda n: [n.label, parent_of(n, "label")]),
    "keys": (
        "Key,Parent key,Code,Title",
        lambda n: [n.key, parent_of(n, "key"), n.code(2), n.label],
    ),
    "children": (
        "uri,prefLabel@en,narrower",
        lambda n: [f"ex:{n.key}", n.label, "|".join(f"ex:{one.key}" for one in n.children)],
    ),
    "paths": ("Where,Stock", lambda n: [" > ".join(one.label for one in n.path), n.key % 7]),
    "levels": ("L1,L2,L3,L4", lambda n: padded([one.label for one in n.path])),
    "levels with ids": (",".join(f"{r},{r} Title" for r in RANKS), levels_with_ids),
    "pairs of digits": ("Text,HS code", lambda n: [n.label, n.code(2)]),
    "dotted codes": (None, lambda n: [n.code(mark="."), n.label]),
    "padded pairs": ("Code,Name", lambda n: [n.code(2).ljust(8, "0"), n.label]),
    "languages": ("CODE,EN,FR", lambda n: [f"A{n.code(2, '.')}", n.label, n.label[::-1]]),
    "single digits": ("code,title", lambda n: [n.code(), n.label]),
    "check digits": ("CODE,EN", lambda n: [f"0{n.code().ljust(7, '0')}-{n.key % 10}", n.label]),
}
IN_ORDER = {
    "depths": ("Level,Ref,Heading", lambda n: [len(n.place), f"r{n.key}x", n.label]),
    "outline": (None, lambda n: padded([""] * (len(n.place) - 1) + [n.label])),
    "indented cells": ("id,name", lambda n: [n.key, "  " * (len(n.place) - 1) + n.label]),
    "dashes": ("code,name", lambda n: [f"k{n.key}x", "- " * (len(n.place) - 1) + n.label]),
    "staggered codes": (
        "Major,Minor,Broad,Detailed,Title",
        lambda n: [*padded([""] * (len(n.place) - 1) + [n.key]), n.label],
    ),
}
LINES = {
    "spaces": lambda n: "    " * (len(n.place) - 1) + n.label,
    "tabs and bullets": lambda n: "\t" * (len(n.place) - 1) + "- " + n.label,
    "numbering": lambda n: f"{n.code(mark='.')}. {n.label}",
}
TREES = {
    "records": lambda roots: {"version": 2, "terms": list(map(nested, roots))},
    "names": by_name,
}


def written(shape, nodes, chance):
    if shape in TREES:
        return "a.json", json.dumps(TREES[shape]([node for node in nodes if not node.parent]))
    if shape in LINES:
        return "a.txt", "".join(LINES[shape](node) + "\n" for node in nodes)
    header, row = {**IN_ANY_ORDER, **IN_ORDER}[shape]
    if shape in IN_ANY_ORDER and chance.random() < 0.5:
        nodes = chance.sample(nodes, len(nodes))
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=chance.choice(",;\t"), lineterminator=chance.choice(["\n", "\r\n"])
    )
    writer.writerows([*([header.split(",")] if header else []), *map(row, nodes)])
    return "a.csv", text.getvalue()


@pytest.mark.parametrize("shape", [*IN_ANY_ORDER, *IN_ORDER, *LINES, *TREES])
def test_a_generated_taxonomy_is_read_and_written_back(write, edges, tmp_path, shape):
    for seed in range(5):
        chance = random.Random(f"{shape} {seed}")
        nodes = generate(chance, 4 if shape in ("single digits", "check digits") else 12)
        name, text = written(shape, nodes, chance)
        ontology = Ontology.load(write(name, text))

        assert sorted(t.label for t in ontology.terms.values()) == sorted(n.label for n in nodes)
        assert edges(ontology) == {(n.label, n.parent.label) for n in nodes if n.parent}
        if shape not in TREES:
            write_merged(Changes(), ontology, tmp_path / f"merged-{name}", force=True)
            assert (tmp_path / f"merged-{name}").read_bytes() == text.encode()


@pytest.mark.parametrize(
    "style", ["{}", "{:05}", "EX:{:07}", "C{}", "http://example.org/t/{}", "{}0"]
)
def test_serial_numbers_are_no_hierarchy(load, style):
    chance = random.Random(style)
    for count, most in (12, 12), (40, 50), (300, 320), (300, 1000), (400, 5000), (200, 900_000):
        numbers = chance.sample(range(1, most + 1), count)
        rows = (f"{style.format(n)},term {n}\n" for n in sorted(numbers))
        ontology = load("a.csv", "id,label\n" + "".join(rows))
        assert (len(ontology.roots), ontology.warnings) == (count, [])
