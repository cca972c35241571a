"""Resolves a manifest row's image reference to a file."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PureWindowsPath

from memedesk.store.formats.manifests import read_manifest
from memedesk.store.formats.rows import ManifestRow


def _parse_path(image: str) -> PureWindowsPath:
    return PureWindowsPath(image.replace("\0", ""))  # Accepts both path separators.


def get_base_name(image: str) -> str:
    """Return the file name of `image`, without the prefix that Label Studio adds to an upload."""
    name = _parse_path(image).name
    return re.sub(r"^[0-9a-f]{8}-", "", name) if image.startswith("data/upload/") else name


class ImageResolver:
    """Resolves the image references of one manifest.

    Args:
        image_directory: Searched before the manifest's directory.
        sandbox_directory: If set, only files inside it or inside `image_directory` are returned.
        files_by_name: The files that were imported with the manifest.
    """

    def __init__(
        self,
        manifest_path: Path,
        image_directory: Path | None,
        sandbox_directory: Path | None,
        files_by_name: Mapping[str, Sequence[Path]],
    ) -> None:
        parent = manifest_path.parent
        self._manifest_path, self._files_by_name = manifest_path, files_by_name
        self._search_roots = [*filter(None, [image_directory]), parent, parent / "images", parent / "img"]
        self._allowed_roots = (
            [root.resolve() for root in (sandbox_directory, image_directory) if root]
            if sandbox_directory
            else None
        )

    def _find_first_file(self, candidates: Iterable[Path]) -> Path | None:
        for path in candidates:
            with suppress(OSError):  # A name that is too long counts as missing.
                if path.is_file() and (
                    not self._allowed_roots or any(map(path.resolve().is_relative_to, self._allowed_roots))
                ):
                    return path
        return None

    @cached_property
    def _reference_counts(self) -> Counter[str]:
        """The number of distinct image references in the manifest that have each base name."""
        references = {row.image for row in read_manifest(self._manifest_path) if row.image}
        return Counter(map(get_base_name, references))

    def resolve_image(self, row: ManifestRow) -> Path | None:
        """Return the file that `row.image` refers to, or None if it is missing or ambiguous."""
        if not row.image:
            return None
        # A MemeDesk export also has `stored_image`, the image's path relative to its workspace.
        references = [str(path) for path in (row.extra.get("stored_image"), row.image) if path]
        if path := self._find_first_file(
            root / _parse_path(reference).as_posix()
            for reference in references
            for root in self._search_roots
        ):
            return path
        # Fall back to the base name, if it identifies one reference and one file.
        base_name = get_base_name(row.image)
        matching_files = self._files_by_name.get(base_name, ())
        names = dict.fromkeys((_parse_path(row.image).name, base_name))
        candidates = [root / name for name in names if name not in references for root in self._search_roots]
        path = self._find_first_file([*candidates, *(matching_files if len(matching_files) == 1 else ())])
        # Checked last, because counting the references reads the whole manifest again.
        return path if path and self._reference_counts[base_name] <= 1 else None
