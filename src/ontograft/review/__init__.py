"""Reviewing the jobs' suggestions: from their outputs to items, decisions and exports."""

from ontograft.review.desk import Desk
from ontograft.review.exports import export_decisions
from ontograft.review.teaching import decided_examples, decided_ontology
from ontograft.review.term_search import Hit, TermSearch
from ontograft.review.workbench import Workbench

__all__ = [
    "Desk",
    "Hit",
    "TermSearch",
    "Workbench",
    "decided_examples",
    "decided_ontology",
    "export_decisions",
]
