import numpy as np
import pytest
from typer.testing import CliRunner

from ontograft import Encoder, OntograftError
from ontograft.cli.app import app


@pytest.fixture
def embed(tiny_model, tmp_path):
    def run(content, *options, name="texts.csv", output="vectors.npy"):
        (tmp_path / name).write_bytes(content)
        arguments = ["embed", tmp_path / name, "-o", tmp_path / output, "--model", tiny_model]
        result = CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)
        return np.load(tmp_path / output), result.stderr

    return run


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("texts.txt", b"rye, dark\n\nspelt\nrye, dark\n", []),
        ("texts.csv", b"id;Text\r\n1; rye, dark\r\n2;spelt\r\n3;rye, dark\r\n", []),
        (
            "texts.jsonl",
            b'{"a": "rye, dark"}\n{"a": "spelt"}\n{"a": "rye, dark"}',
            ["--column", "a"],
        ),
    ],
)
def test_a_row_for_each_text(embed, tiny_model, name, content, options):
    vectors, _ = embed(content, *options, name=name)
    assert np.array_equal(vectors, Encoder(tiny_model).encode(["rye, dark", "spelt", "rye, dark"]))


def test_the_model_options_apply(embed, tiny_model):
    options = ["--pooling", "last", "--prompt", "a {text}!", "--max-tokens", "9"]
    vectors, _ = embed(b"sourdough\n", *options, "--precision", "fp32")
    expected = Encoder(tiny_model, pooling="last", precision="fp32").encode(["a sourd!"])
    assert np.array_equal(vectors, expected)


def test_a_record_without_text_keeps_its_row(embed):
    vectors, messages = embed(b"id,text\n1,\n2,spelt\n")
    assert len(vectors) == 2
    assert "1 row(s) have no text" in messages


@pytest.mark.parametrize(
    ("content", "names", "message"),
    [
        (b"", {}, "texts.csv: the file is empty"),
        (b"text\n", {}, "texts.csv.* no "),
        (b"id,label\n1,rye\n", {}, "no column 'text'"),
        (b"rye\n", {"output": "texts.csv"}, "is an input"),
        (b"rye\n", {"output": "vectors.tsv"}, r"written as \.npy"),
    ],
)
def test_bad_input(embed, content, names, message):
    with pytest.raises(OntograftError, match=message):
        embed(content, **names)
