import hashlib
import shutil

import pytest
from helpers import run_cli
from memedesk.core.domain.enums import AnalysisState
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.maintenance.backup import create_backup
from memedesk.store.maintenance.integrity import check_integrity, count_analysis_states
from store_helpers import import_colors


@pytest.mark.models
def test_doctor_reports_a_missing_image(released_directory, run_main):
    next((released_directory / "images").rglob("*.png")).unlink()
    result = run_main("doctor", "--workspace", released_directory)
    assert (result.returncode, result.stdout.count("FAULT"), "images are missing" in result.stdout) == (
        1,
        1,
        True,
    )
    assert all(subject in result.stdout for subject in ("Device", "Weights", "SigLIP2", "Graph"))


def test_damaged_images_are_reported_omitted_and_repaired(workspace, image_names, tmp_path):
    red_path, green_path, _ = map(workspace.media.get_path, image_names)
    shutil.copyfile(tmp_path / "blue-file.png", red_path)
    wrong_thumbnail = workspace.media.get_thumbnail_file(image_names[0]).read_bytes()
    red_path.write_bytes(red_path.read_bytes()[:50])
    green_path.unlink()
    with (analysis_queue := AnalysisQueue(workspace)).claim_batch(8):
        analysis_queue.fail_meme(1, "the image is damaged")
    assert sorted(error.partition(":")[0] for error in check_integrity(workspace)) == [
        "1 images are corrupt (red-file.png)",
        "1 images are missing (green-file.png)",
    ]
    options = ("--workspace", workspace.directory, "--all", "--format", "imagefolder")
    result = run_cli("export", "--out", tmp_path / "export", *options)
    assert (result.returncode, result.stderr.splitlines()) == (
        1,
        ["Left out: red (the stored image is corrupt)", "Left out: green (the stored image is missing)"],
    )
    assert [path.name for path in (tmp_path / "export").rglob("*.png")] == image_names[2:]
    assert create_backup(workspace, tmp_path / "backup") == image_names[1:2]

    assert import_colors(workspace, tmp_path).matched_count == 3
    assert (check_integrity(workspace), count_analysis_states(workspace)) == (
        [],
        {AnalysisState.PENDING: 3},
    )
    assert hashlib.sha256(red_path.read_bytes()).hexdigest() == red_path.stem
    assert workspace.media.get_thumbnail_file(image_names[0]).read_bytes() != wrong_thumbnail
