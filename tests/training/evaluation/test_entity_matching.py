import pytest
from memedesk.core.domain.enums import EntityRole
from memedesk.training.evaluation.roles_evaluator import match_entities

pytestmark = pytest.mark.models


@pytest.mark.parametrize(
    ("allow_partial", "expected"),
    [(False, {"china": "China"}), (True, {"china": "China", "health workers": "workers"})],
)
def test_extracted_name_matches_one_labelled_entity(allow_partial, expected):
    roles = {
        "china government": EntityRole.VILLAIN,
        "china": EntityRole.OTHER,
        "health workers": EntityRole.HERO,
    }
    assert match_entities(roles, ["China", "workers"], allow_partial) == expected
    assert match_entities(
        {"covid": EntityRole.OTHER, "covid19": EntityRole.VILLAIN}, ["covid19"], allow_partial
    ) == {"covid19": "covid19"}
