"""The commands that load models, with their flags and the keys of their output, on tiny models."""

import json
from pathlib import Path

import pytest
from command_runner import invoke_command
from documentation import find_code_blocks
from helpers import read_jsonl, write_image, write_jsonl
from memedesk.core import MemeDeskError
from memedesk.core.runtime import hardware

pytestmark = pytest.mark.models

PREDICTION_KEYS = set("id image text caption captioner graph model unfamiliar pictured harm entities".split())
HARM_METRICS = {
    name + suffix
    for name in ("auc", "accuracy", "macro_f1", "precision", "recall", "calibration_error")
    for suffix in ("", "_interval")
}
EVALUATION_KEYS = {"memes", "captioner", "captioned", "graph"}
HARM_KEYS = {
    *EVALUATION_KEYS,
    *HARM_METRICS,
    "threshold",
    "intensity_accuracy",
    "target_accuracy",
    "three_level_macro_f1",
}
ROLE_METRICS = {"entities", "macro_f1", "f1"}

pytestmark = pytest.mark.usefixtures("retrained_copy")


def get_version_in_use():
    (line,) = (line for line in invoke_command("models", "list").splitlines() if "in use" in line)
    return line.split()[0]


def test_predict_writes_the_documented_keys(caption_requests, monkeypatch):
    monkeypatch.setenv("MEMEDESK_CAPTION_PROMPT", "Describe it.")
    monkeypatch.setenv("MEMEDESK_CAPTION_API_KEY", "test-key")
    rows = [
        {
            "id": "m1",
            "image": write_image(Path("photos", "red.png")).name,
            "text": "fox",
            "entities": ["fox"],
        },
        {"id": "m2", "image": "absent.png", "text": "fox"},
        {"id": "m3", "image": "absent.png"},
    ]
    manifest = write_jsonl(Path("memes.jsonl"), rows)
    invoke_command("predict", manifest, "--images", "photos", "--out", "out.jsonl", exit_code=1)
    complete, text_only, failed = read_jsonl(Path("out.jsonl"))
    assert (set(text_only), set(failed)) == ({*PREDICTION_KEYS, "warning"}, {"id", "image", "error"})
    (documented,) = (json.loads(text) for text in find_code_blocks("json").values() if "unfamiliar" in text)
    for line in (complete, documented):
        assert set(line) == PREDICTION_KEYS
        assert set(line["harm"]) == {"label", "probability", "intensity", "target"}
        assert set(line["entities"][0]) == {"name", "role", "probabilities"}
        assert set(line["entities"][0]["probabilities"]) == {"hero", "villain", "victim", "other"}
    ((headers, body),) = caption_requests
    assert (complete["caption"], complete["captioner"], body["model"]) == ("A snail.", "llava", "llava")
    assert headers["Authorization"] == "Bearer test-key"
    assert body["messages"][0]["content"][1]["text"] == "Describe it."


def test_evaluate_harm_prints_the_pinned_keys(dataset_directory):
    output = json.loads(invoke_command("evaluate", "harm", dataset_directory))
    assert set(output) == {*HARM_KEYS, "model", "baselines"}
    assert {name: set(metrics) for name, metrics in output["baselines"].items()} == dict.fromkeys(
        ["majority", "keyword", "linear_probe"], HARM_METRICS
    )


def test_evaluate_harm_reports_each_split(dataset_directory):
    manifests = [Path(f"{name}.jsonl") for name in ("dev_seen", "dev_unseen")]
    for manifest in manifests:
        manifest.write_bytes((dataset_directory / "val.jsonl").read_bytes())
    options = "--images", dataset_directory / "images", "--captions", 0, "--no-baselines"
    output = json.loads(invoke_command("evaluate", "harm", *manifests, *options))
    assert set(output) == {*HARM_KEYS, "model", "splits"}
    assert [set(split) for split in output["splits"].values()] == [HARM_KEYS, HARM_KEYS]


def test_evaluate_roles_prints_the_pinned_keys(dataset_directory):
    output = json.loads(invoke_command("evaluate", "roles", dataset_directory, "--baselines"))
    names = """model macro_f1_interval accuracy unseen_entities heroes_villains_victims_found pictured
        without_a_list"""
    assert set(output) == {*EVALUATION_KEYS, *ROLE_METRICS, *names.split()}
    assert set(output["f1"]) == {"hero", "villain", "victim", "other"}
    assert set(output["pictured"]) == {"named", "precision"}
    detection = output["without_a_list"]
    assert set(detection) == {"memes", "entities_a_meme", "same_name", "name_or_part", "end_to_end"}
    assert set(output["unseen_entities"]) == set(detection["end_to_end"]) == ROLE_METRICS
    assert set(detection["same_name"]) == {"found", "found_apart_from_the_commonest", "precision"}


def test_models_show_prints_the_pinned_keys(retrained):
    record = json.loads(invoke_command("models", "show", retrained.version_id[:6]))
    assert set(record) == set(
        "id origin parent author created_at config learnt losses figures labels".split()
    )
    assert (record["origin"], record["parent"], record["author"]) == (
        "retrained",
        retrained.parent_id,
        "tester",
    )
    assert list(record["learnt"]) == ["harm"]
    training = record["config"]["harm"]["training"]
    assert (training["retrained_from"], training["seed"]) == (retrained.parent_id, 3)


def test_models_compare_defaults_to_the_version_in_use(retrained):
    output = invoke_command("models", "compare", retrained.version_id)
    assert "Harm AUC" in output
    assert output == invoke_command("models", "compare", retrained.parent_id, retrained.version_id)


def test_models_rollback_reverts_a_promotion(retrained):
    invoke_command("models", "promote", retrained.version_id[:6])
    assert get_version_in_use() == retrained.version_id
    invoke_command("models", "rollback")
    assert get_version_in_use() == retrained.parent_id


def test_exported_version_imports_into_another_workspace(retrained):
    invoke_command("models", "export", retrained.version_id, "--out", "new-version")
    invoke_command("models", "import", "new-version", "--download", "--workspace", "second")
    assert retrained.version_id in invoke_command("models", "list", "--workspace", "second")


def test_doctor_reports_the_installed_graph_and_the_weights(retrained):
    assert "is installed" in invoke_command("conceptnet", "install")
    output = invoke_command("doctor")
    assert f"version {retrained.parent_id}" in output
    assert "healthy" in output


@pytest.mark.parametrize("precision", ["no-half", "fp32"])
def test_precision_variable_disables_half_precision(precision, monkeypatch):
    monkeypatch.setenv("MEMEDESK_PRECISION", precision)
    assert str(hardware.get_inference_dtype.__wrapped__()) == "torch.float32"


def test_unknown_precision_is_refused(monkeypatch):
    monkeypatch.setenv("MEMEDESK_PRECISION", "fp8")
    with pytest.raises(MemeDeskError, match="MEMEDESK_PRECISION"):
        hardware.get_inference_dtype.__wrapped__()
