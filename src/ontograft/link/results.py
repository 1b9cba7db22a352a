"""What linking and annotating give back."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["match", "no match", "empty", "error"]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A term for a text.

    Attributes:
        confidence: The chance that it is the right term; for a sentence, that it is one of them.
        via: The obsolete term whose name matched, if one did.
        exact: Whether the text is that name, but for spelling, inflection and word order.
    """

    term_id: str
    term_label: str
    confidence: float
    matched_name: str
    via: str = ""
    exact: bool = False


@dataclass(frozen=True, slots=True)
class Link:
    """A text's candidates, best first. They are given however weak; `status` is the verdict.

    `sentence` says that the text was read as being about its terms, and not as naming one.
    """

    text: str
    status: Status
    candidates: tuple[Candidate, ...]
    sentence: bool = False


@dataclass(frozen=True, slots=True)
class Mention:
    """A term in a text. `mention` is `text[start:end]`; `nested` says it lies within another."""

    start: int
    end: int
    mention: str
    term_id: str
    term_label: str
    confidence: float
    matched_name: str
    negated: bool = False
    nested: bool = False
