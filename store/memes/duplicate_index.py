"""Assigns an image to a duplicate group without rereading every group that has the same text."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from memedesk.core.media.fingerprints import MAX_PDQ_DISTANCE, compute_hamming_distances
from memedesk.store.database.schema import duplicate_groups
from sqlalchemy import Connection, bindparam, insert, select

_GROUPS_SINCE = (
    select(duplicate_groups.c.id, duplicate_groups.c.picture, duplicate_groups.c.pdq)
    .where(
        duplicate_groups.c.text_key == bindparam("text_key"), duplicate_groups.c.id >= bindparam("first_id")
    )
    .order_by(duplicate_groups.c.id)
)
_FIRST_GROUP_SINCE = _GROUPS_SINCE.limit(1)


class DuplicateGroupIndex:
    """An in-memory cache of the groups of one text key. Use it only inside a write transaction."""

    def __init__(self, text_key: bytes) -> None:
        self.text_key = text_key
        self._clear()

    def _clear(self) -> None:
        self.last_group: Any = None
        self.hashed_groups: list[Any] = []
        self.packed_hashes = bytearray()
        self.unhashed_groups: dict[str, Any] = {}  # by image name

    def _is_stored(self, connection: Connection, group: Any) -> bool:
        """A purge or a rollback deletes groups, and SQLite may then reuse their ids."""
        parameters = {"text_key": self.text_key, "first_id": group.id}
        return connection.execute(_FIRST_GROUP_SINCE, parameters).first() == group

    def _load_new_groups(self, connection: Connection) -> None:
        if self.last_group and not self._is_stored(connection, self.last_group):
            self._clear()
        first_id = self.last_group.id + 1 if self.last_group else 0
        for group in connection.execute(_GROUPS_SINCE, {"text_key": self.text_key, "first_id": first_id}):
            self.last_group = group
            if group.pdq is None:
                self.unhashed_groups.setdefault(group.picture, group)
            else:
                self.hashed_groups.append(group)
                self.packed_hashes += group.pdq

    def _find_nearest_group(self, image_name: str, pdq_hash: bytes | None) -> Any:
        if pdq_hash is None:
            return self.unhashed_groups.get(image_name)
        hash_words = np.frombuffer(self.packed_hashes, np.uint64).reshape(-1, len(pdq_hash) // 8).T
        distances = compute_hamming_distances(pdq_hash, hash_words)
        is_match = distances.size and distances.min() <= MAX_PDQ_DISTANCE
        return self.hashed_groups[distances.argmin()] if is_match else None

    def assign_group(self, connection: Connection, image_name: str, pdq_hash: bytes | None) -> int:
        """Return the id of the nearest or a new group. With no `pdq_hash`, only the same file matches."""
        self._load_new_groups(connection)
        if (group := self._find_nearest_group(image_name, pdq_hash)) is None:
            values = {"text_key": self.text_key, "picture": image_name, "pdq": pdq_hash}
            return connection.execute(
                insert(duplicate_groups).returning(duplicate_groups.c.id), values
            ).scalar_one()
        if self._is_stored(connection, group):
            return group.id
        self._clear()
        return self.assign_group(connection, image_name, pdq_hash)


@lru_cache(256)
def get_group_index(workspace_directory: Path, text_key: bytes) -> DuplicateGroupIndex:
    """Return this process's cached index for the workspace and `text_key`."""
    return DuplicateGroupIndex(text_key)
