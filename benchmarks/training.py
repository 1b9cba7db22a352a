"""Pairs per second: ontograft's trainer against SentenceTransformerTrainer.

    pip install 'datasets<5'
    python benchmarks/training.py ONTOLOGY

After a warm-up, each makes one pass over the same (label, definition) and (label, synonym)
pairs, with the same model, batch size and in-batch negatives, and trains every layer.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import torch
from datasets import Dataset
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss
from transformers import PrinterCallback

from ontograft import Ontology
from ontograft.encoding import DEFAULT_MODEL, Encoder
from ontograft.training import Budget, Example, InfoNCE, Job, Stage, TrainingSettings, train
from ontograft.training.devices import Devices

WARM_UP_PAIRS = 2


def ours(options, pairs, folder, dropout=False, **settings):
    starts = []

    def examples(epoch):
        starts.append(time.perf_counter())
        some = pairs if epoch.number == 1 else pairs[:WARM_UP_PAIRS]
        return [Example(label, [text]) for label, text in some]

    job = Job(
        "benchmark", [Stage(examples, [InfoNCE()], batch_size=options.batch, dropout=dropout)]
    )
    settings, budget = TrainingSettings(**settings), Budget(epochs=3)
    train(job, Path(folder, "model"), model=options.model, settings=settings, budget=budget)
    return starts[2] - starts[1]


def theirs(options, pairs, folder, **arguments):
    model = SentenceTransformer(str(Encoder(options.model).folder), local_files_only=True)
    arguments = SentenceTransformerTrainingArguments(
        folder,
        per_device_train_batch_size=options.batch,
        num_train_epochs=1,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=model.device.type == "cpu",
        **arguments,
    )
    for some in (pairs[:WARM_UP_PAIRS], pairs):
        data = Dataset.from_list([{"anchor": label, "positive": text} for label, text in some])
        loss = MultipleNegativesRankingLoss(model)
        trainer = SentenceTransformerTrainer(model, arguments, data, loss=loss)
        trainer.remove_callback(PrinterCallback)
        seconds = trainer.train().metrics["train_runtime"]
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ontology")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--pairs", type=int, default=192)
    parser.add_argument("--batch", type=int, default=64)
    options = parser.parse_args()
    pairs = [
        (term.label, text)
        for term in Ontology.load(options.ontology).terms.values()
        for text in (term.definition, *(synonym.text for synonym in term.synonyms))
        if text
    ]
    pairs = random.Random(0).sample(pairs, options.pairs)
    runs = {
        "ontograft": (ours, {}),
        "ontograft, with dropout and embeddings": (
            ours,
            {"dropout": True, "train_embeddings": True},
        ),
        "SentenceTransformerTrainer": (theirs, {}),
        "the same, bf16 and fused AdamW": (theirs, {"bf16": True, "optim": "adamw_torch_fused"}),
    }
    first = None
    for name, (run, arguments) in runs.items():
        emulated = "bf16" in arguments and Devices().precision != torch.bfloat16
        some = pairs[:WARM_UP_PAIRS] if emulated else pairs  # A whole batch would take minutes.
        with tempfile.TemporaryDirectory() as folder:
            speed = len(some) / run(options, some, folder, **arguments)
        first = first or speed
        note = f"bf16 is emulated here, so only {len(some)} pairs ran: no fair comparison"
        verdict = note if emulated else f"{first / speed:.1f}x the first row's time"
        print(f"{name:40} {speed:6.1f} pairs/s  {verdict}")


if __name__ == "__main__":
    main()
