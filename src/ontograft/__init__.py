"""Place terms, link text, align ontologies, audit encoders and reuse SPARQL results."""

import os

import lazy_loader

# Both libraries report usage by default, and read these when they are imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

# The names in __init__.pyi are imported on first use, so that the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
