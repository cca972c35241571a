"""Model downloads, from a hub on loopback."""

import json
import shutil
from pathlib import Path

import pytest
from fake_hub import FIRST_COMMIT, MODEL_FILES, REPOSITORY, SECOND_COMMIT, FakeHub, use_hub_endpoint
from huggingface_hub import constants, hf_hub_download, snapshot_download
from memedesk.core.errors import UnavailableError
from memedesk.core.roles.entity_extractor import EntityExtractor, EntityExtractorConfig
from memedesk.core.runtime.hub import fetch_model, find_model
from memedesk.core.runtime.model_references import DEFAULT_REVISIONS, normalize_reference

pytestmark = pytest.mark.models

SHARDS = {f"layer{number}": f"model-0000{number}-of-00004.safetensors" for number in range(1, 5)}
SHARDED_FILES = {
    "config.json": b"{}",
    "tokenizer.json": b"{}",
    "model.safetensors.index.json": json.dumps({"weight_map": SHARDS}).encode(),
    **{file_name: layer.encode() for layer, file_name in SHARDS.items()},
}


@pytest.fixture
def hub(start_http_server, monkeypatch, tmp_path):
    hub = FakeHub()
    use_hub_endpoint(
        monkeypatch, start_http_server(lambda request: hub.handle_request(request)), tmp_path / "hub"
    )
    return hub


@pytest.mark.parametrize("variable", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
@pytest.mark.parametrize("seconds", [1_500_000_000, 10**30, -1])
def test_download_works_with_out_of_range_timeout(hub, monkeypatch, variable, seconds):
    monkeypatch.setattr(constants, variable, seconds)
    assert Path(fetch_model(REPOSITORY), "model.safetensors").read_bytes() == b"first"


def read_weights(reference):
    return Path(fetch_model(reference), "model.safetensors").read_bytes()


def push_second_commit(hub):
    hub.commits[SECOND_COMMIT] = MODEL_FILES | {"model.safetensors": b"second"}


def test_default_revision_is_downloaded_after_main_moves_and_needs_no_request_once_cached(hub, monkeypatch):
    monkeypatch.setitem(DEFAULT_REVISIONS, REPOSITORY, FIRST_COMMIT)
    push_second_commit(hub)
    assert (read_weights(REPOSITORY), read_weights(f"{REPOSITORY}@{SECOND_COMMIT}")) == (b"first", b"second")
    hub.requests.clear()
    assert (read_weights(REPOSITORY), hub.requests) == (b"first", [])
    assert normalize_reference(f"{REPOSITORY}@{FIRST_COMMIT}") == REPOSITORY
    assert normalize_reference(f"{REPOSITORY}@{SECOND_COMMIT}") == f"{REPOSITORY}@{SECOND_COMMIT}"


def test_saved_weights_keep_the_commit_that_they_were_trained_on(hub, tmp_path):
    fetch_model(REPOSITORY)
    EntityExtractor(EntityExtractorConfig(REPOSITORY)).save(tmp_path, {})
    push_second_commit(hub)
    snapshot_download(REPOSITORY)  # Another program updates the shared cache.
    assert read_weights(REPOSITORY) == b"second"
    assert read_weights(EntityExtractor.read_config(tmp_path).embedder) == b"first"


@pytest.mark.parametrize("has_file_listing", [True, False])
@pytest.mark.parametrize("missing", [SHARDS["layer2"], "tokenizer.json", "config.json"])
def test_partial_snapshot_is_rejected_offline_and_completed_online(
    hub, monkeypatch, missing, has_file_listing
):
    hub.commits[FIRST_COMMIT] = SHARDED_FILES
    snapshot = Path(fetch_model(REPOSITORY))
    (snapshot / missing).unlink()
    if not has_file_listing:
        shutil.rmtree(snapshot.parents[1] / "trees")
    assert find_model(REPOSITORY) is None
    with monkeypatch.context() as patch, pytest.raises(UnavailableError, match="incomplete"):
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        fetch_model(REPOSITORY)
    assert Path(fetch_model(REPOSITORY), missing).read_bytes() == SHARDED_FILES[missing]


def test_snapshot_fetched_file_by_file_is_usable_offline(hub, monkeypatch):
    for file_name in MODEL_FILES:
        hf_hub_download(REPOSITORY, file_name, revision=FIRST_COMMIT)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert read_weights(f"{REPOSITORY}@{FIRST_COMMIT}") == b"first"


def test_pytorch_weights_are_downloaded_only_without_safetensors(hub):
    hub.commits[FIRST_COMMIT] = MODEL_FILES | {"pytorch_model.bin": b"pickle"}
    hub.commits[SECOND_COMMIT] = {"config.json": b"{}", "vocab.json": b"{}", "pytorch_model.bin": b"pickle"}
    snapshots = [Path(fetch_model(f"{REPOSITORY}@{commit}")) for commit in hub.commits]
    assert [(snapshot / "pytorch_model.bin").exists() for snapshot in snapshots] == [False, True]
