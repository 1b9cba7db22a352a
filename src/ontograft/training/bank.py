"""Cheap steps: a bank of vectors picks the texts that a loss counts, and only those are trained on.

The texts of the coming batches are encoded once each, without gradients or dropout. The choice is
as old as the bank, but each step computes its loss from new vectors.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import torch

from ontograft.training.examples import Example
from ontograft.training.losses import Loss
from ontograft.training.model import TrainableEncoder
from ontograft.training.step import BatchLayout, tokenize_inputs


@torch.no_grad()
def shortlist_batches(
    batches: Sequence[Sequence[Example]], losses: Sequence[Loss], model: TrainableEncoder
) -> list[list[Example]]:
    """The batches, with only the positives and negatives that one of the losses needs."""
    layouts = [BatchLayout(examples) for examples in batches]
    distinct, rows = tokenize_inputs([*chain.from_iterable(each.inputs for each in layouts)], model)
    model.set_dropout(False)
    bank = model.embed(distinct)
    remaining_rows = iter(rows)
    shortlisted = []
    for examples, layout in zip(batches, layouts, strict=True):
        batch = layout.with_vectors(bank[list(islice(remaining_rows, len(layout.inputs)))])
        needed = torch.stack([loss.needed_pairs(batch) for loss in losses]).any(dim=0)
        shortlisted.append(
            [
                _restricted(example, layout.candidate_texts(row.tolist()))
                for example, row in zip(examples, needed, strict=True)
            ]
        )
    return shortlisted


def _restricted(example: Example, texts: set[str]) -> Example:
    return replace(
        example,
        positives=[text for text in example.positives if text in texts],
        negatives=[text for text in example.negatives if text in texts],
    )
