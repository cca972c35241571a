"""End-to-end training and evaluation, on tiny encoders."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import MEMEDESK_EXECUTABLE, write_image, write_jsonl
from memedesk.core import Analyzer, Meme, MemeDeskError
from memedesk.core.progress import ignore_progress
from memedesk.core.scorers.kidvlm.model import KidVlm
from memedesk.core.weights.versions import compute_version_hash
from memedesk.explain import Attributor, explain
from memedesk.training.engine.overrides import ConfigOverrides
from memedesk.training.engine.run import TrainingRun
from memedesk.training.evaluation.evaluate import evaluate_weights
from memedesk.training.train import train_weights
from safetensors.torch import load_file
from tiny_models import save_tiny_clip

pytestmark = pytest.mark.models


def train_task(task, data_path, settings, output_directory, **overrides):
    """Return settings that use the trained weights."""
    run = TrainingRun(settings, output_directory, overrides=ConfigOverrides(overrides))
    train_weights(task, [data_path], None, run)
    return settings.model_copy(update={"weights": output_directory})


@pytest.fixture(scope="module")
def trained_settings(tiny_settings, data_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("trained")
    settings = train_task("harm", data_directory, tiny_settings, directory / "harm", epochs=4)
    return train_task("roles", data_directory, settings, directory / "roles", epochs=4, learning_rate=0.004)


def test_text_rows_train_the_hostility_classifier(tiny_weights, trained_settings):
    initial_hash = compute_version_hash(tiny_weights, "hostility")
    assert compute_version_hash(trained_settings.weights, "hostility") != initial_hash


def test_harm_evaluation_scores_the_trained_model_and_baselines(trained_settings, data_directory):
    metrics = evaluate_weights("harm", [data_directory], None, None, trained_settings, ignore_progress)
    assert (metrics["memes"], metrics["auc"], metrics["target_accuracy"]) == (30, 100, 100)
    baseline_aucs = {name: baseline["auc"] for name, baseline in metrics["baselines"].items()}
    assert baseline_aucs == {"majority": 50, "keyword": 50, "linear_probe": 100}


def test_roles_evaluation_scores_the_trained_models(trained_settings, data_directory):
    metrics = evaluate_weights("roles", [data_directory], None, None, trained_settings, ignore_progress)
    assert (metrics["accuracy"], metrics["heroes_villains_victims_found"]) == (100, 100)
    assert metrics["unseen_entities"]["entities"] == 0
    assert metrics["without_a_list"]["end_to_end"]["f1"]["villain"] > 90


def test_analyzer_serves_the_trained_weights(trained_settings, data_directory):
    meme = Meme(data_directory / "red.png", "7 fox and hen", "A garden.")
    (prediction,) = Analyzer(trained_settings).predict([meme])
    assert (prediction.harm.intensity, prediction.labels.roles["fox"]) == ("very harmful", "villain")


def test_too_few_rows_raise_and_leave_no_output(tiny_settings, data_directory, tmp_path):
    with pytest.raises(MemeDeskError, match="too few"):
        train_task("harm", data_directory / "val.jsonl", tiny_settings, tmp_path / "output")
    assert not list(tmp_path.iterdir())


def test_existing_output_directory_is_rejected(tiny_settings, data_directory):
    with pytest.raises(MemeDeskError, match="never overwritten"):
        train_task("harm", data_directory, tiny_settings, tiny_settings.weights)


def test_paper_preset_trains_on_another_encoder_and_serves(tiny_settings, data_directory, tmp_path):
    preset = ConfigOverrides.load("harm", "paper").values
    assert "large_patch14" in preset["clip"]
    assert preset["captioner"] == "llava"
    clip = save_tiny_clip(tmp_path / "clip", "transformer")
    overrides = preset | {"clip": clip, "epochs": 2, "width": 32, "learning_rate": 0.01}
    analyzer = Analyzer(train_task("harm", data_directory, tiny_settings, tmp_path / "output", **overrides))
    memes = [Meme(data_directory / f"{color}.png", "7 fox", "A garden.") for color in ("red", "blue")]
    red, blue = analyzer.analyze(memes)
    assert red.prediction.harm.probability > blue.prediction.harm.probability
    for method in ("patch_gradients", "attention"):
        assert np.abs(explain(Attributor(analyzer), red, method=method).heat_map).max() > 0


def test_two_processes_reach_the_same_weights_as_one(tiny_settings, data_directory, tmp_path):
    """Without dropout, sharding each batch must not change the result."""
    overrides = {"dropout": 0, "input_dropout": 0, "reader": False, "epochs": 1, "batch_size": 500}
    train_task("harm", data_directory, tiny_settings, tmp_path / "one", **overrides)
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    command = ["--no_python", MEMEDESK_EXECUTABLE, "train", "harm", data_directory, "--out", tmp_path / "two"]
    assignments = [f"--set={name}={value}" for name, value in overrides.items()]
    paths = {"MEMEDESK_WEIGHTS": str(tiny_settings.weights), "MEMEDESK_CACHE": str(tiny_settings.cache)}
    process = subprocess.run(
        [*launcher, "--main_process_port=0", *command, *assignments],
        env=os.environ | paths | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.stdout.count("Wrote") == 1, process.stderr
    expected, actual = (load_file(tmp_path / name / "harm/model.safetensors") for name in ("one", "two"))
    differences = [(expected[name] - actual[name]).abs().flatten() for name in expected if "members" in name]
    assert (torch.cat(differences) < 3e-4).float().mean() > 0.97


@pytest.fixture(scope="module")
def hateful_memes(tiny_settings, tmp_path_factory):
    """A dataset in the Hateful Memes layout with overlapping splits, and settings trained on it."""
    directory = tmp_path_factory.mktemp("hateful-memes")
    colors = "blue", "red"
    for color in colors:
        write_image(directory / "img" / f"{color}.png", color)
    rows = [
        {
            "id": f"{index:05}",
            "img": f"img/{colors[index % 2]}.png",
            "label": index % 2,
            "text": f"{index} hens",
            "caption": "A hen.",
        }
        for index in range(170)
    ]
    for name, split_rows in (("train", rows[10:]), ("dev_seen", rows[:6]), ("dev_unseen", rows[2:10])):
        write_jsonl(directory / f"{name}.jsonl", split_rows)
    return directory, train_task("harm", directory, tiny_settings, directory / "output", epochs=1)


def test_overlapping_validation_splits_are_evaluated_jointly_and_separately(hateful_memes):
    directory, settings = hateful_memes
    metrics = evaluate_weights("harm", [directory], None, None, settings, ignore_progress, baselines=False)
    assert metrics["memes"] == 10
    assert [split["memes"] for split in metrics["splits"].values()] == [6, 8]


def test_heads_without_labels_are_disabled(hateful_memes):
    _, settings = hateful_memes
    config = KidVlm.read_config(settings.weights)
    assert (config.intensity, config.target) == (False, False)
