"""Labelling the queries of a log by the overlap of their answers."""

from ontograft.sparql.label.labels import Labels, label_log

__all__ = ["Labels", "label_log"]
