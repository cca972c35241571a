import sqlite3
import threading
import time
from contextlib import closing

import pytest
from command_runner import invoke_command
from helpers import (
    build_fake_analysis,
    build_fake_embeddings,
    complete_pending_analyses,
    get_queue_order,
    submit_decision,
    write_image,
    write_jsonl,
)
from memedesk.core import MemeDeskError, Settings
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import Labels
from memedesk.core.runtime.cache import DiskCache, compute_cache_key
from memedesk.jobs.importing import import_paths
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.database.schema import duplicate_groups, meme_embeddings
from memedesk.store.maintenance import pending_operations, purge
from memedesk.store.maintenance.cache_keys import build_pair_key
from memedesk.store.maintenance.integrity import check_integrity
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.review import claims
from memedesk.store.review.items import load_review_item
from memedesk.store.workspace import Workspace
from store_helpers import find_text, list_image_directories


def test_purge_leaves_only_a_stub(workspace, tmp_path):
    rows = [
        {
            "id": name,
            "image": str(write_image(tmp_path / "secret.png")),
            "text": "secret",
            "hero": ["secret"],
            "flag_reason": "secret",
        }
        for name in "ab"
    ]
    manifest = write_jsonl(tmp_path / "m.jsonl", rows)
    import_paths(workspace, [manifest])
    complete_pending_analyses(workspace, build_fake_embeddings, text="secret", entities=("secret", "b"))
    group_duplicates(workspace)
    submit_decision(
        workspace, 1, Labels(Verdict.HARMFUL, roles={"secret": "hero"}), prediction_id=1, note="secret"
    )
    image = load_review_item(workspace, "first", 1).image
    workspace.media.get_display_file(image), workspace.media.get_thumbnail_file(image.name)

    assert invoke_command("purge", "a", "--yes", "--workspace", workspace.directory).startswith(
        "Memes purged: 2."
    )
    assert not AnalysisQueue(workspace).complete_meme(2, *build_fake_analysis("secret"))
    assert len(import_paths(workspace, [manifest]).rejected) == 2
    with pytest.raises(MemeDeskError, match="not in the workspace"):
        submit_decision(workspace, 2, Labels(Verdict.HARMFUL))
    (stub,) = export_records(workspace, ExportScope("history"))
    assert (stub["id"], stub["reviewer"], stub["model_seen"]) == ("a", "first", "v1")
    assert (list(export_records(workspace, ExportScope("all"))), get_queue_order(workspace)) == ([], [])
    with workspace.begin_read() as connection:
        assert [
            connection.execute(table.select()).all() for table in (meme_embeddings, duplicate_groups)
        ] == [[], []]
    files = [path for path in workspace.directory.rglob("*") if path.is_file()]
    assert not [path for path in files if ".png" in path.name or b"secret" in path.read_bytes()]


def test_purge_deletes_the_pre_migration_copy(released_directory):
    workspace = Workspace(released_directory)
    purge.purge_images(workspace, purge.find_image_to_purge(workspace, "007")[0])
    assert not [path for path in released_directory.glob("*.sqlite*") if b"lettuce" in path.read_bytes()]


def test_purge_erases_only_the_memes_cache_entries(workspace, image_names, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMEDESK_CACHE", str(tmp_path / "cache"))
    directory = tmp_path / "cache/features"
    red_hash, green_hash, _ = (name.partition(".")[0] for name in image_names)
    complete_pending_analyses(workspace, text="other words")
    entries = [
        (DiskCache(directory, "captions"), red_hash, green_hash),
        (DiskCache(directory, "readings"), "red secret caption", "green secret"),
        (
            DiskCache(workspace.features_directory, "features"),
            build_pair_key("red secret", "a snail"),
            "green secret",
        ),
    ]
    for cache, *keys in entries:
        cache.get_or_compute(keys, lambda _: [b"red secret caption", b"green caption"], 2)
    with (
        closing(sqlite3.connect(directory / f"texts-{compute_cache_key('texts')}.sqlite")) as database,
        database,
    ):
        database.execute("CREATE TABLE cache (key TEXT PRIMARY KEY, value BLOB NOT NULL)")
        rows = [("red secret", b"vector"), ("green secret", b"green caption")]
        database.executemany("INSERT INTO cache VALUES (?, ?)", rows)  # Plain keys, as version 0 had.

    purge.purge_images(workspace, image_names[0])
    assert find_text("red secret", workspace.directory, directory) == []
    for cache, *keys in [*entries, (DiskCache(directory, "texts"), "red secret", "green secret")]:
        assert cache.get_many(keys) == {keys[1]: b"green caption"}


def test_purge_during_a_read_blocks_no_writer_and_is_completed_later(workspace, image_names, monkeypatch):
    def decide_during_retry(_):
        with closing(sqlite3.connect(workspace.database.path, timeout=0)) as database:
            database.execute("BEGIN IMMEDIATE")
        submit_decision(workspace, 2, Labels(Verdict.HARMFUL))
        monkeypatch.setattr(purge.time, "monotonic", lambda: float("inf"))

    open_export = export_records(workspace, ExportScope("all"))
    next(open_export)
    monkeypatch.setattr(purge.time, "sleep", decide_during_retry)
    with pytest.raises(purge.IncompletePurgeError):
        purge.purge_images(workspace, image_names[0])
    monkeypatch.undo()
    assert list_image_directories(workspace, image_names[0]) == []
    assert find_text("red secret", workspace.directory)
    assert check_integrity(workspace) == ["a purge, quarantine or release is incomplete"]

    open_export.close()
    supervisor = ProcessSupervisor(Settings(workspace=workspace.directory), workspace)
    threading.Thread(target=supervisor._poll_pending_operations, daemon=True).start()
    deadline = time.monotonic() + 30
    while check_integrity(workspace) and time.monotonic() < deadline:
        time.sleep(0.1)
    supervisor.stop()
    assert (check_integrity(workspace), find_text("red secret", workspace.directory)) == ([], [])


def test_large_database_is_vacuumed_only_without_active_claims(workspace, image_names, monkeypatch):
    monkeypatch.setattr(pending_operations, "MAX_SHORT_VACUUM_BYTES", 0)
    monkeypatch.setattr(purge, "PURGE_TIMEOUT_SECONDS", 0)
    with closing(sqlite3.connect(workspace.database.path)) as database:  # Leaves a copy in unused space.
        database.executescript(
            "PRAGMA secure_delete=OFF; INSERT INTO mentions VALUES ('stale secret', 1, NULL);"
            "DELETE FROM mentions WHERE meme_id = 1"
        )
    claims.acquire_claim(workspace, "first", 2)
    with pytest.raises(purge.IncompletePurgeError):
        purge.purge_images(workspace, image_names[0])
    assert find_text("stale secret", workspace.directory)
    with workspace.begin_write() as connection:
        claims.delete_claim(connection, "first")
    assert pending_operations.run_pending_operations(workspace)
    assert find_text("stale secret", workspace.directory) == []
