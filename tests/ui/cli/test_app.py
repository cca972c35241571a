import subprocess
import sys

import pytest
from command_runner import invoke_command
from fake_hub import use_hub_endpoint
from helpers import DEMO_DIRECTORY, read_jsonl, run_cli, write_image, write_jsonl
from memedesk.core import MemeDeskError
from memedesk.ui.cli.app import app
from typer.main import get_command


@pytest.fixture
def manifest(tmp_path):
    """Two rows, of which only the first has an image in `elsewhere/`."""
    write_image(tmp_path / "elsewhere/a.png")
    return write_jsonl(tmp_path / "m.jsonl", [{"image": "a.png", "label": 1}, {"image": "b.png"}])


def list_parameters(command):
    subcommands = getattr(command, "commands", {}).values()
    return [*command.params, *(item for subcommand in subcommands for item in list_parameters(subcommand))]


def test_an_error_exits_with_status_2(tmp_path):
    assert (
        run_cli("export", "--out", tmp_path / "out.jsonl", "--workspace", tmp_path / "absent").returncode == 2
    )


def test_an_import_that_rejects_every_row_exits_with_status_2(manifest, workspace):
    invoke_command("import", manifest, "--workspace", workspace.directory, exit_code=2)


def test_a_partial_import_exits_with_status_1_and_can_be_exported(manifest, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMEDESK_WORKSPACE", str(tmp_path / "absent"))  # Restored after the test.
    option = "--workspace", workspace.directory
    output = invoke_command(*option, "import", manifest, "--images", tmp_path / "elsewhere", exit_code=1)
    assert output.splitlines()[0] == "1 added, 0 already known, 1 refused."
    invoke_command("export", "--format", "jsonl", "--out", tmp_path / "out.jsonl", *option)
    (row,) = read_jsonl(tmp_path / "out.jsonl")
    assert (row["label"], row["label_source"]) == ("harmful", "imported")


def test_every_option_and_argument_has_a_help_text():
    assert [parameter.name for parameter in list_parameters(get_command(app)) if not parameter.help] == []


def test_the_command_tree_imports_no_heavy_library():
    script = "import sys, memedesk.ui.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"fastapi", "numpy", "pandas", "pyarrow", "sqlalchemy", "torch"}.intersection(modules) == set()


def test_predict_stores_nothing_and_falls_back_on_the_starter_graph(run_main, tiny_weights, tmp_path):
    row = {
        "id": "m1",
        "image": "01-snails.webp",
        "text": "snails",
        "caption": "A snail.",
        "entities": ["Snails"],
    }
    manifest, out = write_jsonl(tmp_path / "m.jsonl", [row, {"image": "absent.png"}]), tmp_path / "out.jsonl"
    environment = {
        "MEMEDESK_CONCEPTNET": str(tmp_path / "absent.gz"),
        "MEMEDESK_WEIGHTS": str(tiny_weights),
        "MEMEDESK_WORKSPACE": str(tmp_path / "desk"),
    }
    result = run_main("predict", manifest, "--images", DEMO_DIRECTORY, "--out", out, **environment)
    scored, failed = read_jsonl(out)
    assert (result.returncode, "Using the starter graph" in result.stderr, "error" in failed) == (
        1,
        True,
        True,
    )
    assert (scored["id"], scored["graph"], scored["entities"][0]["name"]) == ("m1", "starter graph", "Snails")
    assert set(scored["harm"]) == {"label", "probability", "intensity", "target"}
    assert not (tmp_path / "desk").exists()


@pytest.mark.models
def test_a_failed_download_reports_its_cause_and_how_to_retry(
    run_main, start_http_server, monkeypatch, tmp_path
):
    use_hub_endpoint(
        monkeypatch, start_http_server(lambda request: request.send_error(404)), tmp_path / "hub"
    )
    result = run_main("analyze", "--workspace", tmp_path / "desk")
    assert result.returncode == 2
    assert "download of MoritzLaurer/deberta-v3-base" in result.stderr
    assert "again to retry" in result.stderr


def test_only_loopback_is_served_without_accounts():
    with pytest.raises(MemeDeskError, match="this machine only"):
        invoke_command("serve", "--host", "desk.invalid")


def test_the_web_process_loads_no_torch():
    script = "import sys, memedesk.ui.cli.app, memedesk.ui.server.app; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
