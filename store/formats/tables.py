"""Reads tabular manifests: CSV, TSV and Excel."""

import csv
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from memedesk.core.errors import MemeDeskError
from memedesk.store.formats.formula_escaping import unescape_formula
from memedesk.store.formats.limits import (
    MAX_COLUMNS,
    MAX_CSV_CHARACTERS,
    MAX_MANIFEST_BYTES,
    MAX_ROW_BYTES,
    MAX_ROWS,
    ROW_TOO_LARGE_MESSAGE,
    check_column_count,
    check_decoded_size,
    check_row_count,
    check_workbook,
)
from memedesk.store.formats.rows import (
    COLUMN_ALIASES,
    ManifestRow,
    RejectedRow,
    normalize_column_name,
    parse_record,
)

HEADER_SEARCH_LINES = 20
DELIMITERS = ",;\t|"
CELL_OVERHEAD_BYTES = 16  # Counted for empty cells too, which openpyxl creates up to a row's last cell.
NO_HEADER_MESSAGE = f"no header with an image column ({', '.join(COLUMN_ALIASES['image'])}) was found"

csv.field_size_limit(MAX_MANIFEST_BYTES)  # So that an overlong cell rejects its row, not the file.


def _find_header(candidates: Sequence[list[str]]) -> int | None:
    """Return the index of the first candidate with an image column or, failing that, a text column."""
    for column in ("image", "text"):
        for index, cells in enumerate(candidates):
            keys = [normalize_column_name(cell) for cell in cells if cell.strip()]
            if set(keys) & set(COLUMN_ALIASES[column]):
                check_column_count(len(keys))
                ((key, count),) = Counter(keys).most_common(1)
                if count > 1:
                    raise MemeDeskError(f"the header has the column {key:.100} twice")
                return index
    return None


def _parse_rows(
    header: list[str], lines: Iterable[tuple[str, list[str]]]
) -> Iterator[ManifestRow | RejectedRow]:
    for location, cells in lines:
        if sum(map(len, cells)) > MAX_ROW_BYTES:
            yield RejectedRow(location, ROW_TOO_LARGE_MESSAGE)
        elif "".join(cells[len(header) :]).strip():
            yield RejectedRow(
                location, "it has more cells than the header; a text with a separator needs quotes"
            )
        elif "".join(cells).strip() and (cells != header[: len(cells)] or any(header[len(cells) :])):
            yield parse_record(location, dict(zip(header, map(unescape_formula, cells), strict=False)))


def _parse_header(first_lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the header's index in `first_lines`, its delimiter and its cells."""
    candidates = [
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        if len(line) <= MAX_CSV_CHARACTERS
        else []
        for line in first_lines
        for delimiter in DELIMITERS
    ]
    if (header_index := _find_header(candidates)) is None:
        is_truncated = any(len(line) > MAX_CSV_CHARACTERS for line in first_lines)
        raise MemeDeskError(
            NO_HEADER_MESSAGE
            + (f" within the limit of {MAX_CSV_CHARACTERS:,} characters" if is_truncated else "")
        )
    line_index, delimiter_index = divmod(header_index, len(DELIMITERS))
    return line_index, DELIMITERS[delimiter_index], candidates[header_index]


def read_delimited(file_name: str, lines: Iterator[str]) -> Iterator[ManifestRow | RejectedRow]:
    """Yield the rows of a CSV or TSV file, whose header and delimiter are detected.

    Raises:
        MemeDeskError: There is no valid header, or too many quotes are not closed.
    """
    first_lines = list(islice(lines, HEADER_SEARCH_LINES))
    header_index, delimiter, header = _parse_header(first_lines)
    has_spaces = f"{delimiter} " in first_lines[header_index]
    pending_lines, line_number = deque(first_lines[header_index + 1 :]), header_index + 2
    reread_lines = reread_characters = 0

    def consume_lines(row_lines: list[str]) -> Iterator[str]:
        length = 0
        while line := (pending_lines.popleft() if pending_lines else next(lines, "")):
            row_lines.append(line)
            if (length := length + len(line)) > MAX_CSV_CHARACTERS:
                raise csv.Error(ROW_TOO_LARGE_MESSAGE)
            yield line

    while True:
        row_lines: list[str] = []
        location = f"{file_name} line {line_number}"
        try:
            reader = csv.reader(
                consume_lines(row_lines), delimiter=delimiter, strict=True, skipinitialspace=has_spaces
            )
            cells = next(reader, [])
        except csv.Error:
            # The row ends with its first line, and the subsequent lines are parsed again.
            length = sum(map(len, row_lines))
            reread_lines += len(row_lines) - 1
            reread_characters += length - len(row_lines[0])
            if reread_lines > MAX_ROWS or reread_characters > MAX_MANIFEST_BYTES:
                raise MemeDeskError(
                    f"too many quotes are not closed, so nothing from line {line_number} on was read"
                ) from None
            pending_lines.extendleft(reversed(row_lines[1:]))
            del row_lines[1:]
            cells = []
            if len(row_lines[0]) > MAX_CSV_CHARACTERS:
                yield RejectedRow(location, ROW_TOO_LARGE_MESSAGE)
            elif delimiter == "\t":  # Plain TSV has no quoting, so a quote is a literal character.
                cells = row_lines[0].rstrip("\r\n").split(delimiter)
            elif length > MAX_CSV_CHARACTERS:
                yield RejectedRow(location, f"a quote is not closed within {MAX_CSV_CHARACTERS:,} characters")
            else:
                yield RejectedRow(location, "a quote is not closed, or has text after it")
        if not row_lines:
            return
        yield from _parse_rows(header, [(location, cells)])
        line_number += len(row_lines)


def _format_cell(cell: Any) -> str:
    """Return the cell as displayed: Excel stores 007 as the number 7 with the format 000."""
    from openpyxl.utils.escape import unescape as unescape_xml

    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return unescape_xml(str(cell.value))


def _read_sheet(sheet: Any, totals: Counter[str], file_size: int) -> Iterator[list[str]]:
    """Yield each row's cells. `totals` accumulates the rows and bytes of all sheets, for the limits."""
    sheet.reset_dimensions()  # Otherwise every row is padded to the width that the file declares.
    for cells in sheet.iter_rows():
        strings = [value for cell in cells if isinstance(value := cell.value, str)]
        size = sum(map(len, strings))
        totals["rows"] += 1
        totals["bytes"] += size + CELL_OVERHEAD_BYTES * len(cells)
        check_row_count(totals["rows"])
        check_decoded_size(totals["bytes"], file_size)
        # An oversized row is rejected by its size alone, so its strings are not copied.
        yield (
            strings
            if size > MAX_ROW_BYTES
            else ["" if cell.value is None else _format_cell(cell) for cell in cells]
        )


def read_workbook(path: Path) -> Iterator[ManifestRow | RejectedRow]:
    """Yield the rows of every sheet that has a header.

    Raises:
        MemeDeskError: The file is corrupt, exceeds a limit, or has no header in any sheet.
    """
    from openpyxl import load_workbook  # Deferred: the import takes a quarter of a second.

    header_count, totals = 0, Counter[str]()
    try:
        with ZipFile(path) as archive:
            check_workbook(archive)
        with closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
            for sheet in workbook:
                rows = _read_sheet(sheet, totals, path.stat().st_size)
                first_rows = list(islice(rows, HEADER_SEARCH_LINES))
                candidates = [cells if sum(map(len, cells)) <= MAX_ROW_BYTES else [] for cells in first_rows]
                if (header_index := _find_header(candidates)) is not None:
                    header_count += 1
                    data_rows = enumerate(chain(first_rows[header_index + 1 :], rows), header_index + 2)
                    header = first_rows[header_index] + [""] * (MAX_COLUMNS - len(first_rows[header_index]))
                    yield from _parse_rows(
                        header,
                        (
                            (f"{path.name} {sheet.title} row {row_number}", cells)
                            for row_number, cells in data_rows
                        ),
                    )
    except (BadZipFile, KeyError, ValueError, SyntaxError, EOFError, zlib.error) as error:
        raise MemeDeskError(f"it is not a readable Excel workbook: {error}") from error
    if not header_count:
        raise MemeDeskError(NO_HEADER_MESSAGE)
