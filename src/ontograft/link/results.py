"""What `Linker` gives back: for each text a verdict, and its ranked terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ontograft.core.sheets import one_line
from ontograft.core.suggestions import Suggestions
from ontograft.export.sssom import (
    BROAD,
    COMPOSITE,
    EXACT,
    LEXICAL,
    NO_TERM,
    RELATED,
    is_sssom,
    write_sssom,
)
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath
from ontograft.tables import Cell

Status = Literal["match", "broader", "no match", "empty", "error"]
LINKED = ("match", "broader")
"""The statuses that assert a term."""
MIN_CONFIDENCE = 0.5
"""By default a term is asserted if it is more likely right than wrong."""
ABOUT = "the text is about the term"
"""The reason for a sentence's "broader"."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A term for a text.

    Attributes:
        confidence: The probability that the text means this term. For the first term of a
            "broader" link, that the text is a kind of it; for a sentence, that it is about it.
        matched_name: The term's label or synonym that is most like the text.
        via: The obsolete term whose name matched, if one did.
        exact: Whether the text is that name, but for spelling, inflection and word order.
        path: The term's ancestors, where its label alone is ambiguous.
    """

    term_id: str
    term_label: str
    confidence: float
    matched_name: str
    via: str = ""
    exact: bool = False
    path: str = ""


@dataclass(frozen=True, slots=True)
class Link:
    """A text's candidates, best first. They are given however weak; `status` is the verdict.

    Attributes:
        status: "match" if the text and the first term are the same thing, and "broader" if the
            text is a kind or an instance of that term. Otherwise "no match", "empty" or "error".
        sentence: Whether the text was read as being about its terms, and not as naming one.
        reason: Why the status is not "match", in words.
        parts: If the text was not linked as it stands, a link for each value that was read in it.
        linked_id: The first term if the status asserts it, and otherwise empty.

    >>> tea = Candidate("EX:1", "tea", 0.7, "tea")
    >>> Link("oolong", "broader", (tea,)).linked_id, Link("cocoa", "no match", (tea,)).linked_id
    ('EX:1', '')
    """

    text: str
    status: Status
    candidates: tuple[Candidate, ...]
    sentence: bool = False
    reason: str = ""
    parts: tuple["Link", ...] = ()
    linked_id: str = field(default="", init=False)

    def __post_init__(self) -> None:
        linked_id = self.candidates[0].term_id if self.status in LINKED else ""
        object.__setattr__(self, "linked_id", linked_id)

    @classmethod
    def from_parts(cls, text: str, parts: Sequence["Link"]) -> "Link":
        """The link of a text that was read as one or more values. The weakest verdict is its own.

        Its candidates are the values' first terms, and then their second ones, and so on.
        """
        weakest = min(parts, key=lambda part: (part.status in LINKED, part.status == "match"))
        ranked = [(rank, c) for part in parts for rank, c in enumerate(part.candidates)]
        candidates: dict[str, Candidate] = {}
        for _, candidate in sorted(ranked, key=lambda pair: pair[0]):
            candidates.setdefault(candidate.term_id, candidate)
        reason = weakest.reason
        if reason and len(parts) > 1:
            reason = f'"{weakest.text}": {reason}'
        found = tuple(candidates.values())
        return cls(text, weakest.status, found, weakest.sentence, reason, tuple(parts))

    @property
    def values(self) -> tuple["Link", ...]:
        """Its `parts`, or itself if it has none."""
        return self.parts or (self,)

    @property
    def confidence(self) -> float:
        """That of the first term, which the verdict follows; of several values, the lowest."""
        return min(v.candidates[0].confidence if v.candidates else 0.0 for v in self.values)

    def at_least(self, min_confidence: float) -> "Link":
        """This link, with "no match" in place of any verdict that is less sure than this."""
        if self.parts:
            return Link.from_parts(self.text, [p.at_least(min_confidence) for p in self.parts])
        if self.status not in LINKED or self.confidence >= min_confidence:
            return self
        return replace(self, status="no match", reason="no term is likely enough")


class Links(Suggestions[Link]):
    """The links of some texts, in their order. `write` also takes SSSOM (.sssom.tsv).

    An accepted link means a new synonym, unless its status is "broader". A threshold leaves the
    texts whose status is "no match".
    """

    job = "link"

    def _by_input(self) -> Iterable[tuple[int, Link]]:
        """A text with several values has a row for each."""
        for position, link in enumerate(self):
            if len(link.parts) < 2:
                yield position, link
            else:
                yield from ((position, Link.from_parts(link.text, [part])) for part in link.parts)

    def _write_own_format(self, path: FilePath | None, format: str | None) -> bool:
        if not is_sssom(path, format):
            return False
        write_mappings(self, self.ontology, path)
        return True


def write_mappings(links: Iterable[Link], ontology: Ontology, path: FilePath | None) -> None:
    """Write SSSOM: each distinct text with its best term, or with none if it got "no match".

    The predicate follows the verdict. A text with several values is written value by value.

    Args:
        links: What `Linker.link` or `Linker.stream` gave.
        ontology: The one that they lead to, which gives the terms' IRIs.
        path: With None, it is standard output.
    """
    mappings: dict[tuple[str, str], dict[str, Cell]] = {}
    for link in (one for each in links for one in (each.parts if each.parts[1:] else [each])):
        if link.status in ("empty", "error"):
            continue
        text = one_line(link.text)
        mapping: dict[str, Cell] = {
            "subject_label": text,
            "subject_type": "rdfs literal",
            "predicate_id": EXACT,
            "object_id": NO_TERM,
            "mapping_justification": COMPOSITE,
        }
        if link.linked_id:
            best = link.candidates[0]
            mapping |= {"object_id": best.term_id, "object_label": best.term_label}
            mapping |= {"confidence": best.confidence, "match_string": best.matched_name}
            if link.sentence:
                mapping["predicate_id"] = RELATED
            elif link.status == "broader":
                mapping["predicate_id"] = BROAD
            elif best.exact:
                mapping["mapping_justification"] = LEXICAL
        mappings.setdefault((text, str(mapping["object_id"])), mapping)
    write_sssom(list(mappings.values()), {"object_id": ontology}, path)
