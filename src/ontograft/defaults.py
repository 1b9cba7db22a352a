"""Defaults that the commands show in their help, and so must not need a heavy import."""

MIN_CONFIDENCE = 0.8
TRAINING_MINUTES = 10
# Edge F1 is highest when this is about half of it.
MIN_EDGE_CONFIDENCE = 0.15
