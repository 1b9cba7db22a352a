"""Spelling correction by the likelihood of each slip."""

import pytest

from ontograft.text.languages import word_set
from ontograft.text.typos import typo_corrections

WORDS = sorted(
    word_set(
        """arthritis carpel cartel diarrhea ethanol hypoglycemia ileum ilium lung ophthalmoplegia
        prednisolone trial"""
    )
)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("diarhea", ["diarrhea"]),
        ("arthirtis", ["arthritis"]),
        ("lugn", ["lung"]),
        ("opthalmoplegai", ["ophthalmoplegia"]),
        ("caryel", ["cartel"]),  # Y is beside T on the keyboard, and far from P.
        ("ilum", ["ileum", "ilium"]),
        ("arteritis", []),
        ("prednisone", []),
        ("hyperglycemia", []),
        ("methanol", []),
        ("trail", []),
    ],
)
def test_corrections(typed, expected):
    found = typo_corrections(typed, WORDS, WORDS, is_word={"trail"}.__contains__)
    assert [WORDS[at] for at in found] == expected
