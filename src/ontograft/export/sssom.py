"""Mappings as SSSOM TSV: a YAML block of metadata, then a table with CURIEs."""

import json
import re
from collections.abc import Mapping, Sequence

from ontograft.cache import digest
from ontograft.files import FilePath
from ontograft.ontology import Ontology
from ontograft.ontology.ids import prefix_of
from ontograft.tables import Cell, write_output
from ontograft.tables.delimited import delimited_lines

NO_TERM = "sssom:NoTermFound"
_BUILT_IN = {
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "semapv": "https://w3id.org/semapv/vocab/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sssom": "https://w3id.org/sssom/",
}
# In the order that the specification gives them.
_COLUMNS = (
    *("subject_id", "subject_label", "predicate_id", "object_id", "object_label"),
    *("mapping_justification", "subject_type", "confidence", "match_string"),
)


def is_sssom(path: FilePath | None, format: str | None) -> bool:
    """
    >>> is_sssom("links.SSSOM.tsv", None), is_sssom("links.sssom.tsv", "tsv")
    (True, False)
    """
    if format:
        return format.lower() == "sssom"
    return str(path).lower().removesuffix(".gz").endswith((".sssom.tsv", ".sssom"))


def write_sssom(
    mappings: Sequence[Mapping[str, Cell]], sides: Mapping[str, Ontology], path: FilePath | None
) -> None:
    """Write mappings, given by column. `sides` says whose ids each column of ids holds."""
    prefixes = dict(_BUILT_IN)

    def cell(mapping: Mapping[str, Cell], column: str) -> Cell:
        value = mapping.get(column, "")
        if column in sides and value != NO_TERM:
            return _curie(str(value), sides[column], prefixes)
        return value

    rows = [[cell(mapping, column) for column in _COLUMNS] for mapping in mappings]
    metadata = [
        "curie_map:",
        *(f"  {_scalar(prefix)}: {_scalar(base)}" for prefix, base in sorted(prefixes.items())),
        f"mapping_set_id: https://w3id.org/sssom/mappings/{digest(rows)}",
        "license: https://w3id.org/sssom/license/unspecified",
        "mapping_tool: ontograft",
    ]
    lines = [*(f"# {line}\n" for line in metadata), *delimited_lines([_COLUMNS, *rows], "\t")]
    write_output(path, "".join(lines).encode())


def _curie(id: str, ontology: Ontology, prefixes: dict[str, str]) -> str:
    """An id as a CURIE, whose prefix is added. An IRI, or a prefix in use, gets a new one."""
    iri, prefix = ontology.iri(id), prefix_of(id)
    base = ontology.prefixes.get(prefix) or re.sub(r"[^/#:]*$", "", iri)
    name, number = prefix or "ns", 1
    while prefixes.setdefault(name, base) != base:
        name, number = f"{prefix or 'ns'}{number}", number + 1
    return f"{name}:{iri[len(base) :]}"


def _scalar(text: str) -> str:
    """Quoted only where YAML would misread it: the prefix NO is not "false"."""
    special = text.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return json.dumps(text) if special or text.endswith(":") else text
