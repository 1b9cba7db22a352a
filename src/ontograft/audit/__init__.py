"""Whether an encoder understands an ontology's logic: triplets, and the audit on them."""
