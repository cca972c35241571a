"""Weights that earlier releases wrote."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from memedesk.core.roles.entity_extractor import EntityExtractor
from memedesk.core.roles.inputs import CommonsenseGraph, RoleInput
from memedesk.core.roles.model import VectorModel
from memedesk.core.runtime.model_references import DEFAULT_REVISIONS, pin_reference
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.inputs import HarmBatch
from memedesk.core.scorers.kidvlm.model import KidVlm
from memedesk.core.settings import SHIPPED_WEIGHTS
from memedesk.core.weights.versions import compute_version_hash
from safetensors.torch import load_file, save_file

pytestmark = pytest.mark.models

FIXTURES = Path(__file__).parents[2] / "fixtures"
FORMAT_4_WEIGHTS = FIXTURES / "weights-4"
PARTS = (KidVlm, HostilityClassifier, VectorModel, EntityExtractor)


def load_recorded_batch(recorded):
    field_names = {
        "meaning": "sentence_embedding",
        "reading": "hostility_logits",
        "owners": "node_meme_indices",
    }
    return {field_names.get(name, name): torch.tensor(values) for name, values in recorded["batch"].items()}


def test_format_1_weights_give_the_outputs_of_their_release():
    weights = FIXTURES / "weights-1"
    recorded = json.loads((weights / "memes.json").read_text())
    batch = load_recorded_batch(recorded)
    logits = torch.stack([batch.pop("hostility"), torch.zeros(3)], dim=1)
    model = KidVlm.load(weights).cpu()
    output = model(HarmBatch(**batch, hostility_logits=logits, sentence_embedding=torch.ones(3, 3)))
    torch.testing.assert_close(
        [output.harm.tolist(), output.target[:, 0].tolist()],
        [recorded["harm"], recorded["target"]],
        atol=1e-4,
        rtol=0,
    )
    assert not model.is_out_of_distribution(batch["image"]).any()


def test_format_1_hostility_classifier_gains_a_zero_literal_logit(tiny_weights, tmp_path):

    hostility_directory = shutil.copytree(tiny_weights / "hostility", tmp_path / "hostility")
    state = load_file(hostility_directory / "model.safetensors")
    state = {name: tensor[:1].clone() if "head" in name else tensor.clone() for name, tensor in state.items()}
    save_file(state, hostility_directory / "model.safetensors")
    (hostility_directory / "config.json").write_text(
        json.dumps(json.loads((hostility_directory / "config.json").read_text()) | {"format": 1})
    )
    actual, migrated = (
        HostilityClassifier.load(directory).classify_texts(["hens"])[0]
        for directory in (tiny_weights, tmp_path)
    )
    assert migrated.tolist() == [pytest.approx(actual[0].item()), 0]


def test_format_2_weights_give_the_outputs_of_their_release():
    weights = FIXTURES / "weights-2"
    model, extractor = VectorModel.load_for_training(weights).eval(), EntityExtractor.load(weights)
    graph = CommonsenseGraph([0], np.eye(3, dtype=np.float16), np.array([[0, 1], [1, 2]]), {}, {})
    role_input = RoleInput(
        "The fox bit the hen", "A farm.", "fox", ["fox", "hen"], np.eye(3)[:2], torch.eye(49, 3), graph
    )
    actual = {
        "roles": model(model.build_batch([role_input])).tolist(),
        "entities": extractor(torch.ones(1, 30)).tolist(),
    }
    torch.testing.assert_close(actual, json.loads((weights / "memes.json").read_text()), atol=1e-4, rtol=0)


def test_format_3_extractor_gives_the_outputs_of_its_release():
    weights = FIXTURES / "weights-3"
    extractor = EntityExtractor.load(weights)
    assert extractor.config.least_implied == 0.7
    actual = {"entities": extractor(torch.ones(1, 30)).tolist(), "implies": extractor.implies.tolist()}
    torch.testing.assert_close(actual, json.loads((weights / "memes.json").read_text()), atol=1e-4, rtol=0)


def test_format_4_weights_give_the_outputs_of_their_release():
    recorded = json.loads((FORMAT_4_WEIGHTS / "memes.json").read_text())
    harm, hostility, roles, extractor = (part.load_for_training(FORMAT_4_WEIGHTS).eval() for part in PARTS)
    output = harm(HarmBatch(**load_recorded_batch(recorded)))
    graph = CommonsenseGraph([0], np.eye(3, dtype=np.float16), np.array([[0, 1], [1, 2]]), {}, {})
    role_input = RoleInput(
        "The fox bit the hen", "A farm.", "fox", ["fox", "hen"], np.eye(3)[:2], torch.eye(49, 3), graph
    )
    actual = {
        "harm": output.harm.tolist(),
        "target": output.target.tolist(),
        "hostility": hostility.classify_texts(["The fox bit the hen"]).tolist(),
        "roles": roles(roles.build_batch([role_input])).tolist(),
        "entities": extractor(torch.linspace(-1, 1, 30)[None]).tolist(),
        "implies": extractor.implies.tolist(),
    }
    torch.testing.assert_close(actual, recorded["outputs"], atol=1e-4, rtol=0)


def test_format_4_weights_use_the_default_revisions_and_record_them_when_saved(tmp_path):
    extractor = EntityExtractor.load_for_training(FORMAT_4_WEIGHTS)
    extractor.save(tmp_path, {})
    record = json.loads((tmp_path / "entities" / "config.json").read_text())
    expected = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    assert (pin_reference(extractor.config.embedder), record["config"]["embedder"]) == (expected, expected)
    assert EntityExtractor.read_config(tmp_path) == extractor.config


@pytest.mark.parametrize("part", PARTS)
def test_shipped_config_pins_every_model_and_equals_its_unpinned_predecessor(part, tmp_path):
    text = (SHIPPED_WEIGHTS / part.part / "config.json").read_text("utf-8")
    assert not any(f'"{repository}"' in text for repository in DEFAULT_REVISIONS)
    (tmp_path / part.part).mkdir()
    unpinned = json.loads(re.sub("@[0-9a-f]{40}", "", text)) | {"format": 4}
    (tmp_path / part.part / "config.json").write_text(json.dumps(unpinned))
    assert part.read_config(tmp_path) == part.read_config(SHIPPED_WEIGHTS)


def test_shipped_version_hash():
    assert compute_version_hash(SHIPPED_WEIGHTS) == "e0a3b2dd1bcf"
