"""Reads images, directories, zip archives and manifests as rows with resolved image paths."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from memedesk.core.domain.meme import Labels
from memedesk.core.errors import MemeDeskError
from memedesk.core.media.images import is_image_file
from memedesk.store.formats.archives import extract_archive
from memedesk.store.formats.image_resolver import ImageResolver, get_base_name
from memedesk.store.formats.limits import MAX_REJECTED_RATIO, MAX_REJECTED_ROWS
from memedesk.store.formats.manifests import READERS, read_manifest
from memedesk.store.formats.rows import ManifestRow, RejectedRow, parse_record

HIDDEN_PREFIXES = (".", "__MACOSX", "~$")


def _build_image_row(path: Path, name: str, labels: Labels) -> ManifestRow:
    display_name = os.fsencode(name).decode(errors="replace")
    return ManifestRow(display_name, image=display_name, path=path, labels=labels)


def _parse_directory_labels(image_path: Path) -> Labels:
    """Return the labels in the name of the image's directory, such as `not_harmful`, if any."""
    directory = image_path.absolute().parent.name
    row = (
        parse_record(directory, {"label": directory})
        if "harm" in directory.lower() or "hate" in directory.lower()
        else None
    )
    return row.labels if isinstance(row, ManifestRow) else Labels()


class SourceReader(ExitStack):
    """A context manager: rows can refer to extracted files, which are deleted on exit.

    Args:
        image_directory: Searched first for the images that manifests refer to.
    """

    def __init__(self, image_directory: Path | None = None) -> None:
        super().__init__()
        self._image_directory = image_directory

    def __enter__(self) -> Self:
        return self

    def read_paths(self, paths: Sequence[Path]) -> Iterator[ManifestRow | RejectedRow]:
        """Yield the rows of each of `paths`, in order. Errors are yielded as `RejectedRow`s."""
        for path in paths:
            if path.is_dir():
                yield from self._read_directory(path, sandbox_directory=None)
            elif not path.exists():
                yield RejectedRow(str(path), "there is no such file or directory")
            elif path.suffix.lower() in READERS:
                yield from self._read_manifest(path, None, {})
            elif path.suffix.lower() == ".zip":
                directory = Path(self.enter_context(TemporaryDirectory(prefix="memedesk-")))
                yield from self._extract_archive(path, directory)
                yield from self._read_directory(directory, sandbox_directory=directory)
            else:
                yield _build_image_row(path, path.name, Labels())

    def read_upload(self, directory: Path) -> Iterator[ManifestRow | RejectedRow]:
        """Yield the rows of the uploaded files in the temporary `directory`.

        Each file was selected explicitly, so hidden and unrecognized files yield rows too. A manifest
        cannot refer to a file outside `directory`.
        """
        for path in sorted(directory.iterdir()):
            if path.suffix.lower() == ".zip":
                yield from self._extract_archive(path, directory / f"{path.stem} (zip)")
            elif path.name.startswith(HIDDEN_PREFIXES) or not (
                path.suffix.lower() in READERS or is_image_file(path)
            ):
                yield _build_image_row(path, path.name, Labels())
        yield from self._read_directory(directory, sandbox_directory=directory)

    def _extract_archive(self, path: Path, directory: Path) -> Iterator[RejectedRow]:
        try:
            extract_archive(path, directory)
        except MemeDeskError as error:
            # A partial extraction could hold images without their manifest.
            shutil.rmtree(directory, ignore_errors=True)
            yield RejectedRow(path.name, str(error))

    def _read_directory(
        self, root: Path, sandbox_directory: Path | None
    ) -> Iterator[ManifestRow | RejectedRow]:
        """Yield the rows of the manifests under `root`, then the images that no manifest refers to."""
        files = sorted(
            path
            for path in root.rglob("*")
            if path.is_file()
            and not any(part.startswith(HIDDEN_PREFIXES) for part in path.relative_to(root).parts)
        )
        files_by_name: dict[str, list[Path]] = defaultdict(list)
        for path in files:
            files_by_name[path.name].append(path)
        referenced_paths: set[Path] = set()
        for manifest in (path for path in files if path.suffix.lower() in READERS):
            for row in self._read_manifest(manifest, sandbox_directory, files_by_name):
                if isinstance(row, ManifestRow) and row.path:
                    referenced_paths.add(row.path.resolve())
                elif row.image:  # A rejected row's image must not be imported without its labels.
                    referenced_paths.update(
                        path.resolve() for path in files_by_name.get(get_base_name(row.image), ())
                    )
                yield row
        for path in files:
            if (
                path.suffix.lower() not in READERS
                and path.resolve() not in referenced_paths
                and is_image_file(path)
            ):
                yield _build_image_row(path, path.relative_to(root).as_posix(), _parse_directory_labels(path))

    def _read_manifest(
        self, path: Path, sandbox_directory: Path | None, files_by_name: Mapping[str, Sequence[Path]]
    ) -> Iterator[ManifestRow | RejectedRow]:
        resolver, unusable_count = (
            ImageResolver(path, self._image_directory, sandbox_directory, files_by_name),
            0,
        )
        for row_count, row in enumerate(read_manifest(path), 1):
            row = replace(row, path=resolver.resolve_image(row)) if isinstance(row, ManifestRow) else row
            yield row
            # Each unusable row costs time, and memory for its line of the report.
            unusable_count += isinstance(row, RejectedRow) or not (row.path or row.text)
            if unusable_count > max(MAX_REJECTED_ROWS, MAX_REJECTED_RATIO * (row_count - unusable_count)):
                cause = f"{unusable_count:,} of its first {row_count:,} rows are unusable"
                yield RejectedRow(path.name, f"{cause}, so nothing after {row.location} was read")
                return
