"""Timing of every feature: `python -m benchmarks --help`."""
