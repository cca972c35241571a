import random
import resource
import struct
import time
import zipfile
import zlib

import pytest
from helpers import get_queue_order, submit_decision, write_image, write_jsonl
from memedesk.core.domain.enums import Verdict
from memedesk.jobs.importing import import_demo, import_paths, import_upload
from memedesk.store.maintenance.integrity import check_integrity
from memedesk.store.memes import importer
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.workspace import Workspace
from store_helpers import HARMLESS, count_stored_memes, run_cli_with_limit, start_script, wait_for_exit

ROW_COUNT = 1500


IMPORT_SCRIPT = """
from memedesk.jobs.importing import import_paths
from memedesk.store.workspace import Workspace
import_paths(Workspace(directory), [manifest])
"""


@pytest.fixture
def manifest(tmp_path):
    write_image(tmp_path / "a.png")
    return write_jsonl(
        tmp_path / "m.jsonl",
        [{"id": index, "image": "a.png", "text": "word " * 99, "label": 1} for index in range(ROW_COUNT)],
    )


def test_meme_identity_is_external_id_and_image(import_rows):
    rows = [
        {"id": "a", "image": "red.png"},
        {"id": "b", "image": "red.png"},
        {"id": "a", "image": "blue.png"},
    ]
    first_report, second_report = (
        import_rows(*rows, {"image": "absent.png"}),
        import_rows(*rows, {"image": "blue.png"}),
    )
    assert (first_report.added_count, second_report.added_count, second_report.matched_count) == (3, 0, 4)
    assert "Refused m.jsonl line 4: the image absent.png was not found" in str(first_report)
    assert "also on another image" in str(first_report)


def test_merge_adds_missing_values_and_reports_conflicts(import_rows, workspace):
    import_rows({"image": "red.png", "OCR": "one\ntwo", "hero": ["cat"]})
    assert not import_rows(
        {"id": "a", "image": "red.png", "text": "one two\n", "label": 0, "source": "forum"}
    ).warnings
    assert (
        len(import_rows({"id": "a", "image": "red.png", "text": "else", "labels": ["very harmful"]}).warnings)
        == 2
    )
    (row,) = export_records(workspace)
    assert (row["id"], row["text"], row["label"], row["intensity"]) == (
        "a",
        "one\ntwo",
        Verdict.NOT_HARMFUL,
        None,
    )
    assert (row["entities"], row["extra"]) == (
        [{"name": "cat", "role": "hero", "source": "imported"}],
        {"source": "forum"},
    )


def test_demo_is_separate_and_uploads_are_queued_first(three_memes, tmp_path):
    assert (import_demo(three_memes).added_count, import_demo(three_memes).added_count) == (20, 0)
    import_upload(three_memes, [write_image(tmp_path / "new.png", "pink")])
    submit_decision(three_memes, get_queue_order(three_memes, demo=True)[0], HARMLESS)
    assert get_queue_order(three_memes) == [24, 1, 2, 3]
    assert (
        len(list(export_records(three_memes))),
        len(list(export_records(three_memes, ExportScope(demo=True)))),
    ) == (
        0,
        1,
    )


def test_bulk_import_equals_row_by_row_import(import_rows, workspace, tmp_path, monkeypatch):
    generator = random.Random(0)
    colors, ids = ["red", "green", "blue"], [None, *"abcdefghijkl"]
    rows = [
        {
            "id": generator.choice(ids),
            "image": f"{generator.choice(colors)}.png",
            "entities": [f"name {index % 4}"],
        }
        | ({"label": generator.randrange(2), "text": "hi"} if index % 3 else {})
        for index in range(60)
    ]
    bulk_report = import_rows({"image": "blue.png"}, *rows)
    monkeypatch.setattr(importer, "ROWS_PER_TRANSACTION", 1)
    single_row_report = import_paths(other_workspace := Workspace(tmp_path / "other"), [tmp_path / "m.jsonl"])
    assert (bulk_report, bulk_report.added_count > 20, bulk_report.matched_count > 10) == (
        single_row_report,
        True,
        True,
    )
    assert [*export_records(workspace, ExportScope("all"))] == [
        *export_records(other_workspace, ExportScope("all"))
    ]


def test_killed_import_resumes(manifest, workspace):
    process = start_script(IMPORT_SCRIPT, directory=workspace.directory, manifest=manifest)
    while not count_stored_memes(workspace) and process.is_alive():
        time.sleep(0.01)
    process.kill()
    wait_for_exit(process)
    report = import_paths(workspace, [manifest])
    assert (report.matched_count > 0, count_stored_memes(workspace), check_integrity(workspace)) == (
        True,
        ROW_COUNT,
        [],
    )


def test_concurrent_imports_add_each_meme_once(manifest, tmp_path):
    importers = [start_script(IMPORT_SCRIPT, directory=tmp_path / "new", manifest=manifest) for _ in range(2)]
    assert [*map(wait_for_exit, importers)] == [0, 0]
    assert count_stored_memes(Workspace(tmp_path / "new")) == ROW_COUNT


def test_full_disk_loses_no_import_or_export(manifest, workspace, tmp_path):
    options, output_path = ("--workspace", workspace.directory), tmp_path / "out" / "labels.jsonl"
    result = run_cli_with_limit(resource.RLIMIT_FSIZE, 400_000, "import", manifest, *options)
    assert (result.returncode, "Traceback" in result.stderr, "disk" in result.stderr) == (2, False, True)
    import_paths(workspace, [manifest])
    assert (count_stored_memes(workspace), check_integrity(workspace)) == (ROW_COUNT, [])
    output_path.parent.mkdir()
    output_path.write_text("an earlier export")
    assert (
        run_cli_with_limit(
            resource.RLIMIT_FSIZE, 400_000, "export", "--out", output_path, *options
        ).returncode
        == 2
    )
    assert [path.read_text() for path in output_path.parent.iterdir()] == ["an earlier export"]


def test_oversized_input_is_rejected_within_a_gigabyte(tmp_path):
    directory = tmp_path / "in"
    png = bytearray(write_image(directory / "good.png").read_bytes())
    png[16:24] = struct.pack(">II", 12_000, 12_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (directory / "pixels.png").write_bytes(png)
    for name in ("bytes.png", "bytes.csv"):
        with (directory / name).open("wb") as file:
            file.truncate(3 * 2**30)
    (directory / "rows.csv").write_text("image\n" + "a\n" * 2_000_001)
    write_jsonl(directory / "text.jsonl", [{"image": "a.png", "text": "x" * 10_001}])
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(2**26 + 1))
    result = run_cli_with_limit(
        resource.RLIMIT_DATA, 2**30, "import", directory, tmp_path / "a.zip", "--workspace", tmp_path / "desk"
    )
    assert result.stdout.startswith("1 added, 0 already known, 6 refused.")
    assert (result.stdout.count("limit of"), "Warning" in result.stderr) == (6, False)
