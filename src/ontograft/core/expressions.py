"""Relations and logical definitions as they stand in a cell: `part_of EX:5`, `EX:1 and ...`.

The syntax is a small part of Manchester's: one genus, and "some" restrictions. People may write
labels in place of ids, with or without quotes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from ontograft.core.ids import placeholder_number
from ontograft.core.scope import is_own
from ontograft.errors import OntograftError, UnknownTermError
from ontograft.ontology import Expression, Ontology, Restriction
from ontograft.ontology.ids import is_iri, local_name, prefix_of
from ontograft.tables import column_key
from ontograft.text.tokens import fold_label

FindTerm = Callable[[str], str]
"""Gives the id of the term that a text names, or raises an `OntograftError`."""

MAX_EXPRESSION = 2000
# An edit file may use these without declaring them, since an import does.
_OBO_RELATIONS = {"partof": "BFO:0000050", "haspart": "BFO:0000051", "developsfrom": "RO:0002202"}
_SKOS_RELATIONS = {"related": "skos:related", "skos:related": "skos:related"}
_AND = re.compile(r"\s(?:and|that)\s")
_ID_WITH_LABEL = re.compile(r"(\w++:\S++) ! .*|.* [(\[]([A-Za-z]\w{0,30}:\w{1,60})[)\]]")
_MOST_WORDS_IN_NAME = 12


class RelationNames:
    """Finds an ontology's relations by any of their names, and writes each by one.

    >>> from ontograft.ontology import Property
    >>> names = RelationNames(Ontology([], [Property("BFO:0000050", "part of")]))
    >>> names.find("Part-of"), names.link_text(Restriction("BFO:0000050", "EX:5"))
    ('BFO:0000050', 'part_of EX:5')
    """

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        declared = (p.id for p in ontology.properties.values() if p.kind == "object")
        self._ids: dict[str, set[str]] = defaultdict(set)
        for id in {*declared, *ontology.relations}:
            spellings = (
                id,
                ontology.iri(id),
                ontology.relation_name(id),
                ontology.relation_label(id),
            )
            for name in (*spellings, local_name(id)):
                self._ids[column_key(name)].add(id)

    def find(self, name: str) -> str:
        """The id of the one relation with this name; empty if there is none, or several."""
        key = column_key(_unwrapped(name))
        ids = self._ids.get(key, set())
        ids = ids.intersection(self.ontology.relations) or ids
        if not ids and self.ontology.table is None:
            return (_SKOS_RELATIONS if self.ontology.skos else _OBO_RELATIONS).get(key, "")
        return min(ids) if len(ids) == 1 else ""

    def name(self, id: str) -> str:
        """A relation as one word: as OBO files name it, or else by its label."""
        name = self.ontology.relation_name(id)
        label = "_".join(self.ontology.relation_label(id).split())
        return label if (prefix_of(name) or is_iri(name)) and self.find(label) == id else name

    def link_text(self, link: Restriction) -> str:
        """A relation and its target, such as "part_of EX:5"."""
        return f"{self.name(link.property)} {link.filler}"

    def expression_text(self, expression: Expression) -> str:
        """A logical definition, such as "EX:1 and part_of some EX:5"."""
        links = (f"{self.name(r.property)} some {r.filler}" for r in expression.restrictions)
        return " and ".join((*expression.classes, *links))

    def read_link(self, text: str, find_term: FindTerm) -> Restriction:
        """A relation and its target. The longest opening that names a relation is taken."""
        words = _unwrapped(text).split()
        for length in range(min(len(words) - 1, _MOST_WORDS_IN_NAME), 0, -1):
            if relation := self.find(" ".join(words[:length])):
                filler = " ".join(words[length:]).removeprefix("some ")
                return Restriction(relation, find_term(_unwrapped(filler)))
        raise UnknownTermError(
            f"{text!r} is not one of the ontology's relations and a term, as in 'part_of EX:5'"
        )

    def read_expression(self, text: str, find_term: FindTerm) -> Expression:
        """A genus and its differentiae. An "and" that opens no restriction is part of a label."""
        text = " ".join(text.split())
        if len(text) > MAX_EXPRESSION:
            raise OntograftError(f"a logical definition has at most {MAX_EXPRESSION:,} characters")
        text = _unwrapped(text)
        cuts = [match for match in _AND.finditer(text) if self._opens_link(text[match.end() :])]
        if not cuts:
            raise OntograftError(
                f"{text!r} is not a genus and its differentiae, as in 'EX:1 and part_of some EX:5'"
            )
        ends = [*(cut.start() for cut in cuts[1:]), len(text)]
        links = (
            self.read_link(text[cut.end() : end], find_term)
            for cut, end in zip(cuts, ends, strict=True)
        )
        genus = find_term(_unwrapped(text[: cuts[0].start()]))
        return Expression("and", (genus,), tuple(sorted(set(links))))

    def _opens_link(self, text: str) -> bool:
        name, some, _ = text.lstrip("( ").partition(" some ")
        return bool(some and self.find(name))


class TargetFinder:
    """Finds the terms that relations lead to: old ones, new ones, and those of other ontologies.

    Args:
        prefixes: Those of the user's own ids; by default, the commonest. Such an id must exist.
        labels: The label of each new term under review, by id.
        created: For each of those that may be named, the id that it gets.

    Attributes:
        foreign: The ids that were taken on trust, as those of an ontology that is not loaded.
    """

    def __init__(
        self,
        ontology: Ontology,
        prefixes: Sequence[str],
        labels: Mapping[str, str],
        created: Mapping[str, str],
    ) -> None:
        self._ontology, self._prefixes = ontology, prefixes
        self._labels, self._created = labels, created
        self._by_label: dict[str, list[str]] = defaultdict(list)
        for id, label in labels.items():
            self._by_label[fold_label(label)].append(id)
        self._found: dict[str, str] = {}
        self.foreign: set[str] = set()

    def find(self, name: str) -> str:
        """The id of the term with this id, IRI or label, which may be written as "EX:1 ! tea"."""
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _find(self, name: str) -> str:
        if labelled := _ID_WITH_LABEL.fullmatch(name):
            name = labelled[1] or labelled[2]
        if name in self._ontology.terms:
            return name
        new = [name] if name in self._labels else self._by_label.get(fold_label(name), [])
        if len(created := [id for id in new if id in self._created]) == 1:
            return self._created[created[0]]
        try:
            return self._ontology.find(name).id
        except UnknownTermError:
            if len(new) == 1:
                cause = f"{new[0]} ({self._labels[new[0]]}) is a new term that is not accepted"
                raise UnknownTermError(cause) from None
            if not self._is_foreign(id := self._ontology.id(name)):
                raise
        self.foreign.add(id)
        return id

    def _is_foreign(self, id: str) -> bool:
        ontology = self._ontology
        if not prefix_of(id) or placeholder_number(id) or id in ontology.obsolete:
            return False
        counts = Counter(map(prefix_of, ontology.terms))
        return not is_own(id, self._prefixes or [max(counts, key=counts.__getitem__, default="")])


def _unwrapped(text: str) -> str:
    """Text without the brackets or quotes around the whole of it.

    >>> [_unwrapped(text) for text in ("('part of')", "(a) and (b)", "'a' and 'b'", "(a (b))")]
    ['part of', '(a) and (b)', "'a' and 'b'", 'a (b)']
    """
    text = text.strip()
    if text[:1] + text[-1:] == "()":
        inner = text[1:-1]
        if inner.find("(") <= inner.find(")") and inner.count("(") == inner.count(")"):
            text = inner.strip()
    if len(text) > 2 and text[0] == text[-1] == "'" and "' " not in text:
        return text[1:-1]
    return text
