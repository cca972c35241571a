import logging
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import pytest
from helpers import write_conceptnet_dump
from hypothesis import settings as hypothesis_settings
from memedesk.core import Meme, Settings
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.jobs.terminal import configure_process
from memedesk.store.workspace import Workspace
from memedesk.ui.cli.app import main

configure_process()
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
MARKER_FIXTURES = {"browser": {"browser"}, "models": {"analyzer", "tiny_weights"}}
# Run first, so that the parallel workers end together.
SLOWEST_MODULES = ("test_review_workflow", "test_train", "test_research_workflow", "test_telemetry")


def excludes_models(config):
    return config.option.markexpr.startswith("not models") and " or " not in config.option.markexpr


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would order the files by their number of tests.


def pytest_ignore_collect(collection_path, config):
    """Skip the modules that `-m "not models"` deselects entirely, since importing them may import torch."""
    if excludes_models(config) and collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.models" in collection_path.read_text("utf-8") or None


def pytest_itemcollected(item):
    for marker, fixture_names in MARKER_FIXTURES.items():
        if fixture_names.intersection(item.fixturenames):
            item.add_marker(marker)


def pytest_collection_modifyitems(items):
    """Order the files from slow to fast: `SLOWEST_MODULES`, those with a marked test, the others."""
    marked_paths = {item.path for item in items if any(map(item.get_closest_marker, MARKER_FIXTURES))}
    ranks = {name: rank for rank, name in enumerate(SLOWEST_MODULES)}
    items.sort(key=lambda item: (ranks.get(item.path.stem, len(ranks)), item.path not in marked_paths))


@pytest.fixture(autouse=True)
def reject_unmarked_torch_import(request):
    yield
    if excludes_models(request.config):
        assert "torch" not in sys.modules, "This test or an earlier module needs `pytest.mark.models`."


@pytest.fixture(scope="session", autouse=True)
def isolate_user_directories(tmp_path_factory):
    """Hide the developer's settings, workspace and ConceptNet. The model cache stays shared."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MEMEDESK_")]:
            patch.delenv(name)
        patch.setenv("MEMEDESK_WORKSPACE", str(home / "workspace"))
        patch.setenv("MEMEDESK_CACHE", str(home / "cache"))
        patch.setenv("MEMEDESK_CONCEPTNET", str(write_conceptnet_dump(home / "dump.csv.gz")))
        patch.setenv("MEMEDESK_CAPTIONER", "small")
        patch.setenv("MEMEDESK_REVIEWER", "tester")
        yield


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def run_main(monkeypatch, capsys):
    """Like `run_cli`, but in this process, which has already imported torch."""

    def run_in_process(*arguments, **environment):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit_info:
            for name, value in environment.items():
                patch.setenv(name, value)
            patch.setattr(sys, "argv", ["memedesk", *map(str, arguments)])
            patch.setattr(logging.root, "handlers", [])  # So that `main` logs to standard error.
            main()
        return subprocess.CompletedProcess(arguments, exit_info.value.code, *capsys.readouterr())

    return run_in_process


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """The real models' cache, shared by the xdist workers: embedding the public figures' names is slow."""
    base_directory = tmp_path_factory.getbasetemp()
    return (base_directory.parent if "PYTEST_XDIST_WORKER" in os.environ else base_directory) / "shared-cache"


@pytest.fixture(scope="session")
def analyzer(isolate_user_directories, shared_cache):
    """The shipped weights on the real pretrained models."""
    from memedesk.core import Analyzer

    settings = Settings(cache=shared_cache)
    ConceptNet(settings).install()
    return Analyzer(settings)


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    from tiny_models import save_tiny_weights

    return save_tiny_weights(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def photo_meme():
    """A meme whose image and graph affect the score. For a rendered one, only the text does."""
    photo = files("sklearn.datasets.images") / "china.jpg"
    return Meme(str(photo), "me going to the garden after 40 days of quarantine", "A house.", ("garden",))


@pytest.fixture
def start_http_server():
    """Starts a loopback server that passes every request to `handle_request`, and returns its URL."""
    servers = []

    def start_server(handle_request):
        methods = dict.fromkeys(("do_GET", "do_HEAD", "do_POST"), handle_request)
        methods["log_message"] = lambda *_: None
        servers.append(
            ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (BaseHTTPRequestHandler,), methods))
        )
        threading.Thread(target=servers[-1].serve_forever, args=[0.05], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start_server
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    context, errors = browser.new_context(viewport={"width": 1366, "height": 768}), []
    page = context.new_page()
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    context.close()
    assert not errors
