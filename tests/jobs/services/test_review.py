from uuid import uuid4

import pytest
from helpers import complete_pending_analyses, submit_decision, write_image
from memedesk.core import Settings
from memedesk.core.domain.meme import Labels
from memedesk.core.domain.principal import ForbiddenError, Principal
from memedesk.jobs.importing import import_paths
from memedesk.jobs.services.container import Services
from memedesk.jobs.services.principals import LocalOwner
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.store.review.policies import save_policy


@pytest.fixture
def services(workspace, tmp_path):
    """Their workspace has one analysed meme, with the id 1."""
    import_paths(workspace, [write_image(tmp_path / "red.png")])
    complete_pending_analyses(workspace)
    return Services(workspace, ProcessSupervisor(Settings(workspace=workspace.directory), workspace))


@pytest.mark.parametrize(("kind", "labels"), [("quarantine", None), ("adjudicate", Labels("harmful"))])
def test_only_a_lead_undoes_a_quarantine_or_an_adjudication(services, workspace, kind, labels):
    submit_decision(workspace, 1, labels, "first", kind)
    for role in ("moderator", "researcher"):
        with pytest.raises(ForbiddenError, match="Only a lead"):
            services.review.undo_decision(Principal("first", role), uuid4().hex, is_demo=False)
    case = services.review.undo_decision(Principal("first", "lead"), uuid4().hex, is_demo=False)
    assert (case.item.id, case.item.review_state) == (1, "open")


def test_a_blind_case_holds_no_prediction(services, workspace):
    save_policy(workspace, "lead", blind=True)
    case = services.review.get_meme(Principal("first", "lead"), 1)
    assert (case.item.stored_prediction, case.analysis.entity_names) == (None, ["snails", "gardener"])


def test_the_history_omits_which_fields_were_changed(services, workspace):
    submit_decision(workspace, 1, Labels("not harmful"), "first", prediction_id=1)
    ((decision, _),) = services.history.get_history(Principal("second", "moderator"), 1).decisions
    assert (decision.fields["harm"].value, decision.changed, decision.model) == ("not harmful", set(), None)


def test_blind_mode_applies_to_a_lead_but_not_to_the_local_owner(services, workspace):
    save_policy(workspace, "lead", blind=True)
    principals = Principal("tester", "lead"), LocalOwner.from_settings(Settings())
    verdicts = [services.memes.list_summaries(principal, [1])[0].verdict for principal in principals]
    assert verdicts == [None, "harmful"]
