"""Top-k search and the lexical index."""
