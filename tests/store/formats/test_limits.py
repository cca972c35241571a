"""Input at or above a limit. Time and memory are measured by benchmarks/limits.py."""

import json
from datetime import date
from decimal import Decimal
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
import pytest
from helpers import (
    write_image,
    write_jsonl,
)
from memedesk.store.formats import limits, sources
from memedesk.store.formats.manifests import read_manifest
from memedesk.store.formats.rows import ManifestRow, RejectedRow
from openpyxl import Workbook
from pyarrow.parquet import write_table

MB = 2**20
DELTA_OPTIONS = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


def summarize_rows(path):
    return [row.image if isinstance(row, ManifestRow) else row.cause for row in read_manifest(path)]


def summarize_text(path, content):
    path.write_text(content, "utf-8", newline="")
    return summarize_rows(path)


def build_repeated_strings(size, count):
    return pa.DictionaryArray.from_arrays([0] * count, ["x" * size])


def test_invalid_json_array_yields_no_row(tmp_path):
    path = tmp_path / "a.json"
    assert summarize_text(path, '[{"image": "a.png"},\n{"image"}]') == [
        "not valid JSON: Expecting ':' delimiter (item 2, line 2)"
    ]


def test_overlong_json_array_item_yields_no_row(tmp_path):
    assert summarize_text(tmp_path / "a.json", json.dumps([{"image": "a.png"}, {"text": "x" * 9 * MB}])) == [
        "item 2 is longer than the limit of 8,000,000 characters"
    ]


def test_json_array_above_the_row_limit_yields_no_row(tmp_path, monkeypatch):
    path = tmp_path / "a.json"
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    assert summarize_text(path, "[{},{},{},{}]") == ["it has more than the limit of 3 rows or lines"]


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.csv", "image,text\r\na.png,CELL\r\nb.png,ok\r\n"),
        ("a.csv", 'image,text\na.png,"CELL"\nb.png,ok'),
        ("a.tsv", "image\ttext\na.png\tCELL\nb.png\tok"),
        ("a.jsonl", '{"text": "CELL"}\n{"image": "b.png"}'),
    ],
)
@pytest.mark.parametrize("size", [300_000, 9 * MB])
def test_oversized_cell_rejects_only_its_row(tmp_path, name, template, size):
    content = template.replace("CELL", "x" * size)
    assert summarize_text(tmp_path / name, content) == [limits.ROW_TOO_LARGE_MESSAGE, "b.png"]


@pytest.mark.parametrize("label", [f"[{'-' * 9000}1]", "[" * 9000, f"[{'9' * 400}+1j]"], ids=range(3))
def test_label_that_overflows_the_parser_rejects_only_its_row(tmp_path, label):
    assert summarize_text(tmp_path / "a.csv", f"image,label\na.png,{label}\nb.png,1") == [
        "label starts like a list but is not one",
        "b.png",
    ]


def test_header_above_the_column_limit_is_rejected(tmp_path):
    header = ",".join(["image", *map(str, range(29_999))])
    assert summarize_text(tmp_path / "a.csv", f"{header}\na.png") == [
        "it has 30,000 columns, more than the limit of 16,384"
    ]


def test_unclosed_quotes_stop_the_reader(tmp_path):
    *causes, last = summarize_text(tmp_path / "a.csv", "image,text\n" + 'x","\n' * 5000)
    assert len(causes) < 1000
    assert last.startswith("too many quotes are not closed")


@pytest.mark.parametrize("unusable", [{}, {"image": "missing.png"}, {"image": "a.png", "label": "?"}])
def test_reading_stops_only_if_almost_every_row_is_unusable(tmp_path, monkeypatch, unusable):
    monkeypatch.setattr(sources, "MAX_REJECTED_ROWS", 20)
    usable = {"image": write_image(tmp_path / "a.png").name}
    with sources.SourceReader() as source:
        mixed = list(source.read_paths([write_jsonl(tmp_path / "a.jsonl", [usable, *[unusable] * 9] * 10)]))
        stopped = list(source.read_paths([write_jsonl(tmp_path / "a.jsonl", [usable, *[unusable] * 99])]))
    assert (len(mixed), len(stopped)) == (100, 23)
    assert stopped[-1] == RejectedRow(
        "a.jsonl", "21 of its first 22 rows are unusable, so nothing after a.jsonl line 22 was read"
    )


@pytest.mark.parametrize(
    ("create_column", "options", "cause"),
    [
        (lambda: build_repeated_strings(20 * MB, 200), {}, "limit of 16 MB"),
        (lambda: build_repeated_strings(100_000, 3000), {}, "limit of 256 MB"),
        (lambda: pa.ListArray.from_arrays([0, 200], build_repeated_strings(MB, 200)), {}, "limit of 16 MB"),
        (lambda: pa.StructArray.from_arrays([build_repeated_strings(MB, 300)], ["a"]), {}, "limit of 256 MB"),
        (lambda: pa.ListArray.from_arrays([0, 11 * MB], pa.repeat(True, 11 * MB)), {}, "list items"),
        (lambda: pa.array(["x" * 17 * MB] * 2), DELTA_OPTIONS, "limit of 16 MB"),
        (lambda: pa.array([["x" * MB, *[""] * 300]]), DELTA_OPTIONS, "without the DELTA_BYTE_ARRAY"),
        (lambda: pa.array(["x" * 65 * MB]), {}, "limit of 64 MB"),
    ],
    ids=range(8),
)
def test_parquet_is_measured_before_it_is_decoded(tmp_path, create_column, options, cause):
    path = tmp_path / "a.parquet"
    write_table(pa.table({"text": create_column()}), path, compression="zstd", store_schema=False, **options)
    (actual,) = summarize_rows(path)
    assert cause in actual


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False}, {"row_group_size": 2}])
@pytest.mark.parametrize(
    ("value", "data_type"),
    [
        ("a", pa.large_string()),
        ("a", pa.string_view()),
        ("a", pa.dictionary(pa.int8(), pa.string())),
        ('{"a": 1}', pa.json_()),
        (b"ab", pa.binary(2)),
        (b"0123456789abcdef", pa.uuid()),
        (Decimal("1.5"), pa.decimal128(5, 1)),
        (date(2020, 5, 1), pa.date32()),
        (None, pa.null()),
        ([1.5, None], pa.large_list(pa.float32())),
        ([["a"], []], pa.list_(pa.list_(pa.string()), 2)),
        ([("a", "b")], pa.map_(pa.string(), pa.string())),
        ([{"a": "b", "c": [1]}], pa.list_(pa.struct({"a": pa.string(), "c": pa.list_(pa.int8())}))),
    ],
    ids=str,
)
def test_oversized_parquet_row_is_rejected_with_any_column_type(tmp_path, value, data_type, options):
    column = pa.array([value, None, value], data_type)
    table = pa.table({"image": ["a.png", "x" * 300_000, "c.png"], "value": column})
    write_table(table, tmp_path / "a.parquet", **options)
    assert summarize_rows(tmp_path / "a.parquet") == ["a.png", limits.ROW_TOO_LARGE_MESSAGE, "c.png"]


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("row_count", [0, 250])
def test_delta_encoded_parquet_is_read(tmp_path, encoding, row_count):
    names = [f"{index}.png" for index in range(row_count)]
    schema = pa.schema({"image": pa.string(), "hero": pa.list_(pa.string())})
    table = pa.table({"image": names, "hero": [["hen", "cat"]] * row_count}, schema)
    write_table(table, tmp_path / "a.parquet", use_dictionary=False, column_encoding=encoding)
    assert summarize_rows(tmp_path / "a.parquet") == names


@pytest.mark.parametrize(
    ("create_xml", "cause"),
    [
        (lambda: f'<row><c t="str"><v>{"x" * 9 * MB}</v></c></row>', "limit of 4 MB"),
        (lambda: f"<row>{'<c/>' * 1_000_000}</row>", "XML tags"),
        (lambda: '<row><c r="XFD2"/></row>' * 200, "limit of 16 MB"),
        (lambda: '<row r="2000000000"/>', "rows or lines"),
    ],
    ids=range(4),
)
def test_workbook_that_expands_above_a_limit_is_rejected(tmp_path, monkeypatch, create_xml, cause):
    monkeypatch.setattr(limits, "MAX_ROWS", 5000)
    monkeypatch.setattr(limits, "MAX_MANIFEST_BYTES", 16 * MB)
    workbook = Workbook()
    workbook.active.append(["image"])
    workbook.save(original := BytesIO())
    with ZipFile(original) as source, ZipFile(tmp_path / "a.xlsx", "w", ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"</row>", f"</row>{create_xml()}".encode()))
    (actual,) = summarize_rows(tmp_path / "a.xlsx")
    assert cause in actual
