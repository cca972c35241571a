import json

import pytest
from helpers import (
    SHARED_DATA_DIRECTORY,
)
from hypothesis import given
from hypothesis import strategies as st
from memedesk.store.formats.manifests import read_manifest
from memedesk.store.formats.rows import ManifestRow

texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r"), min_size=1).filter(
    str.strip
)


@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_json_lines_preserve_any_text(read_manifest_bytes, lines, line_ending):
    content = line_ending.join(
        json.dumps({"image": "a.png", "text": line}, ensure_ascii=False) for line in lines
    )
    assert [row.text for row in read_manifest_bytes("a.jsonl", content.encode())] == lines


@given(
    st.binary(max_size=60), st.sampled_from([b"", b"image,text\n"]), st.sampled_from(["csv", "json", "jsonl"])
)
def test_random_bytes_yield_rows_or_rejections(read_manifest_bytes, random_bytes, prefix, suffix):
    assert all(
        isinstance(row, ManifestRow) or row.cause
        for row in read_manifest_bytes(f"random.{suffix}", prefix + random_bytes)
    )


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "xls"])
def test_file_with_wrong_suffix_is_rejected(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("image\na.png")
    (rejected,) = read_manifest(tmp_path / f"a.{suffix}")
    assert "not" in rejected.cause


@pytest.mark.skipif(not SHARED_DATA_DIRECTORY.exists(), reason="the research data is not in ../shared/data")
@pytest.mark.parametrize(
    ("name", "row_count"), [("harmeme/val", 177), ("hvvmemes/val", 650), ("dynahate/dev", 500)]
)
def test_public_data_sets_have_no_rejected_row(name, row_count):
    assert [type(row) for row in read_manifest(SHARED_DATA_DIRECTORY / f"{name}.jsonl")] == [
        ManifestRow
    ] * row_count
