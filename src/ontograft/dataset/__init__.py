"""Building a data set of sentences and their terms, in the format of OWS2.

The steps are `fetch`, `propose`, marking the sheet, `synthesize` and `build`.
"""

from ontograft.dataset.building import Dataset, build
from ontograft.dataset.fetching import fetch
from ontograft.dataset.proposing import propose
from ontograft.dataset.records import Record, RecordTerm
from ontograft.dataset.sheet import Proposal, Sentence
from ontograft.dataset.synthesis import count_requests, synthesize

__all__ = [
    "Dataset",
    "Proposal",
    "Record",
    "RecordTerm",
    "Sentence",
    "build",
    "count_requests",
    "fetch",
    "propose",
    "synthesize",
]
