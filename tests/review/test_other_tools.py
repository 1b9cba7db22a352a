"""What the page exports is applied by OAK, and is valid for sssom-py."""

import pytest

from ontograft import Ontology, example

LEMON, LIME, SAUCE, PESTO, SOUP = (f"EX:0000{n:03}" for n in (8, 9, 258, 265, 282))
FINDINGS = f"""\
term_id,term_label,finding,confidence,current_id,current_label,proposed_id,proposed_label,accept
{PESTO},pesto,wrong parent,0.95,{SAUCE},sauce,{SOUP},soup,
{LIME},lime,duplicate,0.5,,,{LEMON},lemon,
"""
LINKED = "text,term_id,matched_name,confidence,status,accept\n" + "".join(
    f"{text},{id},{name},0.9,{status},\n"
    for text, id, name, status in [
        ("citron", LEMON, "lemon", "match"),
        ("Meyer lemon", LEMON, "lemon", "broader"),
        ("limestone", LIME, "lime", "match"),
    ]
)
MENTIONED = "row,start,end,mention,term_id,confidence,negated,accept\n"
MENTIONED += f"1,0,5,lemon,{LEMON},0.9,no,\n"
MAPPED = f"""\
subject_id,subject_label,object_id,confidence
{LEMON},lemon,SHOP:0000008,0.9
{LIME},lime,SHOP:0000024,0.6
"""


def test_oak_applies_the_changes_of_every_batch(placing, tmp_path, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))  # OAK makes its folders when it is imported.
    from kgcl_schema.grammar.parser import parse
    from oaklib import get_adapter

    placing.upload(FINDINGS)
    placing.upload(LINKED)
    for text in ("dumpling", "gyoza", "pesto", "lime", "citron", "Meyer lemon"):
        placing.accept(text)
    placing.reject("pomelo")
    adapter = get_adapter(f"simpleobo:{example.ONTOLOGY}")
    for change in parse(placing.export("kgcl-python")):
        adapter.apply_patch(change)
    adapter.dump(str(tmp_path / "next.obo"), syntax="obo")

    released = Ontology.load(tmp_path / "next.obo")
    assert released.find("gyoza").parents == (released.find("dumpling").id,)
    assert released.terms[PESTO].parents == (SOUP,)
    assert released.replacement(LIME).id == released.find("citron").id == LEMON
    text = (tmp_path / "next.obo").read_text(encoding="utf-8")
    assert "pomelo" not in text and "Meyer lemon" not in text


@pytest.mark.parametrize(
    ("sheet", "accepted", "rejected"),
    [
        (LINKED, ["citron", "Meyer lemon"], ["limestone"]),
        (MENTIONED, ["lemon"], []),
        (MAPPED, ["lemon"], ["lime"]),
    ],
    ids=["links", "mentions", "mappings"],
)
def test_sssom_py_reads_and_validates_every_row(curator, tmp_path, sheet, accepted, rejected):
    from sssom.parsers import parse_sssom_table
    from sssom.validators import validate

    curator.upload(sheet)
    for text in accepted:
        curator.accept(text)
    for text in rejected:
        curator.reject(text)
    (path := tmp_path / "page.sssom.tsv").write_text(curator.export("sssom"), encoding="utf-8")
    mappings = parse_sssom_table(path)
    validate(mappings, fail_on_error=True)
    assert set(mappings.df["subject_label"]) == {*accepted, *rejected}
