"""Compare encoding speed with fastembed and sentence-transformers, each with its defaults.

    pip install '.[benchmark]'
    python benchmarks/encoding.py ONTOLOGY

All run all-MiniLM-L6-v2 on the same sample of labels and of definitions. Loading is not timed,
and ontograft's vector cache is off. Cosines are to sentence-transformers' fp32 vectors.
"""

import argparse
import os
import random
import time
from collections.abc import Callable

import numpy as np

from ontograft import Encoder, Ontology
from ontograft.encoding import DEFAULT_MODEL
from ontograft.encoding.hub import find_model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
Encode = Callable[[list[str]], np.ndarray]


def contenders() -> dict[str, Encode]:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from sentence_transformers import SentenceTransformer

    fast, exact = Encoder(), Encoder(precision="fp32")
    reference = SentenceTransformer(str(fast.folder), device="cpu")
    TextEmbedding.add_custom_model(
        ONNX_MODEL, PoolingType.MEAN, True, ModelSource(hf=ONNX_MODEL), fast.dimension
    )
    peer = TextEmbedding(ONNX_MODEL, specific_model_path=str(find_model(ONNX_MODEL)))
    # That copy of the model does not state the limit that the others cut texts at.
    peer.model.tokenizer.enable_truncation(fast.settings.max_tokens)
    return {
        "sentence-transformers": reference.encode,
        "fastembed": lambda texts: np.array(list(peer.embed(texts))),
        "ontograft, fp32": lambda texts: exact.encode(texts, cache=False),
        f"ontograft, auto ({fast.precision})": lambda texts: fast.encode(texts, cache=False),
    }


def compare(title: str, texts: list[str], encoders: dict[str, Encode]) -> None:
    seconds, vectors = {}, {}
    for name, encode in encoders.items():
        encode(texts[:32])
        start = time.perf_counter()
        vectors[name] = encode(texts)
        seconds[name] = time.perf_counter() - start
    print(f"\n{f'{len(texts)} {title}':26} texts/s  x s-t  x fastembed  worst cosine  alone")
    for name, encode in encoders.items():
        alone = np.concatenate([encode([text]) for text in texts[:20]])
        print(
            f"{name:26} {len(texts) / seconds[name]:7.0f}"
            f" {seconds['sentence-transformers'] / seconds[name]:6.2f}"
            f" {seconds['fastembed'] / seconds[name]:12.2f}"
            f" {(vectors[name] * vectors['sentence-transformers']).sum(axis=1).min():13.4f}"
            f" {(vectors[name][:20] * alone).sum(axis=1).min():6.4f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("ontology")
    parser.add_argument("--labels", type=int, default=1000, help="how many to sample")
    parser.add_argument("--definitions", type=int, default=256, help="how many to sample")
    options = parser.parse_args()
    terms = Ontology.load(options.ontology).terms.values()
    encoders = contenders()
    print(f"{DEFAULT_MODEL} on {os.cpu_count()} cores")
    for title, size, texts in [
        ("labels", options.labels, {term.label for term in terms}),
        ("definitions", options.definitions, {term.definition for term in terms}),
    ]:
        if population := sorted(texts - {""}):
            sample = random.Random(0).sample(population, min(size, len(population)))
            compare(title, sample, encoders)


if __name__ == "__main__":
    main()
