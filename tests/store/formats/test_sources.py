import zipfile

from helpers import (
    write_image,
    write_jsonl,
)
from memedesk.jobs.importing import import_paths
from memedesk.store.formats.sources import SourceReader
from memedesk.store.reporting.export import ExportScope, export_records


def test_directory_yields_each_image_once(tmp_path):
    for name in ("images/a.png", "images/b.png", "loose.jpg", ".hidden/c.png"):
        write_image(tmp_path / name)
    write_jsonl(tmp_path / "m.jsonl", [{"image": "C:\\memes\\a.png"}, {"image": "b.png", "label": "?"}])
    with SourceReader() as reader:
        first, rejected, unreferenced = reader.read_paths([tmp_path])
    assert (first.path, rejected.image, unreferenced.image) == (
        tmp_path / "images/a.png",
        "b.png",
        "loose.jpg",
    )


def test_class_directory_names_become_labels(workspace, tmp_path):
    for name, color in (("harmful", "red"), ("not_harmful", "blue"), ("1", "green")):
        write_image(tmp_path / "set/train" / name / "a.png", color)
    import_paths(workspace, [tmp_path / "set"])
    assert [row["label"] for row in export_records(workspace, ExportScope("all"))] == [
        None,
        "harmful",
        "not harmful",
    ]


def test_ambiguous_base_name_is_not_resolved(tmp_path):
    write_image(tmp_path / "1.png")
    manifest = write_jsonl(tmp_path / "m.jsonl", [{"image": "val/1.png"}, {"image": "1.png"}])
    with SourceReader() as reader:
        assert [row.path for row in reader.read_paths([manifest])] == [None, tmp_path / "1.png"]


def test_uploaded_manifest_resolves_windows_and_macos_zip_names(tmp_path):
    data = write_image(tmp_path / "scratch.png").read_bytes()
    (directory := tmp_path / "upload").mkdir()
    with zipfile.ZipFile(directory / "pictures.zip", "w") as archive:
        for name in ("pics\\a.png", "cafe\u0301.png".encode().decode("cp437"), "loose.jpg_large"):
            archive.writestr(name, data)
    write_jsonl(directory / "m.jsonl", [{"image": "pics/a.png"}, {"image": "café.png"}])
    with SourceReader() as reader:
        assert [row.path.name for row in reader.read_upload(directory)] == [
            "a.png",
            "café.png",
            "loose.jpg_large",
        ]


def test_zip_manifest_cannot_reference_outside_files(tmp_path):
    outside_image = write_image(tmp_path / "private.png")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("m.csv", f"image\n{outside_image}\n{'../' * 9}{outside_image}\ninside.png\n")
        archive.write(outside_image, "../inside.png")
    with SourceReader() as reader:
        assert [row.path is not None for row in reader.read_paths([tmp_path / "a.zip"])] == [
            False,
            False,
            True,
        ]


def test_zip_above_the_size_limit_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.png", bytes(2**26 + 1))
    with SourceReader() as reader:
        (row,) = reader.read_paths([tmp_path / "a.zip"])
    assert "limit of 64 MB" in row.cause
