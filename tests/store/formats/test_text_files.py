import json
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from memedesk.core import MemeDeskError
from memedesk.store.formats import text_files

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@given(
    st.lists(json_values, max_size=5),
    st.sampled_from([None, 1]),
    st.integers(4, 40),
    st.integers(1, 200),
    st.sampled_from(["", "", ",", "]", "x", " ", '"']),
)
def test_streamed_json_agrees_with_json_loads(items, indent, chunk_size, index, inserted):
    document = json.dumps(items, indent=indent)
    document = document[:index] + inserted + document[index:]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_files, "CHUNK_SIZE", chunk_size)
        streamed = text_files.read_json_array(StringIO(document))
        try:
            expected = json.loads(document)
        except ValueError:
            with pytest.raises(MemeDeskError, match="not valid JSON"):
                list(streamed)
        else:
            assert json.dumps(list(streamed)) == json.dumps(expected)


@given(st.text("a\r\n", max_size=30), st.integers(2, 6))
def test_line_truncation_preserves_line_numbers(text, max_length):
    lines = text_files.read_lines(StringIO(text, newline=""), max_length)
    assert list(lines) == [line[: max_length + 1] for line in text.splitlines(keepends=True)]
