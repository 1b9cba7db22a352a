"""Grids of jobs, data, models, settings and seeds, from one TOML file."""

from ontograft.experiments.grid import Cell, read_grid
from ontograft.experiments.results import Results, Row
from ontograft.experiments.run import run_experiment

__all__ = ["Cell", "Results", "Row", "read_grid", "run_experiment"]
