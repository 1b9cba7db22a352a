"""A small ontology of foods, and inputs for every job. All are model-written."""

from pathlib import Path

ONTOLOGY = Path(__file__).with_name("food.obo")
NEW_TERMS = Path(__file__).with_name("new-terms.csv")
