import pytest
from memedesk.core import MemeDeskError
from memedesk.core.scorers.kidvlm.config import KidVlmConfig
from memedesk.training.engine.overrides import ConfigOverrides

pytestmark = pytest.mark.models


@pytest.mark.parametrize(
    ("assignment", "expected_message"),
    [
        ("hop=2", "no setting hop"),
        ("hops=3", "less than or equal to 2"),
        ("fusion", "NAME=VALUE"),
        ("epochs=0", "epochs"),
    ],
)
def test_invalid_assignment_raises_an_error_that_names_the_cause(assignment, expected_message):
    with pytest.raises(MemeDeskError, match=expected_message):
        ConfigOverrides.load("harm", None, [assignment]).apply_to_config(KidVlmConfig())
