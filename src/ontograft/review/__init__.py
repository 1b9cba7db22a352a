"""Reviewing the jobs' suggestions: from their outputs to items, decisions and exports."""

from ontograft.review.term_search import Hit, TermSearch
from ontograft.review.workbench import Workbench

__all__ = ["Hit", "TermSearch", "Workbench"]
