"""Imports manifest rows. A meme is identified by its image and its external id; a missing id matches any."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from memedesk.core.domain.enums import ReviewState
from memedesk.core.domain.meme import normalize_entity_name
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.store.database.dialect import expand_json_array, match_boolean_unindexed
from memedesk.store.database.schema import IS_VISIBLE, batches, imported_labels, memes, mentions
from memedesk.store.formats.rows import ManifestRow, RejectedRow
from memedesk.store.maintenance.pending_operations import requeue_analysis
from memedesk.store.media import StoredImage
from memedesk.store.memes.image_aliases import resolve_aliases
from memedesk.store.memes.image_loader import MAX_CACHED_IMAGES, ImageLoader, ImageRow
from memedesk.store.memes.merging import build_label_rows, get_flag_reason, merge_row
from memedesk.store.memes.ranks import get_front_rank
from memedesk.store.workspace import Workspace
from sqlalchemy import JSON, Connection, Table, bindparam, func, insert, select

# Short enough that a moderator's decision never waits long for the write lock.
ROWS_PER_TRANSACTION = 500
IMAGE_THREAD_COUNT = 8
HIDDEN_STATE_MESSAGES = {
    ReviewState.PURGED: "was purged from the workspace",
    ReviewState.QUARANTINED: "is in quarantine",
}
_MEMES_BY_IMAGE = select(memes).where(memes.c.picture == bindparam("picture"))
# The memes of one image are all hidden, or none is.
_REVIEW_STATE = _MEMES_BY_IMAGE.with_only_columns(memes.c.review).limit(1)
_MEMES_BY_IMAGE_AND_ID = _MEMES_BY_IMAGE.where(memes.c.external_id.is_not_distinct_from(bindparam("id")))
_EXISTING_EXTERNAL_IDS = select(memes.c.external_id).where(
    memes.c.external_id.in_(bindparam("ids", expanding=True))
)
_MAX_MEME_ID = select(func.max(memes.c.id))
_IMAGE_NAMES, _IMAGE_MEMES = expand_json_array(bindparam("image_names", type_=JSON)), memes.alias()
_FIRST_MEME_ID = (
    select(_IMAGE_MEMES.c.id)
    .where(_IMAGE_MEMES.c.picture == _IMAGE_NAMES.c.value)
    .order_by(_IMAGE_MEMES.c.external_id.nulls_first())
    .limit(1)
)
# Selects whether each stored image matches a row with any id: it is hidden, or has a meme without an id.
_FIRST_MEMES = select(memes.c.picture, memes.c.external_id.is_(None) | ~IS_VISIBLE).join_from(
    _IMAGE_NAMES, memes, memes.c.id == _FIRST_MEME_ID.correlate(_IMAGE_NAMES).scalar_subquery()
)


def _insert_bulk(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    """Use RETURNING, so that SQLAlchemy batches `rows`: each statement adds a full-text index segment."""
    if rows:
        connection.execute(insert(table).returning(*table.primary_key), rows)


def _resolve_images(connection: Connection, image_rows: list[ImageRow]) -> list[ImageRow]:
    images = resolve_aliases(connection, [(row.id, image) for row, image in image_rows])
    return [(row, image) for (row, _), image in zip(image_rows, images, strict=True)]


@dataclass
class ImportReport:
    """`known` counts the rows that matched a stored meme. `batch` is None if no meme was added."""

    added_count: int = 0
    matched_count: int = 0
    batch: int | None = None
    rejected: list[RejectedRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = (
            f"{self.added_count} added, {self.matched_count} already known, {len(self.rejected)} refused."
        )
        batch = [f"The new memes are batch {self.batch}."] if self.batch else []
        rejections = (f"Refused {row.location}: {row.cause}" for row in self.rejected)
        return "\n".join([counts, *batch, *rejections, *(f"Note on {warning}" for warning in self.warnings)])


class MemeImporter:
    """One import, whose new memes form the batch `name`. If `is_urgent`, they head both queues."""

    def __init__(
        self, workspace: Workspace, name: str, *, demo: bool = False, is_urgent: bool = False
    ) -> None:
        self.workspace, self.name, self.demo = workspace, name.encode(errors="replace").decode(), demo
        self.rank = get_front_rank() if is_urgent else 0
        self.report = ImportReport()
        self._image_loader = ImageLoader(workspace)
        self._meme_ids_by_name: dict[str, dict[str, int]] = {}  # by stored image name, then by file name

    def import_rows(
        self, rows: Iterable[ManifestRow | RejectedRow], on_progress: ProgressCallback = ignore_progress
    ) -> ImportReport:
        """Add or merge `rows`, and commit every `ROWS_PER_TRANSACTION`. Repeating an import resumes it."""
        report = self.report
        # Decoding, hashing and disk I/O release the GIL.
        with ThreadPoolExecutor(IMAGE_THREAD_COUNT) as executor:
            for chunk in batched(rows, ROWS_PER_TRANSACTION, strict=False):
                image_rows, rejected_rows = self._image_loader.store_images(chunk, executor)
                report.rejected += rejected_rows
                if len(self._meme_ids_by_name) > MAX_CACHED_IMAGES:
                    self._meme_ids_by_name.clear()
                with self.workspace.begin_write() as connection:
                    self._add_rows(connection, _resolve_images(connection, image_rows))
                on_progress("Importing", report.added_count + report.matched_count + len(report.rejected), 0)
        return report

    def _add_warning(self, row: ManifestRow, warning: str | None) -> None:
        if warning:
            self.report.warnings.append(f"{row.location}: {warning}")

    def _add_rows(self, connection: Connection, image_rows: list[ImageRow]) -> None:
        """Bulk-insert the rows that can match no meme. Look up any other after inserting those before it."""
        existing_ids = set(
            connection.scalars(_EXISTING_EXTERNAL_IDS, {"ids": [row.id for row, _ in image_rows if row.id]})
        )
        first_memes = connection.execute(
            _FIRST_MEMES, {"image_names": [image.name for _, image in image_rows]}
        )
        matches_any_id, new_rows = {name: is_wildcard for name, is_wildcard in first_memes}, []
        for repaired_name in self._image_loader.written_names & matches_any_id.keys():
            requeue_analysis(connection, repaired_name)
        for row, image in image_rows:
            if (
                row.id in existing_ids
                or matches_any_id.get(image.name)
                or (not row.id and image.name in matches_any_id)
            ):
                self._insert_memes(connection, new_rows)
                new_rows = [(row, image)] if self._reject_or_merge(connection, row, image) else []
            else:
                self._add_warning(row, row.warning)
                new_rows.append((row, image))
            existing_ids.update([row.id] if row.id else ())
            matches_any_id[image.name] = matches_any_id.get(image.name) or not row.id
        self._insert_memes(connection, new_rows)

    def _reject_or_merge(self, connection: Connection, row: ManifestRow, image: StoredImage) -> bool:
        """Reject the row, or merge it into a stored meme. Return True if it is a new meme instead."""
        state = connection.scalar(_REVIEW_STATE, {"picture": image.name})
        if state and state in HIDDEN_STATE_MESSAGES:
            media = self.workspace.media
            (media.delete_image if state == ReviewState.PURGED else media.quarantine_image)(image.name)
            self.report.rejected.append(
                RejectedRow(row.location, f"this image {HIDDEN_STATE_MESSAGES[state]}")
            )
            return False
        self._add_warning(row, row.warning)
        if meme := self._find_matching_meme(connection, row, image):
            merge_row(connection, row, meme, self._add_warning)
            self.report.matched_count += 1
            return False
        # The review queue's index on `demo` would scan every meme for each row.
        same_id_query = select(memes.c.demo).where(
            memes.c.external_id == row.id, match_boolean_unindexed(memes.c.demo, self.demo)
        )
        if row.id and connection.execute(same_id_query.limit(1)).first():
            self._add_warning(row, f"the id {row.id} is also on another image, so this is a separate meme")
        return True

    def _insert_memes(self, connection: Connection, new_rows: list[ImageRow]) -> None:
        if not new_rows:
            return
        self.report.batch = self.report.batch or connection.scalar(
            insert(batches).returning(batches.c.id), {"name": self.name}
        )
        common_values = {"batch_id": self.report.batch, "demo": self.demo, "rank": self.rank}
        meme_rows, label_rows, mention_rows = [], [], []
        for meme_id, (row, image) in enumerate(new_rows, (connection.scalar(_MAX_MEME_ID) or 0) + 1):
            values = {
                "id": meme_id,
                "external_id": row.id,
                "picture": image.name,
                "animated": image.is_animated,
                "image_name": row.image,
                "text": row.text,
                "caption": row.caption,
                "entities": row.entities,
                "extra": row.extra,
                "flag": get_flag_reason(row.extra),
                "to_group": row.text is not None,
            }
            meme_rows.append(common_values | values)
            self._meme_ids_by_name.pop(image.name, None)
            label_rows += build_label_rows(row, meme_id, {}, self._add_warning)
            mention_rows += [
                {"entity_key": normalize_entity_name(name), "meme_id": meme_id} for name in row.entities or ()
            ]
        for table, rows in ((memes, meme_rows), (imported_labels, label_rows), (mentions, mention_rows)):
            _insert_bulk(connection, table, rows)
        self.report.added_count += len(new_rows)

    def _find_matching_meme(self, connection: Connection, row: ManifestRow, image: StoredImage) -> Any:
        """Return the stored meme that `row` describes, or None. A missing id matches any id."""
        for external_id in dict.fromkeys((row.id, None)):
            rows = connection.execute(_MEMES_BY_IMAGE_AND_ID, {"picture": image.name, "id": external_id})
            if matches := [meme for meme in rows if meme.demo == self.demo]:
                return min(matches, key=lambda meme: meme.image_name != row.image)
        if row.id:
            return None
        if (meme_ids := self._meme_ids_by_name.get(image.name)) is None:
            meme_ids = self._meme_ids_by_name[image.name] = {}
            for meme in connection.execute(_MEMES_BY_IMAGE, {"picture": image.name}):
                if meme.demo == self.demo:
                    meme_ids.setdefault(meme.image_name, meme.id)
        meme_id = meme_ids.get(row.image or "") or next(iter(meme_ids.values()), None)
        return meme_id and connection.execute(select(memes).where(memes.c.id == meme_id)).one()
