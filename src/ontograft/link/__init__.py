"""Text to terms: linking phrases and sentences, and finding mentions."""

from ontograft.link.examples import LabelledText, Tag, read_examples
from ontograft.link.linker import Linker
from ontograft.link.results import Candidate, Link

__all__ = ["Candidate", "LabelledText", "Link", "Linker", "Tag", "read_examples"]
