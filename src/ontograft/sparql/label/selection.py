"""Which of a log's requests are worth running."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ontograft.sparql.logs import Request
from ontograft.sparql.syntax import LimitError, Query, query_key

_AGGREGATES = {"COUNT", "SUM", "MIN", "MAX", "AVG", "SAMPLE", "GROUP_CONCAT"}


@dataclass
class Logged:
    """A query in one of its spellings. `left_out` says why it is not run, if it is not.

    `sent` is the text to run.
    """

    text: str
    sent: str
    requests: int
    left_out: str


def distinct_queries(requests: Iterable[Request], adapt: Callable[[Query], Query]) -> list[Logged]:
    """Each query once, in its shortest spelling. The order of the log changes nothing."""
    counts = Counter((request.query.strip(), request.is_update) for request in requests)
    found: dict[tuple[str, str], Logged] = {}
    for text, is_update in sorted(counts, key=lambda sent: (len(sent[0]), sent)):
        try:
            query = adapt(Query(text))
            sent, key = query.text, query_key(query).text
            left_out = "update" if is_update else _objection(query)
        except LimitError:
            sent, key, left_out = text, text, "too long or deep"
        logged = found.setdefault((key, left_out), Logged(text, sent, 0, left_out))
        logged.requests += counts[text, is_update]
    return list(found.values())


def _objection(query: Query) -> str:
    if query.form and query.may_update:
        return "update"
    if query.form != "SELECT":
        return "not SELECT"
    if query.has_volatile_call:
        return "volatile"
    return "ungrouped aggregate" if _is_one_figure(query) else ""


def _is_one_figure(query: Query) -> bool:
    """Unrelated queries count to the same number, so such an answer says nothing of the query.

    >>> _is_one_figure(Query("SELECT (COUNT(*) AS ?n) { { SELECT ?s { ?s ?p ?o } GROUP BY ?s } }"))
    True
    """
    depth, outermost = 0, set()
    for _, text in query.written:
        depth += (text == "{") - (text == "}")
        if not depth:
            outermost.add(text)
    return "GROUP" not in outermost and not outermost.isdisjoint(_AGGREGATES)
