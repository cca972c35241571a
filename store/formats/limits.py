"""Size limits of manifests and archives. Each check raises `MemeDeskError` before the expensive work."""

from zipfile import ZipFile

from memedesk.core.errors import MemeDeskError

MAX_MANIFEST_BYTES = 256 * 2**20
MAX_ROWS = 2_000_000
MAX_ROW_BYTES = 200_000
ROW_TOO_LARGE_MESSAGE = f"the row is larger than the limit of {MAX_ROW_BYTES:,} bytes"
MAX_COLUMNS = 16_384  # Excel's own limit
# Limits on a row before it is parsed. CSV adds quotes, and a Label Studio task adds its annotations.
MAX_CSV_CHARACTERS = 2 * MAX_ROW_BYTES
MAX_JSON_CHARACTERS = 8_000_000
MAX_PARQUET_ROW_BYTES = 16 * 2**20
MAX_PARQUET_LIST_VALUES = 10_000_000
# Reading stops past this many unusable rows, if they also outnumber the other rows by this ratio.
MAX_REJECTED_ROWS, MAX_REJECTED_RATIO = 20_000, 10
# XML tags per compressed byte of a workbook. Real cells have distinct addresses, and compress less.
MAX_XML_TAG_RATIO, MIN_XML_TAG_LIMIT = 8, 200_000
XML_CHUNK_BYTES = 4 * 2**20
MAX_ZIP_FILES = 200_000
MAX_ZIP_BYTES = 20 * 2**30
# Compression ratios are near 1 for images, and below 100 for manifests.
MAX_ZIP_RATIO, MIN_EXTRACTED_BYTES_LIMIT = 200, 64 * 2**20


def check_size(size: int, limit: int = MAX_MANIFEST_BYTES) -> None:
    """Reject a `size` in bytes above `limit`."""
    if size > limit:
        raise MemeDeskError(f"it holds more than the limit of {limit >> 20:,} MB")


def check_row_count(row_count: int) -> None:
    """Reject more than `MAX_ROWS` rows."""
    if row_count > MAX_ROWS:
        raise MemeDeskError(f"it has more than the limit of {MAX_ROWS:,} rows or lines")


def check_column_count(column_count: int) -> None:
    """Reject more than `MAX_COLUMNS` columns."""
    if column_count > MAX_COLUMNS:
        raise MemeDeskError(f"it has {column_count:,} columns, more than the limit of {MAX_COLUMNS:,}")


def check_uncompressed_size(size: int, compressed_size: int, limit: int) -> None:
    """Reject a `size` in bytes above `limit`, or with an implausible compression ratio."""
    check_size(size, min(limit, max(MIN_EXTRACTED_BYTES_LIMIT, MAX_ZIP_RATIO * compressed_size)))


def check_decoded_size(size: int, file_size: int) -> None:
    """Reject too large a decoded `size`, which counts a shared string once per cell that refers to it."""
    if size > MAX_MANIFEST_BYTES:
        check_size(size, min(4 * MAX_MANIFEST_BYTES, max(MAX_MANIFEST_BYTES, MAX_ZIP_RATIO * file_size)))


def check_archive(archive: ZipFile, limit: int = MAX_ZIP_BYTES) -> None:
    """Reject too many files or bytes. Declared sizes are reliable: `zipfile` reads no further."""
    members = archive.infolist()
    if len(members) > MAX_ZIP_FILES:
        raise MemeDeskError(f"it has more than the limit of {MAX_ZIP_FILES:,} files")
    compressed_size = sum(member.compress_size for member in members)
    check_uncompressed_size(sum(member.file_size for member in members), compressed_size, limit)


def check_workbook(archive: ZipFile) -> None:
    """Reject XML that is too large for openpyxl.

    It builds an object for each element, and loads every shared string before the first row.
    """
    check_archive(archive, 4 * MAX_MANIFEST_BYTES)
    members = [member for member in archive.infolist() if member.filename.endswith((".xml", ".rels"))]
    limit = max(MIN_XML_TAG_LIMIT, MAX_XML_TAG_RATIO * sum(member.compress_size for member in members))
    tag_count = 0
    for member in members:
        with archive.open(member) as stream:
            while chunk := stream.read(XML_CHUNK_BYTES):
                if len(chunk) == XML_CHUNK_BYTES and b"<" not in chunk:
                    raise MemeDeskError(f"a cell is larger than the limit of {XML_CHUNK_BYTES >> 20} MB")
                if (tag_count := tag_count + chunk.count(b"<")) > limit:
                    raise MemeDeskError(f"it has more than the limit of {limit:,} XML tags for its size")
