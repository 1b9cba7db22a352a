"""Long repetitive text, on which a pattern that backtracks would not end."""

import subprocess
import sys

SCRIPT = """
from ontograft import OntograftError, Term
from ontograft.alignment import nodes, reading
from ontograft.text.abbreviations import code_similarity
from ontograft.text import names
from ontograft.export import conventions, sssom
from ontograft.export.merging.turtle import TurtleText
from ontograft.core.ids import IdRange
from ontograft.discovery.job import _with_ids

for unit in ["a", "0", "1", " ", "/", "-", "(", "- ", "a.", "1-", "subject_"]:
    text = unit * 400_000
    conventions.could_run("-" + text)
    sssom.Metadata([], {}).curie("x", f"http://a.org/{text}a/")
    reading._last_word_is(text + "x", "1")
    sssom._HEADER.search(text)
    nodes.is_nameless(Term(text + "x", text + "x"))
    names._QUALIFIER.search(text + "x")
    code_similarity("AAAAB", text)
    TurtleText(f'<a> <b> "{text}" . # {text}', "a.ttl")
    try:
        IdRange.parse(text)
    except OntograftError:
        pass
_with_ids([Term("", "a")] * 50_000, None)
"""


def test_every_pattern_ends():
    """The work takes seconds if it is linear, and hours if not. A process can be stopped."""
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, timeout=200)
