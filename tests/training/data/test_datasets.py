import pytest
from helpers import write_image, write_jsonl
from memedesk.core.domain.enums import Split
from memedesk.jobs.exporting import Exporter
from memedesk.jobs.importing import import_paths
from memedesk.store.reporting.export import ExportScope
from memedesk.training.data.datasets import read_split


@pytest.mark.parametrize("export_format", ["harmeme", "hateful-memes", "imagefolder", "label-studio"])
def test_export_is_readable_as_a_train_split(workspace, tmp_path, export_format):
    image_path = write_image(tmp_path / "a.png")
    manifest_row = {"image": str(image_path), "text": "hens", "labels": ["very harmful", "society"]}
    import_paths(workspace, [write_jsonl(tmp_path / "manifest.jsonl", [manifest_row])])
    Exporter(workspace, export_format, ExportScope("final")).write(tmp_path / "export")
    (row,) = read_split([tmp_path / "export"], Split.TRAIN, None)
    assert (row.text, row.labels.harm) == ("hens", "harmful")
    assert row.path.is_file()
