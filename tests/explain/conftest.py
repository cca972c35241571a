import pytest
from helpers import DEMO_DIRECTORY
from memedesk.core import Meme


@pytest.fixture(scope="session")
def attributor(analyzer):
    from memedesk.explain import Attributor

    return Attributor(analyzer)


@pytest.fixture(scope="session")
def analysis(analyzer):
    image, text = DEMO_DIRECTORY / "03-mayor-thief.webp", "The mayor robbed the gardener"
    return analyzer.analyze([Meme(image, text, "A man with a bag.", ("mayor", "gardener"))])[0]
