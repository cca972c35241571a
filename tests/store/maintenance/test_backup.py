import resource
import shutil
import threading

import pytest
from command_runner import invoke_command
from helpers import submit_decision
from memedesk.core.domain.enums import DecisionKind
from memedesk.store.maintenance import backup, purge
from memedesk.store.maintenance.backup import create_backup
from memedesk.store.maintenance.integrity import check_integrity
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.review import quarantine
from memedesk.store.workspace import Workspace
from store_helpers import find_text, run_cli_with_limit


def test_backup_taken_during_writes_can_be_restored(released_directory, tmp_path):
    workspace, stop_event = Workspace(released_directory), threading.Event()
    (released_directory / "settings.toml").write_text('caption_prompt = "Say."')

    def submit_until_stopped():
        while not stop_event.wait(0.002):
            submit_decision(workspace, 3, None, kind=DecisionKind.SKIP)

    writer = threading.Thread(target=submit_until_stopped)
    writer.start()
    try:
        invoke_command("backup", "--out", tmp_path / "copy", "--workspace", released_directory)
    finally:
        stop_event.set()
        writer.join()
    expected = list(export_records(workspace, ExportScope("all")))
    shutil.rmtree(released_directory)
    restored = Workspace(tmp_path / "copy")
    assert check_integrity(restored) == []
    assert list(export_records(restored, ExportScope("all"))) == expected
    assert (restored.directory / "settings.toml").exists()


@pytest.mark.parametrize("copied_count", [0, 1, 2])
@pytest.mark.parametrize("operation", ["quarantine", "release", "purge"])
def test_backup_is_consistent_after_a_concurrent_operation(
    workspace, image_names, tmp_path, monkeypatch, operation, copied_count
):
    submit_decision(workspace, 2, None, kind=DecisionKind.QUARANTINE)
    operations = {
        "quarantine": lambda: submit_decision(workspace, 1, None, kind=DecisionKind.QUARANTINE),
        "release": lambda: quarantine.release_case(workspace, "lead", 1),
        "purge": lambda: purge.purge_images(workspace, image_names[0]),
    }
    copy_image, calls = backup._copy_image, []

    def copy_after_operation(*arguments):
        if len(calls) == copied_count:
            operations[operation]()
        calls.append(arguments)
        return copy_image(*arguments)

    monkeypatch.setattr(backup, "_copy_image", copy_after_operation)
    assert create_backup(workspace, tmp_path / "backup") == []
    assert len(list((tmp_path / "backup").rglob("*.png"))) == (2 if operation == "purge" else 3)
    assert bool(find_text("red secret", tmp_path / "backup")) == (operation != "purge")
    assert check_integrity(Workspace(tmp_path / "backup")) == []


@pytest.mark.parametrize("size_limit", [100_000, 1_000_000])
def test_backup_onto_a_full_disk_names_the_cause(workspace, image_names, tmp_path, size_limit):
    (workspace.directory / "models").mkdir()
    (workspace.directory / "models" / "weights").write_bytes(bytes(2_000_000))
    arguments = ("backup", "--out", tmp_path / "output" / "backup.zip", "--workspace", workspace.directory)
    result = run_cli_with_limit(resource.RLIMIT_FSIZE, size_limit, *arguments)
    assert (result.returncode, "disk space" in result.stderr, "Traceback" in result.stderr) == (
        2,
        True,
        False,
    )
    assert list((tmp_path / "output").iterdir()) == []
