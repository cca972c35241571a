import os
import subprocess
import zipfile

import pytest
from helpers import submit_decision, write_image
from memedesk.core.domain.enums import DecisionKind
from memedesk.core.runtime.cache import DiskCache
from memedesk.jobs.exporting import Exporter
from memedesk.store.database.engine import DATABASE_FILE_NAME
from memedesk.store.maintenance import purge
from memedesk.store.maintenance.backup import create_backup
from memedesk.store.reporting.export import ExportScope
from memedesk.store.workspace import Workspace
from store_helpers import import_colors, list_image_directories


@pytest.fixture
def permissive_umask():
    previous_umask = os.umask(0)
    yield
    os.umask(previous_umask)


def list_public_paths(root):
    """Lock files are empty."""
    return [
        path for path in (root, *root.rglob("*")) if path.stat().st_mode & 0o077 and path.suffix != ".lock"
    ]


def test_new_files_are_private_whatever_the_umask(permissive_umask, tmp_path):
    workspace = Workspace(tmp_path / "data" / "workspace")
    import_colors(workspace, tmp_path)
    workspace.media.get_thumbnail_file(purge.find_image_to_purge(workspace, "red")[0])
    submit_decision(workspace, 2, None, kind=DecisionKind.QUARANTINE)
    DiskCache(tmp_path / "data/cache/features", "ocr").get_or_compute(["key"], lambda keys: [b"text"], 1)
    for name in ("backup", "backup.zip"):
        create_backup(workspace, tmp_path / "data" / name)
    for export_format, name in (
        ("csv", "a.csv"),
        ("parquet", "a.pq"),
        ("imagefolder", "a"),
        ("harmeme", "a.zip"),
    ):
        Exporter(workspace, export_format, ExportScope("all")).write(tmp_path / "data/exports" / name)
    assert (workspace.directory / f"{DATABASE_FILE_NAME}-wal").exists()
    assert list_public_paths(tmp_path / "data") == []
    with zipfile.ZipFile(tmp_path / "data/backup.zip") as archive:
        assert {entry.external_attr >> 16 & 0o077 for entry in archive.infolist()} == {0}


def test_directory_with_unrelated_files_keeps_its_mode(permissive_umask, tmp_path):
    directory = tmp_path / "project"
    unrelated_file = write_image(directory / "images" / "holiday.png")
    import_colors(Workspace(directory), tmp_path)
    Exporter(Workspace(directory), "csv", ExportScope("all")).write(directory / "labels.csv")
    assert set(list_public_paths(directory)) == {directory, unrelated_file.parent, unrelated_file}


@pytest.mark.parametrize("released_directory", ["workspace-0005"], indirect=True)
def test_upgrade_restricts_modes_and_repairs_earlier_crashes(released_directory):
    for name in ("database.sql", "all.jsonl", "history.jsonl"):
        (released_directory / name).unlink()
    (hidden_file,) = (released_directory / "quarantine").iterdir()
    (released_directory / "images/4b").mkdir()
    hidden_file.rename(released_directory / "images/4b" / hidden_file.name)
    for directory in (released_directory, released_directory / "images/4b"):
        (directory / f".{'a' * 32}.draft").write_text("partial")
    subprocess.run(["chmod", "-R", "go+rX", released_directory], check=True)
    workspace = Workspace(released_directory)
    assert (list_public_paths(released_directory), list(released_directory.rglob("*.draft"))) == ([], [])
    assert list_image_directories(workspace, hidden_file.name) == ["quarantine"]
