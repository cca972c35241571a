import os
from pathlib import Path

from helpers import write_image
from memedesk.ui.server.temporary_files import PREFIX, create_temporary_directory


def test_an_upload_is_stored_in_a_private_directory(server):
    (path,) = server.lead.post("/gradio_api/upload", files={"files": ("a.png", b"content")}).json()
    (directory,) = [parent for parent in Path(path).parents if parent.name.startswith(PREFIX)]
    assert (directory.stat().st_mode & 0o777, directory.stat().st_uid) == (0o700, os.getuid())


def test_only_the_temporary_files_of_a_dead_server_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with create_temporary_directory() as running_directory:
        orphaned_file = write_image(tmp_path / f"{PREFIX}killed" / "files" / "export.png")
        with create_temporary_directory():
            assert (running_directory.exists(), orphaned_file.exists()) == (True, False)
    assert list(tmp_path.iterdir()) == []
