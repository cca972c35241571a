import csv
import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from memedesk.store.formats.formula_escaping import escape_formula
from memedesk.store.formats.manifests import read_manifest
from openpyxl import Workbook

texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r"), min_size=1).filter(
    str.strip
)


@given(
    st.lists(texts, min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_delimited_file_preserves_any_text(read_manifest_bytes, lines, delimiter, encoding):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows(
        [("image", "text"), *(("a.png", escape_formula(line)) for line in lines)]
    )
    assert [row.text for row in read_manifest_bytes("a.csv", table.getvalue().encode(encoding))] == lines


def test_csv_with_title_row_and_cp1252_encoding_is_read(read_manifest_bytes):
    content = "Flagged in May;;;\r\n\r\n ID ;File Name;OCR;Label\r\n"
    content += "007;pics\\é.png;NA; Not_Harmful \r\n;;;\r\n8;b.png;it’s a café;1\r\n"
    first, second = read_manifest_bytes("a.csv", content.encode("cp1252"))
    assert (first.id, first.image, first.text, first.labels.harm) == (
        "007",
        "pics\\é.png",
        "NA",
        "not harmful",
    )
    assert "read as cp1252" in second.warning
    assert (second.text, second.labels.harm, second.location) == ("it’s a café", "harmful", "a.csv line 6")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("image,label\na.png,maybe", "unknown label 'maybe'"),
        ("image,label,intensity\na.png,0,very harmful", "contradict"),
        ("image,text\na.png,one, two", "more cells"),
        ('image,text\na.png,"open', "quote"),
        ("image,text,Text\na.png,a,b", "twice"),
        ("a,b\n1,2", "no header"),
        ("image,text\na.png," + "x" * 10_001, "limit"),
    ],
    ids=range(7),
)
def test_invalid_table_is_rejected_with_its_cause(read_manifest_bytes, content, cause):
    (row,) = read_manifest_bytes("a.csv", content.encode())
    assert cause in row.cause


def test_tsv_stray_quotes_are_literal(read_manifest_bytes):
    rows = read_manifest_bytes("a.tsv", b'image\ttext\na.png\t"Trust me" he said\nb.png\t"open\nc.png\tfine')
    assert [row.text for row in rows] == ['"Trust me" he said', '"open', "fine"]


def test_csv_rows_after_an_unclosed_quote_are_read(read_manifest_bytes):
    rejected, valid = read_manifest_bytes("a.csv", b'image,text\na.png,"open\nb.png,fine')
    assert (rejected.location, valid.location, valid.text) == ("a.csv line 2", "a.csv line 3", "fine")


def test_workbook_with_title_rows_and_number_formats_is_read(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Notes on this file"])
    sheet = workbook.create_sheet("May")
    for cells in (
        ["Flagged"],
        [],
        ["ID", "Image", "Text", "Label", "Seen"],
        [7, "a.png", "NA", 1, date(2020, 5, 1)],
        [],
    ):
        sheet.append(cells)
    sheet.append(["x", "b.png", None, "perhaps"])
    sheet["A4"].number_format = "000"
    workbook.save(tmp_path / "a.xlsx")
    row, rejected = read_manifest(tmp_path / "a.xlsx")
    assert (row.id, row.text, row.labels.harm, row.extra["Seen"][:10]) == (
        "007",
        "NA",
        "harmful",
        "2020-05-01",
    )
    assert (rejected.location, "unknown label" in rejected.cause) == ("a.xlsx May row 6", True)
