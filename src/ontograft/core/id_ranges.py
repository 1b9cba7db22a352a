"""The id ranges file of an ODK repository, `NAME-idranges.owl`, which allots ids to its editors.

It is OWL in Manchester syntax, with a datatype for each range. Its annotations go by short names
that the ODK's own tools rely on, so those are read as text.
"""

import re
from collections import defaultdict
from pathlib import Path

from ontograft.errors import InputError, OptionError, option
from ontograft.ontology import Ontology
from ontograft.ontology.messages import short_list
from ontograft.runtime.files import FilePath, decode, read_bytes
from ontograft.text.tokens import fold_label

_DATATYPE = re.compile(r"^[ \t]*+Datatype:", re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*+#.*", re.MULTILINE)
_BOUND = re.compile(r'([<>]=?)\s*+"?(\d{1,20})')
_IAO_NUMBERS = {"iddigits": "0000596", "allocatedto": "0000597", "idprefix": "0000599"}


def read_id_range(path: FilePath, editor: str | None, ontology: Ontology | None = None) -> str:
    """An editor's ids in an ODK id ranges file, as `new_ids` takes them.

    Args:
        path: The file, such as `cl-idranges.owl`.
        editor: The name that the ids are allocated to, in any case. If the file has only one, it
            may be None.
        ontology: Its prefixes shorten the ids. Without it, only OBO's convention does.

    Returns:
        A range such as "EX:0002000-EX:0002999", or several with commas between them.

    Raises:
        InputError: The file is no such file.
        OptionError: It has no such editor. The message lists those that it has.
    """
    header, *frames = _DATATYPE.split(_COMMENT.sub("", decode(read_bytes(path), str(path), None)))
    prefix, digits = _annotation(header, "idprefix"), _annotation(header, "iddigits")
    spans = defaultdict(list)
    for frame in frames:
        if (name := _annotation(frame, "allocatedto")) and (span := _span(frame)):
            spans[name].append(span)
    if not (prefix and digits.isdecimal() and len(digits) < 3 and spans):
        cause = (
            "not an id ranges file in Manchester syntax, with idprefix, iddigits and allocatedto"
        )
        raise InputError(path, cause)
    names = [name for name in spans if editor is None or fold_label(name) == fold_label(editor)]
    if not names or (editor is None and len(names) > 1):
        fault = "has several editors" if editor is None else f"has no range for {editor!r}"
        editors = short_list(spans, limit=100)
        raise OptionError(f"{path} {fault}; give {option('editor')} one of: {editors}")

    def id(number: int) -> str:
        return (ontology or Ontology([])).id(f"{prefix}{number:0{int(digits)}}")

    return ",".join(f"{id(span[0])}-{id(span[-1])}" for name in names for span in spans[name])


def chosen_range(new_ids: str | None, editor: str | None, ontology: Ontology | None) -> str | None:
    """The range that a command's `--new-ids` and `--editor` choose: as typed, or from a file."""
    if new_ids and (editor or new_ids.endswith((".owl", ".omn"))):
        if not Path(new_ids).exists() and not new_ids.endswith((".owl", ".omn")):
            raise OptionError(f"{option('editor')} needs an id ranges file, and not {new_ids!r}")
        return read_id_range(new_ids, editor, ontology)
    if editor:
        raise OptionError(f"{option('editor')} needs an id ranges file, as {option('new_ids')}")
    return new_ids


def _annotation(frame: str, name: str) -> str:
    """The value of an annotation, whose property is written by its short name or as an IAO id."""
    property = rf"(?:\b{name}:|IAO[_:]{_IAO_NUMBERS[name]}>?)"
    match = re.search(rf'{property}[ \t]*+(?:"([^"\n]*+)"|(\d++))', frame)
    return (match[1] or match[2] or "").strip() if match else ""


def _span(frame: str) -> range:
    """The integers that a datatype's facets allow; none if it lacks a bound.

    >>> _span("EquivalentTo: xsd:integer[> 0 , <= 1999]")
    range(1, 2000)
    """
    facets = frame.partition("EquivalentTo:")[2].partition("[")[2].partition("]")[0]
    start = stop = None
    for operator, number in _BOUND.findall(facets):
        if operator.startswith(">"):
            start = int(number) if operator == ">=" else int(number) + 1
        else:
            stop = int(number) + 1 if operator == "<=" else int(number)
    return range(0) if start is None or stop is None else range(start, stop)
