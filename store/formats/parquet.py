"""Parquet manifests. Their encodings store a repeated value once, so rows are measured before decoding."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from memedesk.core.errors import MemeDeskError
from memedesk.store.formats.limits import (
    MAX_MANIFEST_BYTES,
    MAX_PARQUET_LIST_VALUES,
    MAX_PARQUET_ROW_BYTES,
    MAX_ROW_BYTES,
    ROW_TOO_LARGE_MESSAGE,
    check_column_count,
    check_decoded_size,
    check_row_count,
    check_uncompressed_size,
)
from memedesk.store.formats.rows import ManifestRow, RejectedRow, parse_record
from numpy.typing import NDArray
from pyarrow.parquet import ParquetFile

MAX_BATCH_ROWS = 100
MEASUREMENT_BATCH_VALUES = 2**20
# Dates and decimals become the text that they would be in any other manifest.
_encode_json = json.JSONEncoder(default=str).encode


def _measure_values(array: Any) -> NDArray[np.int64]:
    """Return a lower bound on each value's size as JSON. `array` has one leaf column."""
    if isinstance(array, pa.ExtensionArray):
        return _measure_values(array.storage)
    if pa.types.is_struct(array.type):
        return _measure_values(array.field(0))
    if pa.types.is_dictionary(array.type):
        sizes = np.append(_measure_values(array.dictionary), 1)
        return sizes[array.indices.cast(pa.int64()).fill_null(-1).to_numpy()]
    if pa.types.is_map(array.type):
        array = pa.ListArray.from_arrays(array.offsets, array.values)
    if pa.types.is_nested(array.type):
        offsets = np.append(0, array.value_lengths().fill_null(0).to_numpy().cumsum())
        return 1 + np.diff(np.append(0, _measure_values(array.flatten()).cumsum())[offsets])
    if isinstance(array, pa.FixedSizeBinaryArray) and pa.types.is_fixed_size_binary(array.type):
        return np.full(len(array), array.type.byte_width)
    if "string" in str(array.type) or "binary" in str(array.type):
        offsets = np.frombuffer(array.cast(pa.large_binary()).buffers()[1], np.int64)
        return 1 + np.diff(offsets[array.offset : array.offset + len(array) + 1])
    return np.ones(len(array), np.int64)


def _check_metadata(file: ParquetFile, file_size: int) -> None:
    check_row_count(file.metadata.num_rows)
    check_column_count(file.metadata.num_columns)
    groups = [*map(file.metadata.row_group, range(file.num_row_groups))]
    check_row_count(sum(group.num_rows for group in groups))
    check_uncompressed_size(sum(group.total_byte_size for group in groups), file_size, 4 * MAX_MANIFEST_BYTES)
    decoded_size = 0
    for group in groups:
        chunks = [*map(group.column, range(group.num_columns))]
        # Run-length encoding can put any number of list items into one row at no cost in file size.
        item_count = sum(chunk.num_values - group.num_rows for chunk in chunks)
        if item_count > (limit := max(MAX_PARQUET_LIST_VALUES, file_size // 2)):
            raise MemeDeskError(f"a row group has more than the limit of {limit:,} list items")
        for index, chunk in enumerate(chunks):
            decoded_size += chunk.num_values * max(1, file.schema.column(index).length or 1)
    check_decoded_size(decoded_size, file_size)


def _select_batch_size(group: Any, column_index: int, fixed_length: int) -> int:
    """Return the number of rows of one leaf column that can be measured at once."""
    chunk = group.column(column_index)
    if "DELTA_BYTE_ARRAY" not in chunk.encodings:
        return max(1, MEASUREMENT_BATCH_VALUES * group.num_rows // max(1, chunk.num_values * fixed_length))
    # Arrow expands shared prefixes as it reads, and each value can be as long as the whole column chunk.
    max_row_size = (chunk.num_values - group.num_rows + 1) * chunk.total_uncompressed_size
    if chunk.num_values > group.num_rows and max_row_size > MAX_MANIFEST_BYTES:
        raise MemeDeskError(
            f"one row of the list column {chunk.path_in_schema} could exceed the limit of "
            f"{MAX_MANIFEST_BYTES >> 20} MB; write it without the DELTA_BYTE_ARRAY encoding"
        )
    return max(1, min(MEASUREMENT_BATCH_VALUES, MAX_MANIFEST_BYTES // max(1, max_row_size)))


def _measure_rows(path: Path, file: ParquetFile) -> NDArray[np.int64]:
    """Return each row's size, from dictionary indices where possible. Raises once a limit is exceeded."""
    file_size = path.stat().st_size
    _check_metadata(file, file_size)
    group_sizes, total_size = [np.zeros(0, np.int64)], 0
    with ParquetFile(path, read_dictionary=range(file.metadata.num_columns)) as dictionary_file:
        for group_index in range(file.num_row_groups):
            group = file.metadata.row_group(group_index)
            group_sizes.append(sizes := np.zeros(group.num_rows, np.int64))
            for index in range(group.num_columns if group.num_rows else 0):
                has_delta = any(name.startswith("DELTA") for name in group.column(index).encodings)
                reader = (file if has_delta else dictionary_file).reader
                batch_size = _select_batch_size(group, index, max(1, file.schema.column(index).length or 1))
                start = 0
                for batch in reader.iter_batches(batch_size, [group_index], [index], use_threads=False):
                    value_sizes = _measure_values(batch.column(0))
                    row_sizes = sizes[start : start + len(batch)]
                    row_sizes += value_sizes
                    start, total_size = start + len(batch), total_size + int(value_sizes.sum())
                    if row_sizes.max() > MAX_PARQUET_ROW_BYTES:
                        raise MemeDeskError(
                            f"a row is larger than the limit of {MAX_PARQUET_ROW_BYTES >> 20} MB, "
                            f"with the column {group.column(index).path_in_schema}"
                        )
                    check_decoded_size(total_size, file_size)
    return np.concatenate(group_sizes)


def read_parquet(path: Path) -> Iterator[ManifestRow | RejectedRow]:
    """Yield the rows of a Parquet file. Raises `MemeDeskError` if it is corrupt or exceeds a limit."""
    try:
        with ParquetFile(path) as file:
            sizes, start = _measure_rows(path, file), 0
            batch_size = min(MAX_BATCH_ROWS, MAX_PARQUET_ROW_BYTES // int(sizes.max(initial=1)))
            for batch in file.iter_batches(batch_size):
                accepted_mask = sizes[start : start + len(batch)] <= MAX_ROW_BYTES
                if accepted_mask.all():
                    records = iter(batch.to_pylist())
                else:
                    records = (
                        batch.slice(index, 1).to_pylist()[0] for index in np.flatnonzero(accepted_mask)
                    )
                for row_number, is_accepted in enumerate(accepted_mask.tolist(), start + 1):
                    location = f"{path.name} row {row_number}"
                    if is_accepted:
                        yield parse_record(location, json.loads(_encode_json(next(records))))
                    else:
                        yield RejectedRow(location, ROW_TOO_LARGE_MESSAGE)
                start += len(batch)
    except pa.ArrowException as error:
        raise MemeDeskError(f"it is not a readable Parquet file: {error}") from error
