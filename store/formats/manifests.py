"""Reads manifest files. To add a format, add its reader to `READERS`."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from memedesk.core.errors import MemeDeskError
from memedesk.store.formats.label_studio import is_task, read_task
from memedesk.store.formats.limits import (
    MAX_CSV_CHARACTERS,
    MAX_JSON_CHARACTERS,
    ROW_TOO_LARGE_MESSAGE,
    check_size,
)
from memedesk.store.formats.parquet import read_parquet
from memedesk.store.formats.rows import ManifestRow, RejectedRow, parse_record
from memedesk.store.formats.tables import read_delimited, read_workbook
from memedesk.store.formats.text_files import (
    CHUNK_SIZE,
    TextFile,
    inspect_text_file,
    read_json_array,
    read_lines,
)


def _parse_json_record(location: str, record: Any) -> ManifestRow | RejectedRow:
    return read_task(location, record) if is_task(record) else parse_record(location, record)


def _read_json(file: TextFile) -> Iterator[ManifestRow | RejectedRow]:
    """Read a JSON array or JSON Lines, detected from the content because suffixes are unreliable."""
    name = file.path.name
    with file.open() as stream:
        is_single_document = re.match(r"\s*+(\[|\{\s*\n)", stream.read(CHUNK_SIZE))
    with file.open() as stream:
        if not is_single_document:
            for row_number, line in enumerate(read_lines(stream, MAX_JSON_CHARACTERS), 1):
                if line.strip():
                    yield _parse_json_line(f"{name} line {row_number}", line)
            return
        # A first pass, so that an array that is invalid or exceeds a limit yields no row.
        for _ in read_json_array(stream):
            pass
    with file.open() as stream:
        for row_number, record in enumerate(read_json_array(stream), 1):
            yield _parse_json_record(f"{name} item {row_number}", record)


def _parse_json_line(location: str, line: str) -> ManifestRow | RejectedRow:
    if len(line) > MAX_JSON_CHARACTERS:
        return RejectedRow(location, ROW_TOO_LARGE_MESSAGE)
    try:
        return _parse_json_record(location, json.loads(line))
    except (ValueError, RecursionError) as error:
        return RejectedRow(location, f"not valid JSON: {getattr(error, 'msg', error)}")


def _read_delimited_file(file: TextFile) -> Iterator[ManifestRow | RejectedRow]:
    with file.open() as stream:
        yield from read_delimited(file.path.name, read_lines(stream, MAX_CSV_CHARACTERS))


def _read_text_file(
    read_rows: Callable[[TextFile], Iterator[ManifestRow | RejectedRow]], path: Path
) -> Iterator[ManifestRow | RejectedRow]:
    file = inspect_text_file(path)
    is_warning_pending = not file.is_unicode
    for row in read_rows(file):
        if is_warning_pending and isinstance(row, ManifestRow) and not (row.text or "").isascii():
            warning = f"the file is not UTF-8, and was read as {file.encoding}; check {row.text!r:.60}"
            row, is_warning_pending = replace(row, warning=warning), False
        yield row


def _reject_spreadsheet(path: Path) -> Iterator[ManifestRow | RejectedRow]:
    raise MemeDeskError(f"{path.suffix} files are not read; save it as .xlsx or .csv")


READERS = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), partial(_read_text_file, _read_json)),
    **dict.fromkeys((".csv", ".tsv"), partial(_read_text_file, _read_delimited_file)),
    ".xlsx": read_workbook,
    ".parquet": read_parquet,
    ".xls": _reject_spreadsheet,
    ".ods": _reject_spreadsheet,
}


def read_manifest(path: Path) -> Iterator[ManifestRow | RejectedRow]:
    """Yield the rows of `path`, whose suffix is in `READERS`, without resolving their images.

    An error in the file as a whole is yielded as a final `RejectedRow`, not raised.
    """
    try:
        check_size(path.stat().st_size)
        for row in READERS[path.suffix.lower()](path):
            if isinstance(row, ManifestRow) and not (row.image or row.text):
                yield RejectedRow(row.location, f"{row.missing_image_message}, and there is no text", row.id)
            else:
                yield row
    except (MemeDeskError, OSError) as error:
        yield RejectedRow(path.name, str(error))
