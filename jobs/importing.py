"""Imports memes from paths, from an upload, or from the demo data."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from memedesk.assets import ASSETS
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.store.formats.sources import SourceReader
from memedesk.store.memes.importer import ImportReport, MemeImporter
from memedesk.store.workspace import Workspace


def import_paths(
    workspace: Workspace,
    paths: Sequence[Path],
    image_directory: Path | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> ImportReport:
    """Import images, directories, zips and manifests. `image_directory` is searched first for images."""
    with SourceReader(image_directory) as reader:
        return MemeImporter(workspace, ", ".join(path.name for path in paths[:3])).import_rows(
            reader.read_paths(paths), on_progress
        )


def import_upload(workspace: Workspace, files: Sequence[Path]) -> ImportReport:
    """Import `files` from one temporary directory, so that a manifest can refer only to the others."""
    with TemporaryDirectory(prefix="memedesk-") as temporary_directory, SourceReader() as reader:
        for index, file in enumerate(files):
            target_path = Path(temporary_directory, file.name)
            if target_path.exists():
                target_path = target_path.with_stem(f"{target_path.stem} ({index})")
            shutil.copyfile(file, target_path)
        return MemeImporter(workspace, "upload", is_urgent=True).import_rows(
            reader.read_upload(Path(temporary_directory))
        )


def import_demo(workspace: Workspace) -> ImportReport:
    """Import the bundled demo memes."""
    with SourceReader() as reader:
        return MemeImporter(workspace, "demo", demo=True, is_urgent=True).import_rows(
            reader.read_paths([ASSETS / "demo" / "memes.jsonl"])
        )
