import pytest
from hypothesis import given
from hypothesis import strategies as st
from memedesk.core.domain.meme import Labels
from memedesk.store.formats.rows import RejectedRow, parse_record

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text()
    | st.sampled_from(["harmful", "[1", "['a']", "hero"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "role"]), inner),
    max_leaves=5,
)


@given(
    st.dictionaries(
        st.sampled_from(["id", "image", "text", "label", "entities", "hero", "target"]), json_values
    )
)
def test_any_record_yields_a_row_or_a_rejection(record):
    row = parse_record("line 1", record)
    assert row.cause if isinstance(row, RejectedRow) else row.labels.harm in (None, "harmful", "not harmful")


@pytest.mark.parametrize(
    ("record", "labels"),
    [
        ({"labels": ["very harmful", "society"]}, Labels("harmful", "very harmful", "society")),
        ({"labels": "['not harmful']"}, Labels("not harmful")),
        ({"img": "img/08291.png", "label": 0}, Labels("not harmful")),
        ({"hero": ["Cat", ""], "villain": ["dog"], "other": ["dog"]}, Labels(roles={"Cat": "hero"})),
    ],
)
def test_public_data_set_labels_are_parsed(record, labels):
    assert parse_record("line 1", record).labels == labels
