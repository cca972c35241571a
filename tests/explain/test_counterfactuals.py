import pytest
from memedesk.core import Meme
from memedesk.explain import Change, what_if

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def original(analyzer, photo_meme):
    return analyzer.predict([photo_meme])[0]


def test_empty_change_keeps_the_probability(analyzer, photo_meme, original):
    assert what_if(analyzer, photo_meme, Change()).harm.probability == pytest.approx(
        original.harm.probability
    )


def test_mask_changes_the_probability(analyzer, photo_meme, original):
    masked = what_if(analyzer, photo_meme, Change(masks=((1, 1, 0, 0.5),)))
    assert masked.harm.probability != pytest.approx(original.harm.probability, rel=0.01)


def test_dropped_concept_changes_harm_and_roles(analyzer, photo_meme, original):
    dropped = what_if(analyzer, photo_meme, Change(dropped=("garden",)))
    assert dropped.harm.probability != pytest.approx(original.harm.probability)
    assert dropped.entities[0].probabilities != original.entities[0].probabilities


def test_swap_replaces_every_alias_literally(analyzer):
    meme = Meme(text="TRUMP's trumpet, says @realDonaldTrump", caption="", entities=["Donald Trump"])
    swapped = what_if(analyzer, meme, Change(swap=("Donald Trump", r"a \1 cat")))
    assert (swapped.text, swapped.entities[0].name) == (r"a \1 cat's trumpet, says @a \1 cat", r"a \1 cat")
