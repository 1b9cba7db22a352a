import gzip

import pytest

from ontograft.core.assistant import MAX_ITEMS
from ontograft.errors import OntograftError
from ontograft.review.cards import card
from ontograft.review.uploads import MAX_UPLOAD, Upload

SSSOM = """\
# curie_map:
#   EX: http://purl.obolibrary.org/obo/EX_
#   S: http://purl.obolibrary.org/obo/SHOP_
subject_id\tpredicate_id\tpredicate_modifier\tobject_id\tconfidence
{}\tskos:exactMatch\t\t{}\t0.9
"""
MENTIONS = "row,start,end,mention,term_id,term_label,confidence\n2,5,8,tea,EX:0000232,tea,0.9\n"


def test_marks_made_by_hand_become_decisions(curator, placed):
    sheet = placed.replace("EX:0000004,citrus fruit,,,0.95,", "Fruit,citrus fruit,,,0.95,X")
    sheet = sheet.replace("0.99,", "0.99,no").replace("0.05,", "0.05,no")
    curator.upload("My review\n\n" + sheet.replace(",", ";").replace("0.", "0,"))
    assert [option.id for option in curator.item("pomelo").accepted] == ["EX:0000003"]
    assert curator.session.undo(1, "curator") == []
    states = [curator.status(text).state for text in ("pomelo", "cheddar", "gyoza")]
    assert states == ["accepted", "rejected", "waiting"] and curator.labels("gyoza") == ["dumpling"]


def test_an_output_is_opened_whatever_job_was_chosen(curator, placed):
    assert curator.state.batch(curator.upload(placed, "link")).kind == "placement"


def test_two_sheets_keep_their_unnamed_terms_apart(placing, placed):
    second = placing.upload(placed.replace("dumpling", "pie").replace("gyoza", "quiche"))
    for text in ("dumpling", "pie", "quiche"):
        placing.accept(text)
    terms = {term.label: term for term in placing.changes().new_terms}
    assert terms["quiche"].parents == (terms["pie"].id,) != (terms["dumpling"].id,)
    assert "new:2,quiche,new,new:1,pie,,,0.9,x," in placing.export("sheet", second)


def test_one_id_for_two_terms_is_refused_and_one_term_twice_is_decided_once(curator, placed):
    sheet = placed.replace("new:", "EX:900")
    curator.upload(sheet)
    with pytest.raises(OntograftError, match="EX:9003 is “yuzu” here, but “pomelo” in sheet"):
        curator.upload(sheet.replace("pomelo", "yuzu"))
    curator.accept("pomelo")
    curator.upload(sheet)
    curator.accept("pomelo", "fruit")
    assert [term.parents for term in curator.changes().new_terms] == [("EX:0000003",)]


@pytest.mark.parametrize("ends", [("EX:0000008", "S:0000008"), ("S:0000008", "EX:0000008")])
def test_sssom_is_reviewed_in_either_direction(curator, ends):
    curator.upload(SSSOM.format(*ends), name="pairs.sssom.tsv")
    shown = card(curator.session, curator.item(ends[0]))
    assert shown["state"] == "waiting"
    sides = shown["term"], shown["choices"][0]["term"]
    assert [side["path"][-1]["id"][:2] for side in sides] == [
        end[:2].replace(":", "H") for end in ends
    ]


def test_the_output_of_annotate_is_shown_in_its_texts(curator):
    curator.upload(MENTIONS, texts=Upload("texts.csv", b"text\nNothing.\nIced tea.\n"))
    assert curator.item("tea").subject.context == "Iced tea."
    with pytest.raises(OntograftError, match=r"other\.csv, text 2: no 'tea' at 5"):
        curator.upload(MENTIONS, texts=Upload("other.csv", b"text\nNothing.\nCoffee.\n"))


@pytest.mark.parametrize(
    ("job", "content", "cause"),
    [
        ("place", b" \n", "sheet.csv: the file is empty"),
        ("place", b"colour,size\nred,1\n", "sheet.csv, header: no column 'label'"),
        ("link", b"\x00\x01\x02\xff" * 9, "sheet.csv: a binary file"),
        ("open", b"label\ntea\n", "not the output of"),
        ("open", MENTIONS.replace(",5,", ",five,").encode(), "line 2: start is 'five'"),
        ("open", MENTIONS.replace("0.9", "high").encode(), "line 2: confidence is 'high'"),
        ("open", gzip.compress(b"text\ntea\n")[:-9], "cut or damaged"),
        ("open", gzip.compress(b" " * (MAX_UPLOAD + 1), 1), "limit of 20 MiB"),
        ("link", "\n".join(map(str, range(MAX_ITEMS + 1))).encode(), "20,001 texts"),
    ],
    ids=range(9),
)
def test_a_bad_sheet_gives_its_reason_and_leaves_the_rest(curator, placed, job, content, cause):
    with pytest.raises(OntograftError, match=cause):
        curator.upload(content, job, "/etc/../sheet.csv")
    assert curator.upload(placed) == 1


def test_an_internal_fault_stops_only_its_own_job(curator, placed, monkeypatch):
    monkeypatch.setattr(curator.session.assistants["place"], "suggest", lambda *given: 1 / 0)
    with pytest.raises(OntograftError, match="internal error: ZeroDivisionError"):
        curator.upload("label\nyuzu\n", "place")
    assert curator.upload(placed) == 1


def test_a_sheet_for_another_hierarchy_is_refused(curator):
    sheet = "query_id,query_label,parent_id,hierarchy\nnew:1,cider,EX:0000024,RO:0001000\n"
    with pytest.raises(OntograftError, match="made along 'derives from', not is-a"):
        curator.upload(sheet)


@pytest.mark.parametrize("head", ["", "#curie_map:\n#  EX: http://purl.obolibrary.org/obo/EX_\n"])
def test_literal_mappings_open_as_links(curator, head):
    batch = curator.upload(
        f"{head}subject_label\tpredicate_modifier\tobject_id\tmapping_justification\n"
        "cha\t\tEX:0000232\tsemapv:LexicalMatching\n"
        "pear\tNot\tEX:0000024\tsemapv:ManualMappingCuration\n",
        name="links.sssom.tsv",
    )
    assert curator.state.batch(batch).kind == "link"
    assert (curator.labels("cha"), curator.status("pear").state) == (["tea"], "rejected")
