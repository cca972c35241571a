import json
from types import SimpleNamespace

import pytest
from command_runner import invoke_command
from helpers import write_image, write_jsonl
from memedesk.store.versions.registry import list_versions
from memedesk.store.workspace import Workspace

# `train` needs 10 held-out rows, and holds out the texts with these indices by their hash.
HELD_OUT_INDICES = [4, 5, 53, 65, 68, 76, 77, 81, 86, 104]
TRAIN_INDICES = [*HELD_OUT_INDICES, *(index for index in range(100) if index not in HELD_OUT_INDICES)][:40]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace that is the default of every command, with `tmp_path` as the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMEDESK_WORKSPACE", str(tmp_path / "workspace"))
    return Workspace(tmp_path / "workspace")


@pytest.fixture(scope="session")
def dataset_directory(tmp_path_factory):
    """`train.jsonl`, `val.jsonl` and `images/`. Red images are harmful, and the fox is the villain."""
    directory = tmp_path_factory.mktemp("dataset")
    for split, indices in (("train", TRAIN_INDICES), ("val", range(240, 248))):
        rows = []
        for index in indices:
            color = (250 - index, 0, 0) if index % 2 else (0, 0, 250 - index)
            rows.append(
                {
                    "id": f"m{index}",
                    "image": write_image(directory / "images" / f"{index}.png", color).name,
                    "text": f"{index} fox and hen",
                    "caption": "A garden.",
                    "labels": ["very harmful", "society"] if index % 2 else ["not harmful"],
                    "villain": ["fox"],
                    "other": ["hen"],
                }
            )
        write_jsonl(directory / f"{split}.jsonl", rows)
    return directory


@pytest.fixture(scope="session")
def retrained(tmp_path_factory, tiny_weights, dataset_directory):
    """A workspace with tiny weights promoted, 40 analysed memes and one retrained version. Read-only."""
    directory = tmp_path_factory.mktemp("retrained") / "workspace"
    option = "--workspace", directory
    manifest = directory.with_name("memes.jsonl")
    manifest.write_bytes((dataset_directory / "train.jsonl").read_bytes())
    invoke_command("import", manifest, "--images", dataset_directory / "images", *option)
    invoke_command("models", "import", tiny_weights, *option)
    parent_id = next(iter(list_versions(Workspace(directory))))
    invoke_command("models", "promote", parent_id, *option)
    assert "40 analysed, 0 failed" in invoke_command("analyze", *option)
    invoke_command("retrain", "--only", "harm", "--seed", 3, *option)
    version_id = next(iter(list_versions(Workspace(directory))))
    return SimpleNamespace(directory=directory, parent_id=parent_id, version_id=version_id)


@pytest.fixture
def retrained_copy(retrained, tmp_path, monkeypatch):
    """A copy of `retrained` that is the default workspace, with `tmp_path` as the working directory."""
    invoke_command("backup", "--out", tmp_path / "workspace", "--workspace", retrained.directory)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMEDESK_WORKSPACE", str(tmp_path / "workspace"))
    return retrained


@pytest.fixture
def caption_requests(start_http_server, monkeypatch):
    """Configures a loopback caption server, and returns the list of its (headers, JSON body) pairs."""
    requests = []

    def handle_request(handler):
        body = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        requests.append((handler.headers, body))
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(json.dumps({"choices": [{"message": {"content": "A snail."}}]}).encode())

    monkeypatch.setenv("MEMEDESK_CAPTIONER", "auto")
    monkeypatch.setenv("MEMEDESK_CAPTION_URL", start_http_server(handle_request) + "/v1")
    monkeypatch.setenv("MEMEDESK_CAPTION_MODEL", "llava")
    return requests
