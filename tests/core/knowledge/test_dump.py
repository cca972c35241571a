import pytest
from helpers import SHARED_DATA_DIRECTORY
from memedesk.core.knowledge.dump import read_english_edges
from memedesk.core.progress import ignore_progress


@pytest.mark.skipif(not SHARED_DATA_DIRECTORY.exists(), reason="the research data is not in ../shared/data")
def test_official_sample_yields_its_english_edges():
    assert (
        len(read_english_edges(SHARED_DATA_DIRECTORY / "conceptnet" / "official-sample.csv", ignore_progress))
        == 96
    )
