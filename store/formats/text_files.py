"""Streams lines and JSON array items from a text manifest, in memory that is independent of its size."""

import json
import re
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from bs4.dammit import EncodingDetector, UnicodeDammit
from memedesk.core.errors import MemeDeskError
from memedesk.store.formats.limits import MAX_JSON_CHARACTERS, check_row_count

CHUNK_SIZE = 2**20
# A token that a chunk boundary truncates, such as -Infinity, is reported as an error at its start.
_MAX_TOKEN_LENGTH = 16
_ARRAY_START = re.compile(r"\s*\[\s*")
_ITEM_SEPARATOR = re.compile(r"\s*([,\]]?)\s*")
_decode_json = json.JSONDecoder().raw_decode


class TextFile(NamedTuple):
    """A file and its encoding. `is_unicode` is False if the encoding was guessed."""

    path: Path
    encoding: str
    bom_length: int
    is_unicode: bool

    def open(self, errors: str = "replace") -> TextIO:
        """Open the file as text, after any byte order mark and without newline translation."""
        binary = self.path.open("rb")
        binary.seek(self.bom_length)
        return TextIOWrapper(binary, self.encoding, errors, newline="")


def inspect_text_file(path: Path) -> TextFile:
    """Check the line count and select the encoding. A detector can misread UTF-8, so it runs last."""
    with path.open("rb") as binary:
        sample, line_count = binary.read(CHUNK_SIZE), 0
        binary.seek(0)
        while chunk := binary.read(CHUNK_SIZE):
            line_count += max(chunk.count(b"\n"), chunk.count(b"\r"))
            check_row_count(line_count)
    content, bom_encoding = EncodingDetector.strip_byte_order_mark(sample)
    file = TextFile(path, bom_encoding or "utf-8", len(sample) - len(content), is_unicode=True)
    try:
        with file.open(errors="strict") as stream:
            while stream.read(CHUNK_SIZE):
                pass
    except UnicodeDecodeError:
        encoding = UnicodeDammit(sample, user_encodings=["cp1252"]).original_encoding or "cp1252"
        return file._replace(encoding=encoding, is_unicode=False)
    return file


def read_lines(stream: TextIO, max_length: int) -> Iterator[str]:
    """Yield each line. One longer than `max_length` is cut to `max_length + 1`, for the caller to reject."""
    read_line = partial(stream.readline, max_length + 1)
    has_split_crlf = False
    while line := read_line():
        if has_split_crlf and line == "\n":
            has_split_crlf = False
            continue
        remainder = line
        while len(remainder) > max_length and not remainder.endswith(("\n", "\r")):
            remainder = read_line()
        has_split_crlf = len(remainder) > max_length and remainder.endswith("\r")
        yield line


def read_json_array(stream: TextIO) -> Iterator[Any]:
    """Yield each item of a top-level array. Streaming JSON libraries reject the NaN that Python writes.

    Raises:
        MemeDeskError: The document is not a valid JSON array, or exceeds a limit.
    """
    buffer, is_complete, line_number, item_count = stream.read(CHUNK_SIZE), False, 1, 0
    if not (start := _ARRAY_START.match(buffer)):
        raise MemeDeskError(
            'a JSON manifest is a list such as [{"image": "a.png"}], or has one object a line'
        )
    index = start.end()
    is_closed = buffer.startswith("]", index)
    index += is_closed
    while not is_closed:
        try:
            item, end = _decode_json(buffer, index)
            separator = _ITEM_SEPARATOR.match(buffer, end)
            assert separator
            if not separator[1] or (separator.end() == len(buffer) and not is_complete):
                raise json.JSONDecodeError("Expecting ',' delimiter", buffer, separator.end())
        except json.JSONDecodeError as error:
            is_truncated = error.pos + _MAX_TOKEN_LENGTH > len(buffer) or error.msg.startswith("Unterminated")
            if is_complete or not is_truncated:
                location = f"item {item_count + 1}, line {line_number + error.lineno - 1}"
                raise MemeDeskError(f"not valid JSON: {error.msg} ({location})") from error
            if (item_length := len(buffer) - index) > MAX_JSON_CHARACTERS:
                raise MemeDeskError(
                    f"item {item_count + 1} is longer than the limit of {MAX_JSON_CHARACTERS:,} characters"
                ) from error
            chunk = stream.read(min(max(CHUNK_SIZE, item_length), MAX_JSON_CHARACTERS + 1 - item_length))
            line_number += buffer.count("\n", 0, index)
            buffer, index, is_complete = buffer[index:] + chunk, 0, not chunk
            continue
        except (ValueError, RecursionError) as error:
            raise MemeDeskError(f"not valid JSON: {error} (item {item_count + 1})") from error
        item_count += 1
        check_row_count(item_count)
        index, is_closed = separator.end(), separator[1] == "]"
        yield item
    if buffer[index:].strip() or any(map(str.strip, iter(partial(stream.read, CHUNK_SIZE), ""))):
        raise MemeDeskError("not valid JSON: Extra data after the list")
