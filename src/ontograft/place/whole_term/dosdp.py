"""Dead Simple OWL Design Patterns (Osumi-Sutherland and others, 2017), and their tables.

A pattern has variables, each with a range, and printf templates for the label, the definition and
the logical definition of the terms that follow it. Only a logical definition that is a genus and
"some" restrictions is understood.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, permutations
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ontograft.core.ids import placeholder_number
from ontograft.errors import InputError, OutputError, option
from ontograft.export import Changes
from ontograft.ontology import Expression, Ontology, Restriction, Term
from ontograft.ontology.messages import count_warning
from ontograft.place.whole_term.wording import NameScanner, NameSpan, Words, stems
from ontograft.runtime.cache import is_own_output
from ontograft.runtime.files import FilePath, decode, read_bytes
from ontograft.tables import write_table
from ontograft.text.tokens import humanize

logger = logging.getLogger(__name__)

PatternFiles = FilePath | Iterable[FilePath]
"""A pattern's YAML file or a folder of them, or several of either."""
Bindings = Mapping[str, str]
"""The id that each variable stands for."""

MAX_PATTERN_BYTES = 1 << 20
_VARIABLE = "?"
_ANY_CLASS = "owl:Thing"
_TOKEN = re.compile(r"'[^']*+'|[()]|[^\s()]++")
_MOST_DIFFERENTIAE = 6
_MOST_MATCHES = 50


class Printf(NamedTuple):
    """A text with a %s for each of some variables."""

    text: str
    variables: tuple[str, ...]

    def filled(self, values: Mapping[str, str]) -> str:
        first, *pieces = self.text.split("%s")
        pairs = zip(self.variables, pieces, strict=True)
        return " ".join((first + "".join(values[name] + piece for name, piece in pairs)).split())


@dataclass(frozen=True)
class DesignPattern:
    """One pattern, with ids in place of its quoted names.

    Attributes:
        name: Its file's name without the extension, which its table has too.
        ranges: For each variable, the classes that its values are below; none for any class.
        expression: The logical definition, in which "?" and its name stand for a variable.
    """

    name: str
    ranges: Mapping[str, tuple[str, ...]]
    expression: Expression
    label: Printf | None = None
    definition: Printf | None = None

    def instance(self, bindings: Bindings) -> Expression:
        """The logical definition for some values."""

        def term(id: str) -> str:
            return bindings[id[1:]] if id.startswith(_VARIABLE) else id

        links = {Restriction(r.property, term(r.filler)) for r in self.expression.restrictions}
        return Expression("and", (term(self.expression.classes[0]),), tuple(sorted(links)))

    def bindings_of(self, expression: Expression, is_a: Callable[[str, str], bool]) -> Bindings:
        """The values for which the pattern gives a logical definition; none if it never does."""
        own = [*self.expression.classes, *(link.filler for link in self.expression.restrictions)]
        if len(own) != 1 + len(expression.restrictions) or len(expression.classes) != 1:
            return {}
        for links in permutations(expression.restrictions):
            ids = [*expression.classes, *(link.filler for link in links)]
            values = {a[1:]: b for a, b in zip(own, ids, strict=True) if a.startswith(_VARIABLE)}
            if self.instance(values) == expression and self._in_range(values, is_a):
                return values
        return {}

    def bindings_in_label(
        self, term: Term, scanner: NameScanner, is_a: Callable[[str, str], bool]
    ) -> list[Bindings]:
        """Each way in which a term's label fills the pattern's label with terms in range."""
        if not self.label or set(self.label.variables) != set(self.ranges):
            return []
        text = stems(humanize(term.label))
        spans = [span for span in scanner.scan(text) if span.id != term.id]
        pieces = [stems(piece) for piece in self.label.text.split("%s")]
        fillings = list(islice(_fillings(text, 0, pieces, spans), _MOST_MATCHES))
        by_label = [slots for slots in fillings if all(span.is_label for span in slots)]
        found = (
            {name: span.id for name, span in zip(self.label.variables, slots, strict=True)}
            for slots in by_label or fillings
        )
        return [values for values in found if self._in_range(values, is_a)]

    def _in_range(self, bindings: Bindings, is_a: Callable[[str, str], bool]) -> bool:
        return all(
            not self.ranges[name] or any(is_a(id, top) for top in self.ranges[name])
            for name, id in bindings.items()
        )


def _fillings(
    text: Words, at: int, pieces: Sequence[Words], spans: Sequence[NameSpan]
) -> Iterator[tuple[NameSpan, ...]]:
    """The ways to read the rest of a text as some pieces with a name between each two."""
    end = at + len(pieces[0])
    if text[at:end] != pieces[0]:
        return
    if len(pieces) == 1:
        yield from [()] if end == len(text) else []
        return
    for span in spans:
        if span.start == end:
            yield from ((span, *rest) for rest in _fillings(text, span.end, pieces[1:], spans))


def read_patterns(paths: PatternFiles) -> list[DesignPattern]:
    """Read DOSDP patterns. A warning names those whose logical definition is not understood.

    Args:
        paths: YAML files, or folders of them such as an ODK's `src/patterns/dosdp-patterns`.

    Raises:
        InputError: A file is missing, is no YAML or is no pattern, or a folder has none.
    """
    files = []
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        found = sorted([*path.glob("*.yaml"), *path.glob("*.yml")]) if path.is_dir() else [path]
        if not found:
            raise InputError(path, "there is no .yaml file of a pattern in this folder")
        files += found
    patterns = {file: _read_pattern(file) for file in files}
    skipped = (file.name for file, pattern in patterns.items() if not pattern)
    state = (
        "left out, with no equivalentTo that is a genus and 'some' restrictions on its variables"
    )
    for warning in count_warning("pattern", state, skipped):
        logger.warning("%s", warning)
    return [pattern for pattern in patterns.values() if pattern]


def _read_pattern(path: Path) -> DesignPattern | None:
    if len(data := read_bytes(path)) > MAX_PATTERN_BYTES:
        raise InputError(path, f"a pattern may have at most {MAX_PATTERN_BYTES:,} bytes")
    try:
        # Every scalar stays a text, and nothing but lists and mappings is built.
        fields = yaml.load(decode(data, str(path), None), yaml.BaseLoader)
        return _pattern(path.stem, fields)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(path, f"not YAML: {' '.join(str(error).split())[:200]}") from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(path, f"not a DOSDP pattern: {cause}") from None


def _pattern(name: str, fields: Any) -> DesignPattern | None:
    if not isinstance(fields, dict):
        raise ValueError("it is no mapping of fields")
    ids = {
        label: id.strip()
        for section in ("classes", "relations", "objectProperties")
        for label, id in (fields.get(section) or {}).items()
    }
    variables = fields.get("vars") or {}
    axioms = [
        each for each in fields.get("logical_axioms") or () if each["axiom_type"] == "equivalentTo"
    ]
    logical = _printf(fields.get("equivalentTo") or next(iter(axioms), None), variables)
    expression = logical and _expression(logical, ids)
    if not (logical and expression and variables and set(logical.variables) == set(variables)):
        return None
    ranges = {variable: _range(text, ids) for variable, text in variables.items()}
    label, definition = (_printf(fields.get(key), variables) for key in ("name", "def"))
    return DesignPattern(name, ranges, expression, label, definition)


def _printf(field: Any, variables: Mapping[str, str]) -> Printf | None:
    """A field's template, unless it has a form or a kind of variable that is not understood."""
    if not field or "text" not in field:
        return None
    template = Printf(
        field["text"].strip(), tuple(name.strip() for name in field.get("vars") or ())
    )
    if template.text.count("%s") != len(template.variables):
        raise ValueError(f"{template.text!r} needs one variable for each %s")
    return template if variables.keys() >= set(template.variables) else None


def _range(text: str, ids: Mapping[str, str]) -> tuple[str, ...]:
    """The alternatives of a range. Any other expression is not checked."""
    names = [text.strip()] if text.strip() in ids else _TOKEN.findall(text)
    classes = [
        ids.get(name.strip("'"), _ANY_CLASS) for name in names if name not in ("or", "(", ")")
    ]
    return () if _ANY_CLASS in classes else tuple(classes)


def _expression(template: Printf, ids: Mapping[str, str]) -> Expression | None:
    """A template in Manchester syntax, if it is `A and (r some B) and ...`."""
    text = template.filled({name: f"'{_VARIABLE}{name}'" for name in template.variables})
    parts: list[list[str]] = [[]]
    tokens = _TOKEN.findall(text)
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token == "(" and before == "some":  # A nested expression.
            return None
        if token in ("and", "that"):
            parts.append([])
        elif token not in ("(", ")"):
            name = token.strip("'")
            parts[-1].append(
                name if name.startswith(_VARIABLE) or token == "some" else ids.get(name, "")
            )
    genera = [part[0] for part in parts if len(part) == 1]
    links = [
        Restriction(part[0], part[2]) for part in parts if len(part) == 3 and part[1] == "some"
    ]
    is_plain = len(genera) == 1 and 1 <= len(links) == len(parts) - 1 <= _MOST_DIFFERENTIAE
    if not is_plain or not all(map(all, parts)) or any(_VARIABLE in r.property for r in links):
        return None
    return Expression("and", tuple(genera), tuple(links))


def is_below(id: str, top: str, ontology: Ontology) -> bool:
    """Whether a term is another or lies below it. It is taken to, if either is not loaded."""
    return id == top or not {id, top} <= ontology.terms.keys() or top in ontology.ancestors(id)


def write_pattern_tables(
    changes: Changes,
    ontology: Ontology,
    patterns: PatternFiles,
    folder: FilePath,
    *,
    force: bool = False,
) -> list[Path]:
    """Write a row for each new term whose logical definition follows a DOSDP pattern.

    Args:
        changes: With real ids. A term goes to the first of the most specific patterns that fit.
        ontology: The ontology that they apply to.
        patterns: The patterns' files or folders.
        folder: Gets NAME.tsv for each pattern that is used. It is made if it is missing.
        force: Replace a table that someone has edited.

    Returns:
        The files that were written.

    Raises:
        InputError: A pattern cannot be read.
        OutputError: A term has no id yet, or a table of the user's own would be replaced.
    """
    is_a = partial(is_below, ontology=changes.applied_to(ontology))
    ranked = sorted(read_patterns(patterns), key=lambda pattern: len(pattern.ranges))
    rows = defaultdict(list)
    for term in changes.new_terms:
        fits = ((p, p.bindings_of(each, is_a)) for each in term.defined_as for p in ranked)
        for pattern, bindings in islice((fit for fit in fits if fit[1]), 1):
            ids = {"defined_class": term.id} | {name: bindings[name] for name in pattern.ranges}
            if any(map(placeholder_number, ids.values())):
                raise OutputError(f"a pattern's table needs real ids; give {option('new_ids')}")
            row: dict[str, str] = {}
            for name, id in ids.items():
                column = "_".join(name.split())
                row |= {column: id, f"{column}_label": changes.label(id, ontology)}
            rows[Path(folder, f"{pattern.name}.tsv")].append(row)
    if not rows:
        logger.warning("no accepted logical definition follows a pattern, so no table is written")
        return []
    for path in rows:
        if path.exists() and not (force or is_own_output(path)):
            advice = f"choose another folder, or replace it with {option('force')}"
            raise OutputError(f"{path} holds rows of your own; {advice}")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {folder}: {error.strerror}") from error
    for path, records in rows.items():
        write_table(list(records[0]), [list(record.values()) for record in records], path)
    return list(rows)
