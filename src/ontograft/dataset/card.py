"""The data set card. Its header tells Hugging Face `datasets` the files and their types."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ontograft.dataset.articles import article_key
from ontograft.dataset.records import UNKNOWN, Record
from ontograft.ontology import Ontology

CARD_FILE = "README.md"
SPLIT_FILES = {"train": "dataset_train.jsonl", "test": "dataset_goldtest.jsonl"}
_SIGNATURE = "Built by `ontograft dataset build`"
_FORMAT_VERSION = 1

_TERMS = """\
    list:
    - {name: term, dtype: string}
    - {name: ontology_id, dtype: string}
    - {name: note, dtype: string}"""

# The types are declared because they cannot be inferred from records with no negatives or notes.
_CARD = """\
---
task_categories:
- sentence-similarity
tags:
- ontology
configs:
- config_name: default
  data_files:
{files}
dataset_info:
  features:
  - {{name: sentence_id, dtype: string}}
  - {{name: model_semantique_source, dtype: string}}
  - {{name: source, dtype: string}}
  - {{name: sentence, dtype: string}}
  - name: positive_terms
{terms}
  - name: negative_terms
{terms}
---

# Sentences and their ontology terms

Each record pairs a sentence with the terms that are relevant to it, and with terms that were
rejected for it. The fields are those of OWS2's `P2M2/ows2_dataset_1`.

{signature}, format {version}, with seed {seed}, from {sources}.
Of the {total:,} terms there, {covered:,} have at least one sentence.

## Splits

| Split | File | Real sentences | Articles | Synthetic sentences | Positives | Negatives |
|---|---|---|---|---|---|---|
{splits}

A test split holds only real sentences with a term that was marked as accepted in a review sheet.
It shares no article and no sentence with train. Synthetic sentences come from templates or from
a language model. Nobody has checked them, and what they state may be false.

## Fields

| Field | Meaning |
|---|---|
| `sentence_id` | `ABS_`, the article and a number; or `SYNTH_v0_` and a number |
| `model_semantique_source` | What proposed the terms: {models} |
| `source` | The article's DOI or other id, or `synthetic` |
| `sentence` | The text |
| `positive_terms` | The relevant terms: `term`, `ontology_id` (or ""), and maybe a `note` |
| `negative_terms` | The rejected terms, which serve as hard negatives |

## Use

Unfold each record to a pair for each positive term, and train with Multiple Negatives Ranking Loss.

```python
from datasets import load_dataset

train = load_dataset("path/to/this/folder", split="train")
pairs = [(row["sentence"], term["term"]) for row in train for term in row["positive_terms"]]
```

## Licence

None is granted here. Sentences from abstracts may be under their publishers' copyright, and the
terms are under the licences of their ontologies. Check both before you share this folder.
"""


def card(splits: Mapping[str, Sequence[Record]], ontology: Ontology, seed: int) -> str:
    records = [record for split in splits.values() for record in split]
    models = Counter(record.model_semantique_source for record in records)
    used = {term.ontology_id for record in records for term in record.positive_terms}
    return _CARD.format(
        files="\n".join(f"  - {{split: {name}, path: {SPLIT_FILES[name]}}}" for name in splits),
        terms=_TERMS,
        signature=_SIGNATURE,
        version=_FORMAT_VERSION,
        seed=seed,
        sources=", ".join(_code(path.name) for path in ontology.sources) or "an ontology",
        total=len(ontology.terms),
        covered=len(used & ontology.terms.keys()),
        splits="\n".join(_row(name, split) for name, split in splits.items()),
        models=", ".join(f"{_code(name)} ({count:,})" for name, count in sorted(models.items())),
    )


def is_card(path: Path) -> bool:
    """Whether the file is a card that was written here, and so may be written again."""
    return path.is_file() and _SIGNATURE.encode() in path.read_bytes()


def _row(name: str, records: Sequence[Record]) -> str:
    real = [record for record in records if not record.is_synthetic]
    counts = (
        len(real),
        len({article_key(record.source) for record in real} - {UNKNOWN}),
        len(records) - len(real),
        sum(len(record.positive_terms) for record in records),
        sum(len(record.negative_terms) for record in records),
    )
    return f"| {name} | `{SPLIT_FILES[name]}` | {' | '.join(f'{n:,}' for n in counts)} |"


def _code(text: str) -> str:
    """A user's text as inline code, where it cannot become Markdown or HTML."""
    return "`" + re.sub(r"[`|\s]+", " ", text) + "`"
