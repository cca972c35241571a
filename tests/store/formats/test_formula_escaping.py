"""An exported CSV holds no formula under any delimiter, and imports back unchanged."""

import csv
import json
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from memedesk.store.formats.formula_escaping import escape_formula, unescape_formula
from memedesk.store.formats.manifests import read_manifest
from memedesk.store.formats.writers import write_csv

cells = st.text("'\"=+-@,;\t\r\n \\a\u00a0", max_size=12)


@pytest.fixture(scope="module")
def csv_path(tmp_path_factory):
    return tmp_path_factory.mktemp("formulas") / "out.csv"


def export_text(path, text):
    record = {"image": "a.png", "text": text, "extra": {"note": text, f"key{text}": [text, text]}}
    write_csv([record], dict.fromkeys(record), path)
    return record


@settings(max_examples=1000)
@given(cells)
def test_unescape_inverts_escape(cell):
    assert unescape_formula(escape_formula(cell)) == cell


@given(st.text("'=+-@\t a"))
def test_escaped_cell_starts_with_no_operator(cell):
    assert unescape_formula(escape_formula(cell)) == cell
    assert not escape_formula(cell).lstrip(" ").startswith(tuple("=+-@\t"))


@settings(max_examples=300)
@given(cells)
@example("a;=1+1;b")
def test_no_delimiter_starts_a_formula(csv_path, text):
    export_text(csv_path, text)
    for field in re.split(r"[,;\t\r\n]", csv_path.read_text("utf-8-sig")):
        # Three quotes open one of the file's own cells, whose first character is then a literal quote.
        assert field.startswith('"""') or not re.match(r'["\s]*[=+\-@]', field)


@settings(max_examples=300)
@given(cells.filter(str.strip))
def test_exported_csv_round_trips(csv_path, text):
    record = export_text(csv_path, text := text.replace("\r\n", "\n"))
    (row,) = read_manifest(csv_path)
    assert (row.text, row.extra) == (text.replace("\r\n", "\n"), record["extra"])
    with csv_path.open(encoding="utf-8-sig", newline="") as file:
        assert json.loads(next(csv.DictReader(file))["extra"]) == record["extra"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("a;=1+1;b", "a;=1+1;b"),
        ("'=1;=2", "=1;=2"),
        ("''=1", "'=1"),
        ("a;=1;'=2", "a;=1;'=2"),
        ("yes,'tis so", "yes,'tis so"),
    ],
)
def test_unescape_accepts_cells_with_only_a_leading_escape(cell, expected):
    assert unescape_formula(cell) == expected
