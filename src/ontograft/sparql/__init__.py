"""SPARQL queries: labelling a log, finding queries with the same answers, and a cache."""
