"""Fetches and reads ConceptNet's official dump."""

import hashlib
from pathlib import Path

import httpx
import pyarrow as pa
from memedesk.core.errors import UnavailableError
from memedesk.core.knowledge.graph import EDGE_SCHEMA, pc
from memedesk.core.progress import ProgressCallback
from memedesk.core.runtime.network import open_download
from pyarrow import csv

ENGLISH_PREFIX = "/c/en/"
COLUMNS, BLOCK_BYTES = ["relation", "start", "end", "details"], 2**20


def download_dump(url: str, partial_path: Path, on_progress: ProgressCallback) -> None:
    """Download `url` to `partial_path`, resuming from its size. Raise `UnavailableError` on failure."""
    byte_count = partial_path.stat().st_size if partial_path.exists() else 0
    headers = {"Range": f"bytes={byte_count}-"} if byte_count else {}
    try:
        with open_download(url, headers, timeout=30) as response:
            if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            response.raise_for_status()
            if response.status_code != httpx.codes.PARTIAL_CONTENT:
                byte_count = 0
            total = byte_count + int(response.headers.get("Content-Length", 0))
            with partial_path.open("ab" if byte_count else "wb") as file:
                for chunk in response.iter_raw():
                    byte_count += file.write(chunk)
                    on_progress("Downloading ConceptNet (MB)", byte_count >> 20, total >> 20)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"The download of ConceptNet from {url} failed: {error}") from error


def verify_checksum(path: Path, sha256: str) -> None:
    """Raise `UnavailableError` unless the file's SHA-256 is `sha256`."""
    with path.open("rb") as file:
        actual = hashlib.file_digest(file, "sha256").hexdigest()
    if actual != sha256.lower():
        raise UnavailableError(f"The ConceptNet dump has SHA-256 {actual}, where {sha256} was expected.")


def read_english_edges(path: Path, on_progress: ProgressCallback) -> pa.Table:
    """Return the English-to-English rows in `EDGE_SCHEMA`, without parts of speech or senses.

    Raises:
        UnavailableError: The dump is damaged.
    """
    tables = [EDGE_SCHEMA.empty_table()]
    try:
        with pa.OSFile(str(path)) as file:
            # Arrow decompresses on one thread while it parses on another.
            batches = csv.open_csv(
                pa.input_stream(file, "gzip" if path.suffix == ".gz" else None),
                csv.ReadOptions(column_names=["uri", *COLUMNS], block_size=BLOCK_BYTES),
                csv.ParseOptions(delimiter="\t", quote_char=False, invalid_row_handler=_skip_unless_english),
                csv.ConvertOptions(include_columns=COLUMNS, column_types=dict.fromkeys(COLUMNS, pa.binary())),
            )
            for batch in batches:
                on_progress("Indexing ConceptNet (MB)", file.tell() >> 20, path.stat().st_size >> 20)
                is_english = pc.and_(
                    *(pc.starts_with(batch[column], ENGLISH_PREFIX) for column in ("start", "end"))
                )
                if is_english.true_count:
                    tables.append(_convert_to_edges(batch.filter(is_english)))
    except (pa.ArrowInvalid, OSError) as error:
        raise UnavailableError(f"The ConceptNet dump is damaged: {error}") from error
    return pa.concat_tables(tables)


def _skip_unless_english(row: csv.InvalidRow) -> str:
    return "error" if f"\t{ENGLISH_PREFIX}" in row.text else "skip"


def _convert_to_edges(rows: pa.RecordBatch) -> pa.Table:
    terms = (
        pc.list_element(pc.split_pattern(rows[column], "/", max_splits=4), 3) for column in ("start", "end")
    )
    weight_texts = pc.struct_field(pc.extract_regex(rows["details"], r'"weight":\s*(?P<weight>[^\s,}]+)'), 0)
    weights = weight_texts.cast(pa.float32()).fill_null(1)
    relations = pc.replace_substring(rows["relation"], "/r/", "", max_replacements=1)
    return pa.table([relations, *terms, weights], EDGE_SCHEMA.names).cast(EDGE_SCHEMA)
