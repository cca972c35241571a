"""The first stage of an import: stores the rows' image files, outside any write transaction."""

from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

from memedesk.core.errors import MemeDeskError
from memedesk.store.formats.rows import ManifestRow, RejectedRow
from memedesk.store.media import StoredImage
from memedesk.store.memes.image_aliases import find_import_path
from memedesk.store.workspace import Workspace

MAX_CACHED_IMAGES = 50_000
ImageRow = tuple[ManifestRow, StoredImage]


class ImageLoader:
    """Reads each source file once, however many rows refer to it.

    Attributes:
        written_names: The images whose files the last `store_images` wrote, as new or as repaired.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.written_names: set[str] = set()
        self._results: dict[Path, StoredImage | str] = {}  # A string is an error message.

    def store_images(
        self, rows: Sequence[ManifestRow | RejectedRow], executor: Executor
    ) -> tuple[list[ImageRow], list[RejectedRow]]:
        """Return the usable rows with their stored images, and the rejected rows, each in input order."""
        self.written_names.clear()
        if len(self._results) > MAX_CACHED_IMAGES:
            self._results.clear()
        paths = {row.path for row in rows if isinstance(row, ManifestRow) and row.path}
        new_paths = [path for path in paths if path not in self._results]
        self._results.update(zip(new_paths, executor.map(self._store_image, new_paths), strict=True))
        image_rows, rejected_rows = [], []
        for row in rows:
            if isinstance(row, RejectedRow):
                rejected_rows.append(row)
            elif isinstance(
                result := self._results[row.path] if row.path else row.missing_image_message, str
            ):
                rejected_rows.append(RejectedRow(row.location, result))
            else:
                image_rows.append((row, result))
        return image_rows, rejected_rows

    def _store_image(self, path: Path) -> StoredImage | str:
        try:
            return self.workspace.media.add_image(path, self._find_target_path)
        except MemeDeskError as error:
            return str(error)

    def _find_target_path(self, image_name: str) -> Path | None:
        if path := find_import_path(self.workspace, image_name):
            self.written_names.add(image_name)
        return path
