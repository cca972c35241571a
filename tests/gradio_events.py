"""Triggers the page's Gradio events over HTTP, as its script does."""

import json
from uuid import uuid4


def list_events(client):
    """Return a request for each event that runs on the server, by name, with its inputs' initial values."""
    config = client.get("/config").json()
    values_by_id = {component["id"]: component["props"].get("value") for component in config["components"]}
    return {
        event["api_name"]: {"fn_index": event["id"], "data": [values_by_id[key] for key in event["inputs"]]}
        for event in config["dependencies"]
        if event["backend_fn"] and event["targets"][0][1] != "load"
    }


def trigger_event(client, request):
    """Return the message that completes the event."""
    session = {"session_hash": uuid4().hex}
    assert client.post("/gradio_api/queue/join", json=request | session).status_code == 200
    with client.stream("GET", "/gradio_api/queue/data", params=session) as stream:
        return next(json.loads(line[5:]) for line in stream.iter_lines() if "process_completed" in line)


def build_file_data(path):
    return {"path": str(path), "meta": {"_type": "gradio.FileData"}}
