"""A table that is saved as an edit of its own file."""

import io
from dataclasses import replace
from datetime import datetime

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.drawing.image import Image
from PIL import Image as Picture

from ontograft.tables import NEW_ROW, parse_table, read_table, save_edited
from ontograft.tables.delimited import delimited_lines
from ontograft.tables.editing import edited_bytes

NAMES = ["id", "name"]


def with_column(table, name, cells):
    rows = [[*row, cell] for row, cell in zip(table.rows, cells, strict=True)]
    return replace(table, columns=[*table.columns, name], rows=rows)


def with_row(table, at, row):
    rows, lines = list(table.rows), list(table.lines)
    rows.insert(at, row)
    lines.insert(at, NEW_ROW)
    return replace(table, rows=rows, lines=lines)


@pytest.fixture
def workbook():
    picture = io.BytesIO()
    Picture.new("RGB", (2, 2)).save(picture, "png")
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        notes, sheet = book.add_worksheet("Read me"), book.add_worksheet("Tea's list")
        notes.write_formula("A1", "=SUM('Tea''s list'!D3:D4)&\"A4\"", None, "12A4")
        notes.insert_image("C3", "logo.png", {"image_data": picture})
        red, day = book.add_format({"font_color": "red"}), book.add_format({"num_format": "d mmm"})
        sheet.write("A1", "Our teas:")
        sheet.write_row("A2", [*NAMES, "since", "count", "twice"], book.add_format({"bold": True}))
        for row, (name, count) in enumerate([("-80 tea", 5), ("mate", 7)], 2):
            sheet.write_row(row, 0, [row - 1, name, None, count], red)
            sheet.write_datetime(row, 2, datetime(2024, 5, row), day)
            sheet.write_formula(row, 4, f"=D{row + 1}*2", None, 2 * count)
        sheet.write("A5", "Total")
        sheet.write_formula("D5", "=SUM(D3:D4)", None, 12)
        sheet.autofilter("A2:E4")
        book.define_name("Last", "='Tea''s list'!$B$4")
    return stream.getvalue()


def test_a_workbook_keeps_its_sheets_dates_formulas_and_formats(workbook, tmp_path, caplog):
    old = parse_table(workbook, "teas.xlsx", expected=NAMES)
    new = with_row(with_column(old, "answer", ["=1+1", ""]), 1, ["9", "=cha", "", "", "", "x"])
    caplog.clear()
    save_edited(workbook, old, new, path := tmp_path / "new.xlsx")
    assert not caplog.text
    book = openpyxl.load_workbook(path)
    sheet = book["Tea's list"]
    assert [[cell.value for cell in row] for row in sheet["A2:F6"]] == [
        ["id", "name", "since", "count", "twice", "answer"],
        [1, "-80 tea", datetime(2024, 5, 2), 5, "=D3*2", "=1+1"],
        [9, "=cha", None, None, None, "x"],
        [2, "mate", datetime(2024, 5, 3), 7, "=D5*2", None],
        ["Total", None, None, "=SUM(D3:D5)", None, None],
    ]
    assert sheet["F3"].data_type == sheet["B4"].data_type == "s"
    assert sheet["F2"].font.b and sheet["B4"].font.color == sheet["B3"].font.color
    assert (sheet["C5"].number_format, sheet.auto_filter.ref) == ("d mmm", "A2:E5")
    assert book["Read me"]["A1"].value == "=SUM('Tea''s list'!D3:D5)&\"A4\""
    assert book.defined_names["Last"].value == "'Tea''s list'!$B$5"
    assert [type(image) for image in book["Read me"]._images] == [Image]
    assert read_table(path, expected=NAMES).rows == new.rows  # With the formulas' values.
    assert edited_bytes(workbook, old, new, path) == path.read_bytes()


def test_what_the_library_cannot_keep_is_named(tmp_path, caplog):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("B1", ["tea", "mate"])
        sheet.insert_textbox("D1", "A note")
    old = parse_table(stream.getvalue(), "a.xlsx", expected=NAMES)
    new = replace(with_column(old, "id", "12"), columns=["name", "id"])
    save_edited(stream.getvalue(), old, new, tmp_path / "b.xlsx")
    assert "lacks these parts of a.xlsx: shapes and text boxes" in caplog.text
    sheet = openpyxl.load_workbook(tmp_path / "b.xlsx").active
    assert list(sheet.values) == [(None, "name", "id"), (None, "tea", "1"), (None, "mate", "2")]


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_keeps_its_encoding(codec):
    text = "id;name\r\n1;crème fraîche\r\n"
    old = parse_table(text.encode(codec), "a.csv", expected=NAMES)
    edited = edited_bytes(text.encode(codec), old, with_row(old, 1, ["2", "thé"]), "b.csv")
    assert edited == f"{text}2;thé\r\n".encode(codec)


def test_a_character_that_the_code_page_lacks_is_not_lost(caplog):
    data = "id;name\n1;crème fraîche\n".encode("cp1252")
    old = parse_table(data, "a.csv", expected=NAMES)
    edited = edited_bytes(data, old, with_row(old, 1, ["2", "żurek"]), "b.csv")
    assert edited.decode("utf-8-sig").endswith("fraîche\n2;żurek\n") and "UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("before", "after"),
    [("- tea\n- mate", "- tea\n- mate\n- cha\n"), ("1. a\n2. b\n", "1. a\n2. b\n3. cha\n")],
)
def test_a_list_keeps_its_bullets(before, after):
    old = parse_table(before.encode(), "a.txt", expected=NAMES)
    assert edited_bytes(before.encode(), old, with_row(old, 2, ["cha"]), "b.txt").decode() == after


def test_a_single_column_gains_a_second_without_splitting_its_cells():
    data = b"name\ntea, green\nmate\n"
    old = parse_table(data, "a.csv", expected=NAMES)
    edited = edited_bytes(data, old, with_column(old, "id", "12"), "b.csv")
    assert edited == b'name,id\n"tea, green",1\nmate,2\n'


cells = st.text(" a,;\"\n=-'é", max_size=5).map("x{}y".format) | st.sampled_from(
    ["", "=a", "-80 x"]
)


@given(st.data(), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]))
def test_any_edit_reads_back_and_keeps_the_other_records(data, separator, newline):
    rows = [[str(n), data.draw(cells)] for n in range(data.draw(st.integers(1, 4)))]
    records = list(delimited_lines([NAMES, *rows], separator, newline))
    source = "".join(records).encode()
    old = parse_table(source, "a.csv", expected=NAMES)
    new = with_row(old, data.draw(st.integers(0, len(rows))), ["new", data.draw(cells)])
    edited = edited_bytes(source, old, new, "b.csv")
    assert all(record in edited.decode() for record in records)
    new = with_column(new, "answer", [data.draw(cells) for _ in new.rows])
    found = parse_table(edited_bytes(source, old, new, "b.csv"), "b.csv", expected=NAMES)
    assert (found.columns, found.rows) == (new.columns, new.rows)
