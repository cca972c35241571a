"""Each setting, from the environment and from settings.toml."""

import json
import re
from pathlib import Path

import pytest
from documentation import TEXT, find_table_keys, find_undocumented
from memedesk.core import Settings

VALUES = {
    "cache": Path("other-cache"),
    "weights": Path("my-weights"),
    "reviewer": "second",
    "public_name": "desk.example",
    "public_url": "https://desk.example/memes",
    "trusted_proxies": "10.0.0.0/8",
    "tls_certificate": Path("cert.pem"),
    "tls_key": Path("key.pem"),
    "conceptnet": "assertions.csv.gz",
    "conceptnet_sha256": "ab" * 32,
    "captioner": "server",
    "caption_model": "llava",
    "caption_prompt": "Describe it.",
    "caption_url": "http://127.0.0.1:11434/v1",
    "caption_api_key": "test-key",
    "caption_timeout": 7.5,
}


@pytest.fixture(autouse=True)
def settings_file(workspace, monkeypatch):
    for name in VALUES:
        monkeypatch.delenv(f"MEMEDESK_{name.upper()}", raising=False)
    for name in ("cert.pem", "key.pem"):
        Path(name).touch()
    return Path("workspace", "settings.toml")


def load_values():
    settings = Settings.load()
    values = {name: getattr(settings, name) for name in VALUES}
    return values | {
        "caption_api_key": settings.caption_api_key.get_secret_value(),
        "public_url": str(settings.public_url),
        "trusted_proxies": ",".join(map(str, settings.trusted_proxies)),
    }


def test_settings_are_read_from_the_environment(monkeypatch, tmp_path):
    for name, value in VALUES.items():
        monkeypatch.setenv(f"MEMEDESK_{name.upper()}", str(value))
    assert load_values() == VALUES
    assert Settings.load().workspace == tmp_path / "workspace"


def test_settings_are_read_from_the_workspace_file(settings_file):
    lines = [f"{name} = {json.dumps(value, default=str)}" for name, value in VALUES.items()]
    settings_file.write_text("\n".join(lines))
    assert load_values() == VALUES


def test_environment_overrides_the_workspace_file(settings_file, monkeypatch):
    settings_file.write_text('reviewer = "file"')
    monkeypatch.setenv("MEMEDESK_REVIEWER", "environment")
    assert Settings.load().reviewer == "environment"


@pytest.mark.parametrize("captioner", ["auto", "llava", "small", "server"])
def test_captioner_choice_is_accepted(captioner, monkeypatch):
    monkeypatch.setenv("MEMEDESK_CAPTIONER", captioner)
    assert Settings.load().captioner == captioner


def test_defaults_are_as_documented():
    settings = Settings.load()
    assert (settings.captioner, settings.caption_timeout) == ("auto", 120)
    assert settings.conceptnet.endswith("conceptnet-assertions-5.7.0.csv.gz")


def test_documented_settings_exist():
    variables = {name.lower() for name in re.findall(r"MEMEDESK_([A-Z0-9_]+)", TEXT)} - {"precision", "name"}
    assert find_table_keys("caption_timeout") - {"MEMEDESK_PRECISION"} | variables <= set(
        Settings.model_fields
    )


def test_settings_are_documented():
    assert find_undocumented([*VALUES, "workspace", "MEMEDESK_PRECISION", "settings.toml"]) == []
