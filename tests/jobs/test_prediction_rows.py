import pytest
from helpers import write_jsonl
from memedesk.core.progress import ignore_progress
from memedesk.jobs.prediction import predict_rows
from memedesk.store.formats.sources import SourceReader

pytestmark = pytest.mark.models


def test_each_row_gets_a_result_or_an_error(analyzer, tmp_path):
    (tmp_path / "broken.png").write_text("no picture")
    rows = [
        {"image": "broken.png"},
        {"image": "absent.png", "text": "hello"},
        {"image": "absent.png"},
        {"label": "?"},
    ]
    with SourceReader() as sources:
        rows = list(sources.read_paths([write_jsonl(tmp_path / "m.jsonl", rows)]))
    broken, text_only, empty, rejected = predict_rows(analyzer, rows, ignore_progress)
    assert "not an image" in broken["error"]
    assert "text alone" in text_only["warning"]
    assert "no text" in empty["error"]
    assert "unknown label" in rejected["error"]
