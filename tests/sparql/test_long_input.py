"""Long, repetitive input never hangs. The named cases are long enough to show quadratic time."""

import time
from contextlib import contextmanager, suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ontograft.dataset.generators import parse_sentences
from ontograft.errors import OntograftError
from ontograft.llm.chat import Reply, _without_reasoning
from ontograft.sparql.backends.results import rename_columns
from ontograft.sparql.logs import read_log
from ontograft.sparql.normalise import query_key
from ontograft.sparql.replay import standardised
from ontograft.sparql.search.features import featurise_queries
from ontograft.sparql.syntax import Query


@contextmanager
def promptly():
    start = time.process_time()
    with suppress(OntograftError):
        yield
    assert time.process_time() - start < 10


def repeated(*atoms):
    units = st.lists(st.sampled_from(atoms), min_size=1, max_size=3).map("".join)
    return units.map(lambda unit: unit * (30_000 // len(unit)))


def read_query(text):
    query = Query(text)
    query_key(standardised(query, {}))
    featurise_queries([text], {})


@settings(max_examples=10)
@given(repeated("?a ", "<a:p>", "p:a", "a", ".", ",", "|", "(?a)", "{}", "'", "\\", "\n", "<", " "))
def test_any_query(text):
    with promptly():
        read_query("SELECT * { ?s " + text)


QUERIES = {
    "unclosed strings": '\\"\\\n' * 50_000,
    "a long path with many objects": f"?s ({'(<a:p>|<a:q>)|' * 30}<a:p>)" + " 1," * 60_000,
    "a long subject with many objects": f"<a:{'€' * 800_000}> <a:p> " + "1," * 50_000,
    "prefixes and namespaces with one name": "".join(f"p{n}:a <{n}/a> " for n in range(12_000)),
}


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_with(name):
    with promptly():
        read_query("SELECT * { " + QUERIES[name])


def test_a_long_line_of_a_fuseki_log_with_many_after_it(tmp_path):
    (tmp_path / "log").write_text(f"[1] Query ={' ' * 3_000_000}\n" + "ASK {}\n" * 20_000)
    with promptly():
        assert len(read_log(tmp_path / "log").requests) == 1


def test_an_xml_answer():
    with promptly():
        rename_columns(b"<?pi " + b"<!--" * 100_000 + b"?><sparql/>", "xml", {})


@settings(max_examples=15)
@given(repeated("*", "a", " ", "\n", "[", '"', "```", "1. ", "<think", "</think>", "A b. "))
@example("<" + "a" * 300_000)
def test_a_language_models_reply(text):
    with promptly():
        parse_sentences(Reply(_without_reasoning(text, cut=True), cut=False))
