"""A reader of the files of the benchmarks for taxonomy completion, such as SemEval-Food.

`NAME.terms` has an id and a name on each line, and `NAME.taxo` a parent's id and a child's.
`NAME.desc` has a description for each line of `NAME.terms`. `NAME.terms.train`, `.validation` and
`.test` list the terms of a split by their place in `NAME.terms`, from 0.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from ontograft.errors import InputError
from ontograft.ontology.document import OntologyDocument, new_facts
from ontograft.runtime.files import FilePath, decode, read_bytes

_ENDING = re.compile(r"\.(?:taxo|desc|terms(?:\.(?P<split>train|validation|test))?)\Z")


class TaxoFiles:
    """The files of one benchmark, as known from the name of any of them.

    Attributes:
        split: The split that the named file lists, if it lists one.
    """

    def __init__(self, stem: str, split: str | None, encoding: str | None) -> None:
        self._stem = stem
        self.split = split
        self._encoding = encoding

    @classmethod
    def find(cls, path: FilePath, encoding: str | None) -> "TaxoFiles | None":
        """None unless the path is of such a file, with `.terms` and `.taxo` in its folder."""
        if ending := _ENDING.search(str(path)):
            files = cls(str(path)[: ending.start()], ending["split"], encoding)
            if files._path("terms").is_file() and files._path("taxo").is_file():
                return files
        return None

    def read(self) -> OntologyDocument:
        """The whole taxonomy or, from a split's file, only that split's terms."""
        document = OntologyDocument(str(self._path("taxo")), "terms and taxo", has_iris=False)
        names = self._names()
        for id, name in names.items():
            document.terms[id] = new_facts()
            # WordNet's names are written as "grow_up||grow_up.v.01".
            label = name.partition("||")[0].replace("_", " ") if "||" in name else name
            document.terms[id]["labels"].append((0, label, ""))
        if self._path("desc").is_file():
            self._add_descriptions(document, names)
        for place, parent, child in self._pairs("taxo"):
            for id in (parent, child):
                if id not in names:
                    raise InputError(self._path("taxo"), f"the id {id!r} is unknown", place)
            document.terms[child]["parents"].append(parent)
        if self.split:
            _keep_only(document, set(self.split_ids(self.split)))
        paths = map(self._path, ("terms", "taxo", "desc"))
        document.companions = [path for path in paths if path.is_file()]
        return document

    def split_ids(self, split: str) -> list[str]:
        """The ids of a split's terms."""
        ending = f"terms.{split}"
        id_at = {str(number): id for number, id in enumerate(self._names())}
        ids = []
        for place, line in self._lines(ending):
            if line not in id_at:
                cause = f"{line!r} is not the number of a term, from 0 to {len(id_at) - 1}"
                raise InputError(self._path(ending), cause, place)
            ids.append(id_at[line])
        return ids

    def other_held_out_ids(self) -> list[str]:
        """The ids of validation if test was named, and the reverse, if that file is there."""
        other = {"test": "validation", "validation": "test"}.get(self.split or "")
        return self.split_ids(other) if other and self._path(f"terms.{other}").is_file() else []

    def _names(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for place, id, name in self._pairs("terms"):
            if id in names:
                raise InputError(self._path("terms"), f"the id {id!r} is repeated", place)
            names[id] = name
        return names

    def _add_descriptions(self, document: OntologyDocument, names: dict[str, str]) -> None:
        """A line is a description, perhaps after the term's name and a tab."""
        path = self._path("desc")
        lines = self._text("desc").rstrip("\r\n").split("\n")
        if len(lines) != len(names):
            raise InputError(path, f"it has {len(lines):,} lines for {len(names):,} terms")
        for number, ((id, name), line) in enumerate(zip(names.items(), lines, strict=True), 1):
            first, tab, rest = line.partition("\t")
            if tab and first.strip() not in (name, id):
                cause = f"it describes {first!r}, where the term is {name!r}"
                raise InputError(path, cause, f"line {number}")
            if description := (rest if tab else first).strip():
                document.terms[id]["definitions"].append((0, description, ""))

    def _pairs(self, ending: str) -> Iterator[tuple[str, str, str]]:
        """Each line's place in the file, and its two fields."""
        for place, line in self._lines(ending):
            first, *others = line.split("\t")
            if len(others) != 1:
                raise InputError(self._path(ending), "expected two fields, with a tab", place)
            yield place, first.strip(), others[0].strip()

    def _lines(self, ending: str) -> Iterator[tuple[str, str]]:
        lines = enumerate(self._text(ending).split("\n"), 1)
        return ((f"line {number}", line.strip()) for number, line in lines if line.strip())

    def _text(self, ending: str) -> str:
        path = self._path(ending)
        return decode(read_bytes(path), str(path), self._encoding)

    def _path(self, ending: str) -> Path:
        return Path(f"{self._stem}.{ending}")


def _keep_only(document: OntologyDocument, kept: set[str]) -> None:
    """Drop the other terms, and put each kept one under its nearest kept ancestors."""
    terms = document.terms
    for id in kept:
        reached = dict.fromkeys(terms[id]["parents"])
        dropped = [parent for parent in reached if parent not in kept]
        while dropped:
            new = [parent for parent in terms[dropped.pop()]["parents"] if parent not in reached]
            reached |= dict.fromkeys(new)
            dropped += (parent for parent in new if parent not in kept)
        terms[id]["parents"] = [parent for parent in reached if parent in kept and parent != id]
    document.terms = {id: facts for id, facts in terms.items() if id in kept}
