"""Export formats that are a single file. To add one, add its writer to `TABLE_WRITERS`."""

import csv
import json
from collections.abc import Iterable, Mapping
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
from memedesk.store.formats.formula_escaping import escape_formula, escape_json
from pyarrow.parquet import ParquetWriter

Record = dict[str, Any]
Columns = Mapping[str, pa.DataType]
PARQUET_ROW_GROUP_SIZE = 5000
# Some readers treat these as line terminators, although JSON allows them in a string.
LINE_BREAK_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def encode_json_line(record: Record) -> bytes:
    """Return `record` as one line of UTF-8 JSON, with its newline."""
    line = _encode_json(record)
    return (line if line.isascii() else line.translate(LINE_BREAK_ESCAPES)).encode(errors="replace") + b"\n"


def write_json_lines(records: Iterable[Record], columns: Columns, output_path: Path) -> None:
    """Write one JSON object per line. `columns` is unused."""
    with output_path.open("wb") as file:
        file.writelines(map(encode_json_line, records))


def _format_csv_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return escape_json(_encode_json(value))
    return escape_formula(value) if isinstance(value, str) else value


def write_csv(records: Iterable[Record], columns: Columns, output_path: Path) -> None:
    """Write a CSV file with formulas escaped, and lists and dictionaries as JSON."""
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    with output_path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(",".join(columns) + "\r\n")
        rows = ([_format_csv_cell(record[name]) for name in columns] for record in records)
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)


def write_parquet(records: Iterable[Record], columns: Columns, output_path: Path) -> None:
    """Write a Parquet file. A dictionary with arbitrary keys has no Parquet type, so it becomes JSON."""
    schema = pa.schema(columns)
    with ParquetWriter(output_path, schema) as writer:
        for batch in batched(records, PARQUET_ROW_GROUP_SIZE, strict=False):
            rows = [
                {
                    name: _encode_json(value) if isinstance(value, dict) else value
                    for name, value in row.items()
                }
                for row in batch
            ]
            writer.write_table(pa.Table.from_pylist(rows, schema))


TABLE_WRITERS = {"jsonl": write_json_lines, "csv": write_csv, "parquet": write_parquet}
