"""Making a query that was written for its endpoint fit to run on a local graph."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from ontograft.ontology.ids import STANDARD_PREFIXES, is_iri
from ontograft.sparql.syntax import LimitError, Query
from ontograft.sparql.syntax.prefixes import guess_prefixes

_WELL_KNOWN = STANDARD_PREFIXES | {
    "dbo": "http://dbpedia.org/ontology/",
    "dbp": "http://dbpedia.org/property/",
    "dbr": "http://dbpedia.org/resource/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dct": "http://purl.org/dc/terms/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
}
_LOOSE_COLUMNS = re.compile(r"(?i)((?<![\w?$])select\s*+(?:distinct)?)((?:[\s,()]|[?$]\w++)++)")


def assumed_prefixes(texts: Iterable[str], own: Mapping[str, str]) -> dict[str, str]:
    """The prefixes that queries leave to their endpoint, for a graph that declares `own`.

    One means what the graph says, or else what it usually does, or else what the log suggests.
    """
    undeclared: set[str] = set()

    def queries() -> Iterator[Query]:
        for text in set(texts):
            with suppress(LimitError):
                query = Query(text)
                undeclared.update(_undeclared(query))
                yield query

    known = guess_prefixes(queries()) | _WELL_KNOWN | dict(own)
    return {name: known[name] for name in sorted(undeclared) if is_iri(known.get(name, ""))}


def standardised(query: Query, prefixes: Mapping[str, str]) -> Query:
    """With the `prefixes` that it needs, and without Virtuoso's commas or brackets in its columns.

    >>> standardised(Query("SELECT DISTINCT(?a),?b { ?a x:p ?b }"), {"x": "urn:x:"}).text
    'PREFIX x: <urn:x:> SELECT DISTINCT ?a  ?b { ?a x:p ?b }'
    """
    if query.form == "SELECT" and query.columns is None:
        plain = Query(_LOOSE_COLUMNS.sub(_without_marks, query.text, count=1))
        query = plain if plain.columns else query
    names = sorted(_undeclared(query).intersection(prefixes))
    opening = "".join(f"PREFIX {name}: <{prefixes[name]}> " for name in names)
    return Query(opening + query.text) if names else query


def _without_marks(found: re.Match[str]) -> str:
    return found[1] + re.sub("[,()]", " ", found[2])


def _undeclared(query: Query) -> set[str]:
    return {text.partition(":")[0] for kind, text in query.tokens if kind == "name"}
