"""A SPARQL 1.1 Protocol cache in front of an endpoint or a local graph."""

from ontograft.sparql.cache.server import SparqlCache, ask_cache

__all__ = ["SparqlCache", "ask_cache"]
