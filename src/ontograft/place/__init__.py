"""Where new terms belong in an ontology."""
