"""Scoring search on labelled queries, by SQuARE's protocol and beside its baselines."""

from ontograft.sparql.evaluation.run import evaluate_sparql

__all__ = ["evaluate_sparql"]
