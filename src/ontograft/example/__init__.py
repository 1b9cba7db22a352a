"""A small, model-written ontology of foods, and a sheet of new terms to place in it."""

from pathlib import Path

ONTOLOGY = Path(__file__).with_name("food.obo")
NEW_TERMS = Path(__file__).with_name("new-terms.csv")
