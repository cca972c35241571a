"""The commands that need no model, with each of their flags."""

from pathlib import Path
from zipfile import ZipFile

import pytest
from command_runner import invoke_command
from helpers import (
    complete_pending_analyses,
    read_jsonl,
    run_server,
    submit_decision,
    write_image,
    write_jsonl,
)
from memedesk.core.domain.meme import Labels


@pytest.fixture
def populated_workspace(workspace):
    """`corrected` and `imported` have labels and are import 1. `unlabelled` is import 2."""
    for color in ("red", "green", "blue"):
        write_image(Path("photos", f"{color}.png"), color)
    first = [
        {"id": "corrected", "image": "red.png", "text": "one"},
        {"id": "imported", "image": "green.png", "text": "two", "label": 1, "hero": ["fox"]},
    ]
    second = [{"id": "unlabelled", "image": "blue.png", "text": "three"}]
    for name, rows in (("first.jsonl", first), ("second.jsonl", second)):
        invoke_command("import", write_jsonl(Path(name), rows), "--images", "photos")
    complete_pending_analyses(workspace)
    submit_decision(workspace, 1, Labels("not harmful"), prediction_id=1)
    return workspace


def export_ids(*options):
    invoke_command("export", "--format", "jsonl", "--out", "exported.txt", *options)
    return [row["id"] for row in read_jsonl(Path("exported.txt"))]


@pytest.mark.parametrize(
    ("options", "expected_ids"),
    [
        ([], ["corrected", "imported"]),
        (["--corrected"], ["corrected"]),
        (["--all"], ["corrected", "imported", "unlabelled"]),
        (["--history"], ["corrected"]),
        (["--all", "--batch", "2"], ["unlabelled"]),
        (["--label", "harmful"], ["imported"]),
        (["--label", "not harmful"], ["corrected"]),
        (["--entity", "Fox"], ["imported"]),
        (["--all", "--demo"], []),
    ],
)
def test_export_options_select_rows(populated_workspace, options, expected_ids):
    assert export_ids(*options) == expected_ids


def test_backup_opens_with_the_workspace_option(populated_workspace):
    invoke_command("backup", "--out", "copy")
    invoke_command("purge", "imported", "--yes")
    assert export_ids() == ["corrected"]
    assert export_ids("--workspace", "copy") == ["corrected", "imported"]


def test_backup_writes_a_zip_with_the_documented_paths(populated_workspace):
    invoke_command("backup", "--out", "desk.zip")
    with ZipFile("desk.zip") as archive:
        assert {"memedesk.sqlite", "images"} <= {Path(name).parts[0] for name in archive.namelist()}


def test_purge_asks_for_confirmation(populated_workspace):
    invoke_command("purge", "imported", stdin="n\n", exit_code=1)
    assert "imported" in export_ids()
    invoke_command("purge", "imported", stdin="y\n")
    assert "imported" not in export_ids()


@pytest.mark.parametrize(("labels", "exit_code"), [(["yes"], 0), (["yes", "maybe"], 1), (["maybe"], 2)])
def test_exit_code_reports_failed_rows(workspace, labels, exit_code):
    rows = [{"id": label, "image": write_image(Path("red.png")).name, "label": label} for label in labels]
    invoke_command("import", write_jsonl(Path("memes.jsonl"), rows), exit_code=exit_code)
    assert export_ids() == [label for label in labels if label == "yes"]


def test_user_commands_manage_accounts(workspace):
    invoke_command("users", "add", "lead", "--role", "lead", stdin="a long password\n")
    invoke_command("users", "add", "first", stdin="a long password\n")
    assert sorted(invoke_command("users", "list").splitlines()) == ["first\tmoderator", "lead\tlead"]
    invoke_command("users", "role", "first", "researcher")
    assert "first\tresearcher" in invoke_command("users", "list")
    assert "new password" in invoke_command("users", "password", "first", stdin="another password\n")
    invoke_command("users", "remove", "first")
    assert invoke_command("users", "list") == "lead\tlead\n"


def test_serve_listens_on_the_host_and_imports_the_demo(workspace, tmp_path):
    with run_server(tmp_path / "workspace", "--host", "localhost", "--demo") as url:
        assert url.startswith("http://localhost:")
    assert len(export_ids("--all", "--demo")) == 20
