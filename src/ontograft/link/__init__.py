"""Text to terms: linking phrases and sentences, and finding mentions."""

from ontograft.link.annotator import Annotator
from ontograft.link.evaluation import Evaluation, evaluate_annotate, evaluate_link
from ontograft.link.examples import LabelledText, Tag, read_examples
from ontograft.link.linker import Linker
from ontograft.link.page import write_highlights
from ontograft.link.results import Candidate, Link, Mention
from ontograft.link.sheets import write_mappings

__all__ = [
    "Annotator",
    "Candidate",
    "Evaluation",
    "LabelledText",
    "Link",
    "Linker",
    "Mention",
    "Tag",
    "evaluate_annotate",
    "evaluate_link",
    "read_examples",
    "write_highlights",
    "write_mappings",
]
