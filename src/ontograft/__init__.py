"""Place terms, link text, align ontologies, audit encoders and reuse SPARQL results."""

import os
from importlib import import_module
from typing import Any

# Both libraries report usage by default, and read these when they are imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

# Imported on first use, so that the command starts without the heavy libraries.
_HOMES = {
    "Annotator": "link",
    "Encoder": "encoding",
    "InputError": "errors",
    "Linker": "link",
    "OntograftError": "errors",
    "Ontology": "ontology",
    "Placer": "place.placer",
    "SparqlCache": "sparql",
    "QuerySearch": "sparql.search",
    "Term": "ontology",
    "align": "alignment",
    "audit_encoders": "audit.run",
    "check": "place.check",
    "discover": "place.discover",
    "evaluate_align": "alignment",
    "evaluate_annotate": "link",
    "evaluate_discover": "place.discover",
    "evaluate_link": "link",
    "evaluate_place": "place.evaluate",
    "evaluate_sparql": "sparql.search.evaluation",
    "evaluate_triplets": "audit.run",
    "export_decisions": "review",
    "export_sheet": "place.accept",
    "label_log": "sparql",
    "make_triplets": "audit.triplets",
    "read_new_terms": "place.sheet",
    "run_experiment": "experiments",
    "train_link": "link.training",
    "train_place": "place.training",
    "train_sparql": "sparql.search.training",
    "train_triplets": "audit.tuning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
