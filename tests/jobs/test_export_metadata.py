"""Exported images have no metadata, and still match their memes."""

import pytest
from helpers import submit_decision, write_jsonl
from image_samples import assert_no_metadata, encode_image
from memedesk.core.media.images import decode_image
from memedesk.core.media.metadata import strip_metadata
from memedesk.jobs.exporting import Exporter
from memedesk.jobs.importing import import_paths
from memedesk.store.maintenance import purge as upkeep
from memedesk.store.reporting.export import ExportScope, export_records


def export_images(workspace, output_directory):
    Exporter(workspace, "imagefolder", ExportScope("all")).write(output_directory)
    return [path for path in (output_directory / "train").iterdir() if path.suffix != ".parquet"]


@pytest.mark.parametrize("image_format", ["JPEG", "MPO", "PNG", "WEBP", "GIF", "HEIF", "AVIF", "TIFF"])
@pytest.mark.parametrize("operation", ["purge", "quarantine"])
def test_exported_image_matches_its_meme_until_purge_or_quarantine(
    workspace, tmp_path, image_format, operation
):
    original = encode_image(image_format, frame_count=2 if image_format == "MPO" else 1)
    (tmp_path / "a.jpg").write_bytes(original)
    import_paths(workspace, [tmp_path / "a.jpg"])
    (exported_path,) = export_images(workspace, tmp_path / "export")
    assert_no_metadata(exported_path.read_bytes())
    assert decode_image(exported_path.read_bytes()).size == decode_image(original).size

    for source in (tmp_path / "export", exported_path):
        summary = import_paths(workspace, [source])
        assert (summary.added_count, summary.matched_count) == (0, 1)
    (stored_path,) = (workspace.directory / "images").glob("*/*")
    if operation == "purge":
        upkeep.purge_images(workspace, stored_path.name)
    else:
        submit_decision(workspace, 1, None, kind="quarantine")
    (rejected_row,) = import_paths(workspace, [tmp_path / "export"]).rejected
    assert operation in rejected_row.cause
    assert list((workspace.directory / "images").glob("*/*")) == []


def test_images_that_differ_only_in_metadata_match_their_own_memes(workspace, tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode_image("JPEG"))
    (tmp_path / "b.jpg").write_bytes(encode_image("JPEG", secret=b"another address"))
    (tmp_path / "c.jpg").write_bytes(strip_metadata(encode_image("JPEG")))
    rows = [
        {"id": row_id, "image": f"{name}.jpg", "text": name}
        for row_id, name in zip(("a", None, "c"), "abc", strict=True)
    ]
    import_paths(workspace, [write_jsonl(tmp_path / "m.jsonl", rows)])
    assert len({path.read_bytes() for path in export_images(workspace, tmp_path / "export")}) == 1
    summary = import_paths(workspace, [tmp_path / "export"])
    assert (summary.added_count, summary.matched_count, summary.warnings) == (0, 3, [])
    assert [record["text"] for record in export_records(workspace, ExportScope("all"))] == ["a", "b", "c"]
