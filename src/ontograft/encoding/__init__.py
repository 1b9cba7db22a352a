"""Sentence embeddings from a transformer, without torch: it runs as an OpenVINO graph.

`Encoder` is the entry point. It finds a model's files (`model_files`), reads its `settings`,
tokenises (`tokenizer`), runs the model (`cpu`, or a GPU in `backends`), pools (`source`) and
caches the vectors (`vector_cache`).
"""

from ontograft.encoding.encoder import Encoder, TextEncoder
from ontograft.encoding.settings import DEFAULT_MODEL, Settings, default_model

__all__ = ["DEFAULT_MODEL", "Encoder", "Settings", "TextEncoder", "default_model"]
