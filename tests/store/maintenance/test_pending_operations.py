import signal

import pytest
from command_runner import invoke_command
from helpers import write_image
from memedesk.core import MemeDeskError
from memedesk.core.runtime.files import DRAFT_PREFIX, write_file_atomically
from memedesk.store.maintenance.integrity import check_integrity
from memedesk.store.review import quarantine
from memedesk.store.workspace import Workspace
from store_helpers import find_text, list_image_directories, start_script, wait_for_exit

KILL_SCRIPT = """
import os, signal
from pathlib import Path
from helpers import submit_decision, undo_decision
from memedesk.store import media
from memedesk.store.maintenance import backup, pending_operations, purge
from memedesk.store.review import quarantine
from memedesk.store.workspace import Workspace
workspace = Workspace(directory)
{target} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
{statement}
"""


def kill_at_call(workspace, target, statement):
    """Run `statement` in a process that gets SIGKILL when it calls `target`."""
    script = KILL_SCRIPT.format(target=target, statement=statement)
    assert wait_for_exit(start_script(script, directory=workspace.directory)) == -signal.SIGKILL


@pytest.mark.parametrize(
    "target", ["media.MediaStore.delete_image", "pending_operations.remove_pre_migration_copies"]
)
def test_killed_purge_is_completed_and_can_be_repeated_by_file_name(workspace, image_names, target):
    kill_at_call(workspace, target, f"purge.purge_images(workspace, {image_names[0]!r})")
    Workspace(workspace.directory)
    assert list_image_directories(workspace, image_names[0]) == []
    assert find_text(r"red secret\|red-file", workspace.directory) == []
    output = invoke_command("purge", "red-file.png", "--yes", "--workspace", workspace.directory)
    assert output.startswith("Memes purged: 1.")


@pytest.mark.parametrize(
    "statement", ["quarantine.release_case(workspace, 'lead', 1)", "undo_decision(workspace)"]
)
def test_killed_quarantine_and_release_are_completed(workspace, image_names, statement):
    kill_at_call(workspace, "media._move_file", "submit_decision(workspace, 1, None, kind='quarantine')")
    assert list_image_directories(Workspace(workspace.directory), image_names[0]) == ["quarantine"]
    kill_at_call(workspace, "media._move_file", statement)
    assert list_image_directories(Workspace(workspace.directory), image_names[0]) == ["images"]
    assert check_integrity(workspace) == []
    with pytest.raises(MemeDeskError, match="Nothing was purged"):
        quarantine.purge_case(workspace, 1)


def test_only_the_drafts_of_dead_processes_are_removed(workspace, image_names, tmp_path):
    new_image, output = write_image(tmp_path / "new.png", "pink"), tmp_path / "backups" / "backup.zip"
    with (
        write_file_atomically(output.with_name("live")) as first_draft,
        write_file_atomically(workspace.directory / "live") as second_draft,
    ):
        first_draft.write_text("live"), second_draft.write_text("live")
        kill_at_call(
            workspace, "backup._copy_image", f"backup.create_backup(workspace, Path({str(output)!r}))"
        )
        kill_at_call(workspace, "os.fsync", f"workspace.media.add_image(Path({str(new_image)!r}))")
        assert len(list(tmp_path.rglob(f"{DRAFT_PREFIX}*"))) == 4
        invoke_command("backup", "--out", output, "--workspace", workspace.directory)
        assert set(tmp_path.rglob(f"{DRAFT_PREFIX}*")) == {first_draft.parents[1], second_draft.parents[1]}
    assert sorted(path.name for path in output.parent.iterdir()) == ["backup.zip", "live"]
