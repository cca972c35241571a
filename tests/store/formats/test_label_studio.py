import json

import pytest
from helpers import (
    SHARED_DATA_DIRECTORY,
    write_jsonl,
)
from memedesk.core.domain.meme import Labels
from memedesk.store.formats.manifests import read_manifest


def test_cancelled_and_conflicting_annotations_yield_no_label(tmp_path):
    def build_task(*annotations):
        annotation_list = [
            {
                "result": [{"from_name": "verdict", "type": "choices", "value": {"choices": [choice]}}],
                **options,
            }
            for choice, options in annotations
        ]
        return {"id": 5, "data": {"image": "/data/upload/3/a%20b.png"}, "annotations": annotation_list}

    tasks = [
        build_task(("Harmful", {})),
        build_task(("harmful", {"was_cancelled": True})),
        build_task(("harmful", {}), ("not harmful", {})),
        build_task(("harmful", {}), ("not harmful", {"ground_truth": True})),
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    rows = list(read_manifest(tmp_path / "export.json"))
    assert [row.labels.harm for row in rows] == ["harmful", None, None, "not harmful"]
    assert (rows[0].id, rows[0].image, "disagree" in rows[2].warning) == (None, "data/upload/3/a b.png", True)


@pytest.mark.skipif(not SHARED_DATA_DIRECTORY.exists(), reason="the research data is not in ../shared/data")
def test_real_export_is_read():
    rows = list(read_manifest(SHARED_DATA_DIRECTORY / "label-studio" / "export.json"))
    assert [row.labels.harm for row in rows] == ["harmful"] * 3 + [None, None]
    assert [len(row.labels.roles) for row in rows] == [3, 3, 3, 0, 3]
    assert (rows[0].id, rows[0].image) == ("sample_1", "images/sample_1.png")


def test_intensity_does_not_resolve_a_disputed_verdict(tmp_path):
    def build_annotation(**choices):
        return {
            "result": [
                {"from_name": name, "type": "choices", "value": {"choices": [value]}}
                for name, value in choices.items()
            ]
        }

    conflicting = [
        build_annotation(verdict="harmful", intensity="very harmful"),
        build_annotation(verdict="not harmful"),
    ]
    tasks = [
        {"data": {"image": "a.png"}, "annotations": annotation_list}
        for annotation_list in (conflicting, conflicting[:1])
    ]
    disputed, single = read_manifest(write_jsonl(tmp_path / "export.json", tasks))
    assert (disputed.labels, single.labels) == (Labels(), Labels("harmful", "very harmful"))
