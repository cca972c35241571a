"""The keys of `--set`, of the presets and of each config.json, and the tensor names, on tiny models."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from command_runner import invoke_command
from documentation import find_table_keys, find_undocumented
from helpers import read_jsonl
from memedesk.core.roles.entity_extractor import EntityExtractor
from memedesk.core.roles.model import VectorModel
from memedesk.core.runtime.cache import compute_cache_key
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.model import KidVlm
from memedesk.core.settings import SHIPPED_WEIGHTS
from memedesk.training.engine.overrides import ConfigOverrides
from safetensors import safe_open

pytestmark = pytest.mark.models

MODEL_TYPES = {
    "harm": KidVlm,
    "hostility": HostilityClassifier,
    "roles": VectorModel,
    "entities": EntityExtractor,
}
SCHEDULE = {
    "epochs": 1,
    "batch_size": 16,
    "learning_rate": 0.003,
    "weight_decay": 0.02,
    "patience": 2,
    "seed": 5,
}
# Every value differs from its field's default.
HARM_SETTINGS = {
    "infusion": False, "distillation": False, "distillation_weight": 0.25, "hops": 2, "nodes": 9,
    "relevance": "perplexity", "gnn": "gat", "graph_layers": 1, "graph_width": 4, "fusion": "bilinear",
    "intensity": False, "target": False, "width": 8, "dropout": 0.25, "members": 1, "probe": False,
    "landmarks": 2, "reader": False, "input_dropout": 0.25,
}  # fmt: skip
ROLES_SETTINGS = {
    "caption": False, "pictured": False, "commonsense": False, "fusion": "concatenation",
    "min_edge_weight": 2.0, "width": 8, "supports": 2, "dropout": 0.25, "mentions": False,
}  # fmt: skip
ABLATION_PRESETS = {
    "early-fusion": [False, False, False, "early"],
    "with-pictured": [True, False, False, "early"],
    "with-caption": [False, True, False, "early"],
    "with-commonsense": [True, True, True, "early"],
    "concatenation": [True, True, True, "concatenation"],
    "otke": [True, True, True, "otke"],
}


def read_record(weights_directory, part):
    return json.loads(Path(weights_directory, part, "config.json").read_bytes())


def read_tensor_names(weights_directory, part):
    """Return the names with each index as N, and each name within the pretrained backbone as its prefix."""
    with safe_open(Path(weights_directory, part, "model.safetensors"), "numpy") as file:
        names = [re.sub(r"\.\d+\.", ".N.", name) for name in file.keys()]  # noqa: SIM118
    return {re.sub(r"layer\.N\..*\.lora_", "lora_", name) for name in names}


def resave_part(directory, part, config):
    """Build a model from a stored `config`, and save it under `directory`."""
    (directory / part).mkdir()
    (directory / part / "config.json").write_text(json.dumps({"format": 4, "config": config, "training": {}}))
    model_type = MODEL_TYPES[part]
    model_type(model_type.read_config(directory)).save(directory, {"rows": 1})


def format_assignments(settings):
    return [
        argument
        for key, value in settings.items()
        for argument in ("--set", f"{key}={str(value).lower() if isinstance(value, bool) else value}")
    ]


@pytest.mark.parametrize("part", MODEL_TYPES)
def test_stored_config_is_read_and_written_unchanged(part, tiny_weights, tmp_path):
    backbone = read_record(tiny_weights, "roles")["config"]["backbone"] | {"tuned_layers": 1, "rank": 2}
    embedder = {"embedder": "an-embedder", "embedder_width": 12}
    config = {
        "harm": HARM_SETTINGS | embedder | {"clip": "a-clip", "clip_width": 6, "perplexity_model": "a-model"},
        "hostility": {"backbone": backbone, "max_tokens": 9, "hypothesis": "It is rude."},
        "roles": ROLES_SETTINGS
        | embedder
        | {"backbone": backbone, "clip": "a-clip", "patch_width": 6}
        | {"least_match": 0.25, "own_least_matches": {"A Mayor": 0.5}},
        "entities": embedder
        | {"width": 8, "least_implied": 0.25, "topics": ["snails"]}
        | {"familiar": {"snails": 3}, "caption_share": 0.5},
    }[part]
    resave_part(tmp_path, part, config)
    assert read_record(tmp_path, part) == {"format": 5, "config": config, "training": {"rows": 1}}
    assert set(config) == set(read_record(SHIPPED_WEIGHTS, part)["config"])
    assert set(backbone) == {"name", "tuned_layers", "rank"}


@pytest.mark.parametrize("part", MODEL_TYPES)
def test_saved_tensor_names_match_the_shipped_weights(part, tiny_weights, tmp_path):
    """The entity finder saves one of its tensors only if it has `topics`."""
    overrides = {"topics": ["snails"]} if part == "entities" else {}
    resave_part(tmp_path, part, read_record(tiny_weights, part)["config"] | overrides)
    assert read_tensor_names(tmp_path, part) == read_tensor_names(SHIPPED_WEIGHTS, part)


@pytest.mark.parametrize(
    ("part", "key", "value", "expected_names"),
    [
        ("harm", "fusion", "multiplicative", "fusion.map"),
        ("harm", "fusion", "bilinear", "fusion.distilled_map fusion.forms fusion.graph_map"),
        ("harm", "fusion", "hierarchical", "fusion.attention fusion.levels"),
        (
            "harm",
            "gnn",
            "gat",
            " ".join(f"knowledge.convolutions.N.{name}" for name in ("att_dst", "att_src", "lin")),
        ),
        ("roles", "fusion", "early", ""),
        ("roles", "fusion", "concatenation", ""),
    ],
)
def test_variant_adds_the_pinned_tensor_names(part, key, value, expected_names, tiny_weights, tmp_path):
    resave_part(tmp_path, part, read_record(tiny_weights, part)["config"] | {key: value})
    added = read_tensor_names(tmp_path, part) - read_tensor_names(tiny_weights, part)
    assert {re.sub(r"^members\.N\.|\.(weight|bias)$", "", name) for name in added} == set(
        expected_names.split()
    )


def test_train_harm_stores_every_setting(retrained_copy, dataset_directory, tiny_weights):
    tiny_config = read_record(tiny_weights, "harm")["config"]
    settings = HARM_SETTINGS | {key: tiny_config[key] for key in ("clip", "embedder", "perplexity_model")}
    options = "--config", "paper", *format_assignments(settings | SCHEDULE), "--out", "my-weights"
    invoke_command("train", "harm", dataset_directory, *options)
    record = read_record("my-weights", "harm")
    assert record["config"].items() >= settings.items()
    assert record["training"].items() >= SCHEDULE.items()
    assert set(record["training"]) == {
        *SCHEDULE,
        *"rows captioner captioned graph hostility held_out_score".split(),
    }


def test_train_roles_stores_every_setting(retrained_copy, dataset_directory, tiny_weights):
    tiny_config = read_record(tiny_weights, "roles")["config"]
    settings = ROLES_SETTINGS | {key: tiny_config[key] for key in ("clip", "embedder")}
    backbone = {"name": tiny_config["backbone"]["name"], "tuned_layers": 1, "rank": 2}
    assignments = format_assignments(settings | {f"backbone.{key}": value for key, value in backbone.items()})
    options = "--images", dataset_directory / "images", "--captions", 0, "--epochs", 1, "--seed", 7
    invoke_command("train", "roles", dataset_directory, *assignments, *options, "--out", "my-weights")
    record = read_record("my-weights", "roles")
    assert record["config"].items() >= (settings | {"backbone": backbone}).items()
    assert (record["training"]["epochs"], record["training"]["seed"]) == (1, 7)
    assert set(record["training"]) == {*SCHEDULE, *"rows captioner captioned graph held_out_score".split()}


def compute_study_name(dataset_directory):
    """Return the name by which the sweep below resumes. It hashes these reprs, with their class names."""
    row_reprs = []
    for row in read_jsonl(dataset_directory / "train.jsonl"):
        labels = ("harmful", *row["labels"]) if len(row["labels"]) == 2 else ("not harmful", None, None)
        labels_repr = "Labels(harm={!r}, intensity={!r}, target={!r}, ".format(*labels)
        labels_repr += "roles={'fox': 'villain', 'hen': 'other'})"
        path = dataset_directory / "images" / row["image"]
        row_reprs.append(f"({path!r}, {row['text']!r}, {row['caption']!r}, {labels_repr})")
    recipe_repr = "Recipe(values={'members': 1, 'width': '8', 'epochs': 1, 'seed': 7})"
    return f"harm-{compute_cache_key(compute_cache_key(*row_reprs), recipe_repr, '0')}"


def test_sweep_writes_a_loadable_config_and_a_resumable_study(retrained_copy, dataset_directory):
    Path("base.json").write_text('{"members": 1}')
    options = "--config", "base.json", "--set", "width=8", "--epochs", 1, "--seed", 7, "--captions", 0
    options += "--images", dataset_directory / "images", "--trials", 1, "--out", "search"
    output = json.loads(invoke_command("sweep", "harm", dataset_directory, *options))
    assert set(output) == {"trials", "held_out_score", "recipe"}
    searched = "learning_rate weight_decay dropout graph_width graph_layers fusion distillation_weight"
    assert set(output["recipe"]) == {"members", "width", "epochs", "seed", *searched.split()}
    with closing(sqlite3.connect("search/trials.sqlite")) as connection:
        study_names = connection.execute("SELECT study_name FROM studies").fetchall()
    assert study_names == [(compute_study_name(dataset_directory),)]
    config = apply_preset("harm", "search/best.json")
    assert (config.members, config.width, config.fusion) == (1, 8, output["recipe"]["fusion"])


def apply_preset(task, preset):
    return ConfigOverrides.load(task, preset).apply_to_config(MODEL_TYPES[task].read_config(SHIPPED_WEIGHTS))


@pytest.mark.parametrize("preset", ABLATION_PRESETS)
def test_ablation_preset_has_the_documented_values(preset):
    config = apply_preset("roles", preset)
    assert [config.pictured, config.caption, config.commonsense, config.fusion] == ABLATION_PRESETS[preset]


def test_paper_presets_have_the_documented_values():
    harm, roles = apply_preset("harm", "paper"), apply_preset("roles", "paper")
    assert (harm.clip, harm.hops, harm.members) == ("timm/vit_large_patch14_clip_224.openai", 2, 1)
    assert (roles.backbone.name, roles.backbone.tuned_layers, roles.mentions) == (
        "microsoft/deberta-large",
        24,
        False,
    )


def test_documented_training_settings_and_presets_exist():
    shared = {"clip", "embedder", *SCHEDULE}
    backbone = {"backbone.name", "backbone.tuned_layers", "backbone.rank"}
    harm, roles = {*HARM_SETTINGS, *shared, "perplexity_model"}, {*ROLES_SETTINGS, *shared, *backbone}
    assert find_table_keys("hops") <= harm
    assert find_table_keys("min_edge_weight") <= roles
    assert find_table_keys("early-fusion") <= {*ABLATION_PRESETS, "paper"}
    assert find_undocumented([*harm, *roles, *ABLATION_PRESETS, "paper"]) == []
