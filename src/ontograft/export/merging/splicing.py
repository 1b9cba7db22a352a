"""Splicing text into a file at its sorted place, as whole lines and in the file's own layout."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# Only white space, or a comment in any of the syntaxes, may follow on the line.
_REST_OF_LINE = re.compile(r"[ \t]*+(?:#[^\r\n]*+|<!--[^\r\n]*?-->[ \t]*+)?(?=[\r\n]|\Z)")
_LINE_END = re.compile(r"\r\n?|\n")
_BLANK_LINES = re.compile(r"(?:[ \t]*+(?:\r\n?|\n))++")
_END_OF_LINE = re.compile(r"[ \t]*+(?:\r\n?|\n)")
_NAME = "\0"
LINE_FEED = "\1"
"""Stands in a splice for a line feed in a literal, which is not the file's line end."""


class LayoutError(Exception):
    """The file is valid, but its layout does not let a change be spliced into its text."""


class Splice(NamedTuple):
    """New text in place of a span. Its line ends are line feeds, whatever the file's are."""

    start: int
    end: int
    text: str = ""


@dataclass
class Block:
    """A stretch of text that is sorted as one, such as a term's statement with its axioms.

    Attributes:
        key: What it is sorted by.
        gap_start: Where the text before it ends. The gap holds white space and comments.
        name: What a comment above it would call it.
    """

    key: Any
    gap_start: int
    start: int
    end: int
    name: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """The text with the splices made. Those at one place keep their order."""
    ending = _LINE_END.search(text)
    newline = ending[0] if ending else "\n"
    pieces, position = [], 0
    for start, end, new in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        pieces += [text[position:start], new.replace("\n", newline).replace(LINE_FEED, "\n")]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def line_end(text: str, position: int) -> int:
    """The end of the line, if only white space or a comment follows; otherwise `position`."""
    rest = _REST_OF_LINE.match(text, position)
    return rest.end() if rest else position


def indent_before(text: str, position: int) -> str | None:
    """The white space from the start of the line to `position`, or None if there is other text."""
    start = position
    while start and text[start - 1] in " \t":
        start -= 1
    return text[start:position] if not start or text[start - 1] in "\r\n" else None


def cut(text: str, start: int, end: int) -> Splice:
    """Take a span out, with its lines if it has them to itself."""
    indent = indent_before(text, start)
    rest = _END_OF_LINE.match(text, end)
    return (
        Splice(start - len(indent), rest.end())
        if indent is not None and rest
        else Splice(start, end)
    )


def usual_lead(text: str, blocks: Iterable[Block], default: str) -> Callable[[str], str]:
    """What the file puts between a block and the line before, as a function of the block's name.

    That is the commonest gap which is only white space, or a comment that names its block.
    """
    leads: Counter[str] = Counter()
    for block in blocks:
        gap = _LINE_END.sub("\n", text[line_end(text, block.gap_start) : block.start])
        gap = gap.replace(block.name, _NAME) if block.name else gap
        comment = gap.strip()
        if "\n" in gap and (not comment or (_NAME in comment and "\n" not in comment)):
            leads[gap] += 1
    lead = max(leads, key=leads.__getitem__, default=default)
    return lambda name: lead.replace(_NAME, name)


def sorted_insertions(
    text: str,
    blocks: Sequence[Block],
    new: Mapping[Any, str],
    lead: Callable[[Any], str],
    otherwise: int,
) -> Iterator[Splice]:
    """Put each new block after the one that precedes it in sorted order, or else before the first.

    Args:
        text: The file.
        blocks: Its blocks, in any order.
        new: The text of each new block, by its key.
        lead: What goes before the new block with this key: line ends, a comment, an indent.
        otherwise: The position after which they go if there is no block.
    """
    ordered = sorted(blocks, key=lambda block: block.key)
    keys = [block.key for block in ordered]
    for key in sorted(new):
        rank = bisect_left(keys, key)
        if rank or not ordered:
            at = line_end(text, ordered[rank - 1].end if rank else otherwise)
            yield Splice(at, at, lead(key) + new[key])
        else:
            at = _top(text, ordered[0])
            blank_lines = blank[0] if (blank := _BLANK_LINES.match(lead(key))) else ""
            yield Splice(at, at, lead(key).removeprefix(blank_lines) + new[key] + blank_lines)


def _top(text: str, block: Block) -> int:
    """Where a block begins, with its indent and the comment that names it."""
    gap_start = line_end(text, block.gap_start)
    named_at = text.rfind(block.name, gap_start, block.start) if block.name else -1
    if named_at >= 0 and "\n" not in text[named_at : block.start].strip():
        return text.rfind("\n", 0, named_at) + 1
    return block.start - len(indent_before(text, block.start) or "")
