"""The jobs that treat rows apart, on inputs of any length, here or on a cluster."""

from ontograft.batched.terms import place
from ontograft.batched.texts import annotate, link
from ontograft.batched.vector_files import write_vectors
from ontograft.batched.vectors import embed

__all__ = ["annotate", "embed", "link", "place", "write_vectors"]
