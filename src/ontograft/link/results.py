"""What linking and annotating give back."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["match", "no match", "empty"]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A term for a text. `via` is the obsolete term whose name matched, if one did."""

    term_id: str
    term_label: str
    confidence: float
    matched_name: str
    via: str = ""


@dataclass(frozen=True, slots=True)
class Link:
    """A text's candidates, best first. They are given however weak; `status` is the verdict."""

    text: str
    status: Status
    candidates: tuple[Candidate, ...]
