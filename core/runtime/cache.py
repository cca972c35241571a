"""Results that are costly to compute, kept on disk. Deleting the file loses only time.

Keys are stored as hashes, since many are users' texts.
"""

import hashlib
import json
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import batched
from pathlib import Path

import numpy as np
from filelock import FileLock
from memedesk.core.errors import UnavailableError
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.permissions import (
    PRIVATE_FILE_MODE,
    create_private_database,
    create_private_directory,
    restrict_directory,
)
from memedesk.core.runtime.write_ahead_log import truncate_wal

CACHE_FILE_PATTERN = r"\w+-[0-9a-f]{16}\.(sqlite(-wal|-shm|-journal)?|lock)"
TEXT_CACHE_PREFIXES = ("captions-", "ocr-")  # Their values are texts, by the image's SHA-256.
_SHA256_PATTERN = re.compile(r"[0-9a-f]{64}")
_MATCHES_KEYS = "key IN (SELECT value FROM json_each(?))"


def hash_key(key: str) -> str:
    """Return the SHA-256 of `key`. A key that is a SHA-256 already is returned unchanged."""
    if _SHA256_PATTERN.fullmatch(key):
        return key
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60, autocommit=True)) as database:
            database.execute("PRAGMA secure_delete=ON")
            if database.execute("PRAGMA user_version").fetchone() == (0,):
                _upgrade_cache(database, path)
            yield database
    except sqlite3.Error as error:
        raise UnavailableError(f"The cache {path} failed: {error}. It is safe to delete.") from error


def _upgrade_cache(database: sqlite3.Connection, path: Path) -> None:
    """Create the table, or hash the plain keys of a cache whose `user_version` is 0."""
    database.execute("PRAGMA journal_mode=WAL")
    database.execute("CREATE TABLE IF NOT EXISTS cache (key TEXT PRIMARY KEY, value BLOB NOT NULL)")
    database.create_function("hash_key", 1, hash_key, deterministic=True)
    database.execute("UPDATE OR REPLACE cache SET key = hash_key(key) WHERE key != hash_key(key)")
    if not path.name.startswith("patches-"):  # That cache takes gigabytes, and never held text.
        database.execute("VACUUM")  # Unused space in the pages holds plain keys too.
    database.execute("PRAGMA user_version=1")


def _list_cache_files(directory: Path) -> list[Path]:
    return [path for path in directory.glob("*.sqlite") if re.fullmatch(CACHE_FILE_PATTERN, path.name)]


def find_generated_texts(directory: Path, image_hash: str) -> set[str]:
    """Return the image's captions and OCR texts from the caches in `directory`."""
    texts = set()
    for path in _list_cache_files(directory):
        if path.name.startswith(TEXT_CACHE_PREFIXES):
            with _connect(path) as database:
                rows = database.execute("SELECT value FROM cache WHERE key = ?", [image_hash])
                texts.update(value.decode() for (value,) in rows)
    return texts


def erase_entries(directory: Path, hashed_keys: Sequence[str]) -> bool:
    """Overwrite these entries in every cache in `directory`. Return False if a log still holds them."""
    is_erased = True
    for path in _list_cache_files(directory):
        with _connect(path) as database:
            cursor = database.execute(f"DELETE FROM cache WHERE {_MATCHES_KEYS}", [json.dumps(hashed_keys)])
            if cursor.rowcount and path.name.startswith(TEXT_CACHE_PREFIXES):
                database.execute("VACUUM")  # A page split may have left a copy in unused space.
        is_erased &= truncate_wal(path)
    return is_erased


class DiskCache:
    """Bytes by key. Each batch is saved as it is computed, so an interrupted run resumes.

    Args:
        name: A label, then anything else that the values depend on. Together they select the file.
        use_lock: Whether to compute under a file lock, so that concurrent processes share results.
    """

    def __init__(self, directory: Path, *name: str, use_lock: bool = False) -> None:
        create_private_directory(directory)
        self.label = name[0]
        self.path = directory / f"{name[0]}-{compute_cache_key(*name)}.sqlite"
        lock_path = self.path.with_suffix(".lock")
        self.lock = FileLock(lock_path, mode=PRIVATE_FILE_MODE) if use_lock else nullcontext()
        create_private_database(self.path)
        restrict_directory(directory, CACHE_FILE_PATTERN)

    def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Return the cached values. Missing keys are omitted."""
        keys_by_hash = {hash_key(key): key for key in keys}
        with _connect(self.path) as database:
            query = f"SELECT key, value FROM cache WHERE {_MATCHES_KEYS}"
            rows = database.execute(query, [json.dumps(list(keys_by_hash))])
            return {keys_by_hash[hashed_key]: value for hashed_key, value in rows}

    def _store_entries(self, entries: dict[str, bytes]) -> None:
        with _connect(self.path) as database:
            database.execute("BEGIN IMMEDIATE")
            rows = [(hash_key(key), value) for key, value in entries.items()]
            database.executemany("INSERT OR REPLACE INTO cache VALUES (?, ?)", rows)
            database.execute("COMMIT")

    def get_or_compute(
        self,
        keys: Sequence[str],
        compute: Callable[[list[str]], Sequence[bytes | None]],
        batch_size: int,
        on_progress: ProgressCallback = ignore_progress,
    ) -> list[bytes]:
        """Return a value for each key, calling `compute` on batches of the missing ones.

        Where `compute` returns None, the value is empty and is not stored, so a later call retries.
        """
        values = self.get_many(keys)
        missing_keys = [key for key in dict.fromkeys(keys) if key not in values]
        done_count = 0
        for batch_keys in batched(missing_keys, batch_size, strict=False):
            with self.lock:
                values |= self.get_many(batch_keys)
                if batch := [key for key in batch_keys if key not in values]:
                    results = zip(batch, compute(batch), strict=True)
                    computed = {key: value for key, value in results if value is not None}
                    self._store_entries(computed)
                    values |= computed
            done_count += len(batch_keys)
            on_progress(f"Computing {self.label}", done_count, len(missing_keys))
        return [values.get(key, b"") for key in keys]

    def get_or_compute_arrays(
        self,
        keys: Sequence[str],
        compute: Callable[[list[str]], np.ndarray],
        batch_size: int,
        on_progress: ProgressCallback = ignore_progress,
    ) -> np.ndarray:
        """Like `get_or_compute`, for float16 rows, [keys, width]. `keys` must not be empty."""
        rows = self.get_or_compute(
            keys,
            lambda batch: [row.tobytes() for row in compute(batch).astype(np.float16)],
            batch_size,
            on_progress,
        )
        return np.frombuffer(bytearray().join(rows), np.float16).reshape(len(keys), -1)


def compute_cache_key(*parts: str) -> str:
    """Return 16 hexadecimal digits that identify `parts`."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
