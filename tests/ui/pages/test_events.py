"""Gradio's events call the services as the logged-in user, even those of a hidden tab."""

from pathlib import Path

import pytest
from gradio_events import build_file_data, list_events, trigger_event
from memedesk.store.review.policies import load_policy


@pytest.fixture(scope="module")
def events(server):
    """Every event, with inputs that pass the form's own checks and so reach a service."""
    events = list_events(server.first)
    (path,) = server.lead.post("/gradio_api/upload", files={"files": ("a.zip", b"x")}).json()
    events["import_upload"]["data"] = [[build_file_data(path)]]
    events["upload_version"]["data"] = [build_file_data(path)]
    assert (len(events) > 10, Path(path).exists()) == (True, True)
    return events


def test_every_event_rejects_a_moderator(server, events):
    for name, request in events.items():
        assert "Only a" in trigger_event(server.first, request)["output"]["error"], name


def test_a_researcher_may_trigger_no_event_of_a_lead(server, events):
    policy = load_policy(server.workspace)
    allowed_names = {
        name
        for name, request in events.items()
        if "upload" not in name and trigger_event(server.researcher, request)["success"]
    }
    assert allowed_names == {"export_memes", "list_sources", "compute_metrics"}
    assert load_policy(server.workspace) == policy


def test_an_export_is_downloaded_once_and_only_by_its_creator(server, events):
    url = trigger_event(server.researcher, events["export_memes"])["output"]["data"][1]
    clients = server.lead, server.researcher, server.researcher
    assert [client.get(url).status_code for client in clients] == [404, 200, 404]


def test_team_metrics_name_the_logged_in_reviewer(server, events):
    server.first.submit_decision(server.first.claim_card())
    throughput = trigger_event(server.researcher, events["compute_metrics"])["output"]["data"][0]
    assert "first" in [row[0] for row in throughput["data"]]
