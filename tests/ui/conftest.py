from contextlib import ExitStack
from dataclasses import dataclass
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
from browser_helpers import import_fake_memes
from helpers import complete_pending_analyses, run_server, write_image, write_jsonl
from memedesk.core import Settings
from memedesk.jobs.importing import import_paths
from memedesk.jobs.services.container import Services
from memedesk.jobs.services.team.accounts import Authenticator
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.store.accounts.preferences import Preferences, save_preferences
from memedesk.store.accounts.users import AccountRepository
from memedesk.store.reporting.export import export_records
from memedesk.store.review.policies import save_policy
from memedesk.store.workspace import Workspace
from memedesk.ui.api.app import create_api
from memedesk.ui.api.downloads import DownloadStore
from memedesk.ui.server.login import create_login_router
from memedesk.ui.server.middleware import SecurityMiddleware
from starlette.testclient import TestClient

PASSWORD = "a long password"
ROLES_BY_NAME = {"first": "moderator", "second": "moderator", "researcher": "researcher", "lead": "lead"}


class DeskClientMixin:
    """The requests that the page sends."""

    def log_in(self, name, password=PASSWORD):
        return self.post("/desk/login", data={"name": name, "password": password})

    def claim_next(self, **queue):
        return self.post("/desk/queue/claim", json={"queue": queue, "graph_size": 5})

    def claim_card(self):
        return self.claim_next().json()["card"]

    def claim_meme(self, meme_id):
        return self.post(f"/desk/memes/{meme_id}/claim", json={"graph_size": 5})

    def submit_decision(self, card, kind="decide", **fields):
        labels = {"harm": "not harmful"}
        decision = {"token": uuid4().hex, "meme_id": card["id"], "kind": kind, "labels": labels} | fields
        return self.post("/desk/decisions", json={"decision": decision, "queue": {}, "graph_size": 5})

    def request_evidence(self, prediction_id, **fields):
        return self.post(f"/desk/predictions/{prediction_id}/evidence", json={"graph_size": 5} | fields)


class InProcessClient(DeskClientMixin, TestClient):
    pass


class NetworkClient(DeskClientMixin, httpx.Client):
    pass


def create_team_workspace(directory):
    workspace = Workspace(directory / "workspace")
    rows = [
        {"id": f"m{index}", "image": str(write_image(directory / f"{index}.png", (index, 0, 0)))}
        for index in range(30)
    ]
    import_paths(workspace, [write_jsonl(directory / "memes.jsonl", rows)])
    complete_pending_analyses(workspace)
    for name, role in ROLES_BY_NAME.items():
        AccountRepository(workspace).add_account(name, role, PASSWORD)
    return workspace


def log_in_clients(stack, create_client):
    clients = {name: stack.enter_context(create_client()) for name in (*ROLES_BY_NAME, "anonymous")}
    for name in ROLES_BY_NAME:
        assert clients[name].log_in(name).status_code == 303
    return clients


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """The endpoints in this process, without Gradio or a worker. It has a client for each account."""
    directory = tmp_path_factory.mktemp("api")
    workspace = create_team_workspace(directory)
    authenticator = Authenticator(workspace, None)
    supervisor = ProcessSupervisor(Settings(workspace=workspace.directory), workspace)
    app = create_api(Services(workspace, supervisor), DownloadStore(directory / "downloads"))
    app.include_router(create_login_router(authenticator))
    secured_app = SecurityMiddleware(app, authenticator, [])
    with ExitStack() as stack:
        clients = log_in_clients(
            stack, lambda: InProcessClient(secured_app, "http://127.0.0.1", follow_redirects=False)
        )
        yield SimpleNamespace(workspace=workspace, **clients)


@pytest.fixture
def set_policy(api):
    yield lambda **fields: save_policy(api.workspace, "lead", **fields)
    save_policy(api.workspace, "lead")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`memedesk serve` without a worker. It has a client for each account."""
    directory = tmp_path_factory.mktemp("server")
    workspace = create_team_workspace(directory)
    with ExitStack() as stack:
        url = stack.enter_context(run_server(workspace.directory, MEMEDESK_PUBLIC_NAME="desk.invalid"))
        clients = log_in_clients(stack, lambda: NetworkClient(base_url=url, timeout=60, trust_env=False))
        yield SimpleNamespace(url=url, workspace=workspace, password=PASSWORD, **clients)


@dataclass(frozen=True)
class ReviewServer:
    url: str  # with the launch token
    workspace: Workspace

    def export_labelled(self, names):
        """Return the export records of the memes in `names` that have a final label."""
        return [record for record in export_records(self.workspace) if record["id"] in names]


@pytest.fixture(scope="session")
def review_server(tmp_path_factory):
    """`memedesk serve` without accounts or a worker."""
    directory = tmp_path_factory.mktemp("review")
    with run_server(directory) as url:
        yield ReviewServer(url, Workspace(directory))


@pytest.fixture
def open_review_screen(review_server, page, tmp_path):
    """Calls `import_fake_memes`, and opens the screen. Restores the preferences and the policy afterwards."""
    from playwright.sync_api import expect

    def open_screen(**options):
        names = import_fake_memes(review_server.workspace, tmp_path, **options)
        page.goto(review_server.url)
        expect(page.locator("#name")).to_have_text(names[0])
        return names

    yield open_screen
    save_preferences(review_server.workspace, "tester", Preferences())
    save_policy(review_server.workspace, "lead")
