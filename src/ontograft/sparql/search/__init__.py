"""Finding the queries that share their answers, from their text alone."""

from ontograft.sparql.search.reuse import ReuseIndex
from ontograft.sparql.search.searcher import Match, QuerySearch

__all__ = ["Match", "QuerySearch", "ReuseIndex"]
