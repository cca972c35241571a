"""Serving a network: TLS or a declared proxy, forwarded headers, and a real nginx on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from browser_helpers import press_keys
from command_runner import invoke_command
from helpers import complete_pending_analyses, read_jsonl, run_server, write_image
from memedesk.core import MemeDeskError, Settings
from memedesk.jobs.importing import import_paths
from memedesk.jobs.services.team.accounts import Authenticator
from memedesk.store.accounts.users import AccountRepository
from memedesk.ui.server.middleware import SecurityMiddleware
from memedesk.ui.server.proxy import ProxyMiddleware
from playwright.sync_api import expect
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.testclient import TestClient

PASSWORD = "a long password"
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%d;
        location %s/ {
            proxy_pass %s/;
            proxy_set_header Host $host;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
            proxy_set_header X-Forwarded-Proto $scheme;
        }
    }
}
"""
FORWARDED_HEADERS = {
    "X-Forwarded-For": "192.0.2.9",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "a.invalid",
}


async def echo_request(scope, receive, send):
    request = Request(scope)
    fields = {"client": request.client.host, "url": str(request.url), "headers": [*request.headers]}
    await JSONResponse(fields)(scope, receive, send)


@pytest.fixture
def create_client(workspace):
    """An in-process client of the middleware, whose requests appear to come from `peer`."""

    def create(peer="127.0.0.1", **settings):
        secured_app = SecurityMiddleware(echo_request, Authenticator(workspace, None), ["desk.invalid"])
        app = ProxyMiddleware(secured_app, Settings(**settings))
        return TestClient(app, "http://desk.invalid", client=(peer, 1), follow_redirects=False)

    return create


@contextmanager
def run_nginx(directory, port, subpath, upstream_url):
    (directory / "nginx.conf").write_text(NGINX_CONFIG % (port, subpath, upstream_url))
    with subprocess.Popen([NGINX, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not (directory / "nginx.pid").exists():  # Written once the port is bound.
                assert process.poll() is None
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


def test_a_non_loopback_host_needs_tls_or_a_declared_proxy(workspace, monkeypatch):
    AccountRepository(workspace).add_account("lead", "lead", PASSWORD)
    arguments = "serve", "--host", "0.0.0.0", "--port", "0", "--workspace", workspace.directory
    monkeypatch.setenv("MEMEDESK_PUBLIC_NAME", "desk.invalid")
    with pytest.raises(MemeDeskError, match=r"tls_certificate.*tls_key.*trusted_proxies"):
        invoke_command(*arguments)


def test_proxy_settings_are_parsed_and_validated(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMEDESK_TRUSTED_PROXIES", "192.0.2.0/24, ::1")
    assert [*map(str, Settings.load(tmp_path).trusted_proxies)] == ["192.0.2.0/24", "::1/128"]
    for name, value in (
        ("trusted_proxies", "*"),
        ("public_url", "desk.invalid"),
        ("public_url", "https://desk.invalid/a;b"),
        ("public_url", "https://desk.invalid/?a=1"),
        ("public_url", "https://user@desk.invalid"),
    ):
        with monkeypatch.context() as patch, pytest.raises(MemeDeskError, match=name):
            patch.setenv(f"MEMEDESK_{name.upper()}", value)
            Settings.load(tmp_path)


@pytest.mark.parametrize(
    ("peer", "settings", "is_trusted"),
    [
        ("127.0.0.1", {}, False),
        ("127.0.0.1", {"public_name": "desk.invalid"}, True),
        ("127.0.0.1", {"trusted_proxies": "192.0.2.1"}, False),
        ("192.0.2.1", {"trusted_proxies": "192.0.2.1"}, True),
        ("192.0.2.1", {"public_name": "desk.invalid", "tls_certificate": __file__}, False),
    ],
)
def test_forwarded_headers_count_only_from_a_declared_proxy(create_client, peer, settings, is_trusted):
    echo = create_client(peer, **settings).get("/desk/login", headers=FORWARDED_HEADERS).json()
    assert echo["client"] == ("192.0.2.9" if is_trusted else peer)
    assert (echo["url"].startswith("https"), "x-forwarded-host" in echo["headers"]) == (
        is_trusted,
        is_trusted,
    )


def test_an_unencrypted_connection_cannot_bypass_the_proxy(create_client):
    client = create_client("192.0.2.2", trusted_proxies="192.0.2.1")
    response = client.get("/desk/login", headers={"X-Forwarded-For": "192.0.2.1"})
    assert (response.status_code, "trusted_proxies" in response.text) == (403, True)


@pytest.mark.parametrize(
    ("public_url", "origin", "fetch_site", "expected_status"),
    [
        ("https://desk.invalid:8443", "https://desk.invalid:8443", None, 200),
        ("https://desk.invalid:8443", "https://desk.invalid:9443", None, 403),
        ("https://desk.invalid:8443", "https://desk.invalid", None, 403),
        ("https://desk.invalid", "http://desk.invalid", None, 403),
        (None, "https://desk.invalid:8443", "same-origin", 200),
        (None, "https://desk.invalid:8443", "same-site", 403),
        (None, "https://desk.invalid:8443", None, 403),
        (None, "https://other.invalid:8443", "same-origin", 403),
    ],
)
def test_another_port_is_another_origin(create_client, public_url, origin, fetch_site, expected_status):
    client = create_client(public_name="desk.invalid", public_url=public_url)
    headers = {"Origin": origin} | ({"Sec-Fetch-Site": fetch_site} if fetch_site else {})
    assert client.post("/desk/login", headers=headers).status_code == expected_status


@pytest.mark.parametrize("subpath", ["/tools/memes", "/desk"])
def test_a_proxy_may_strip_the_subpath_or_keep_it(create_client, subpath):
    client = create_client(public_url=f"https://desk.invalid:8443{subpath}/")
    for prefix in ("", subpath):
        assert (
            client.get(f"{prefix}/desk/login").json()["url"]
            == f"https://desk.invalid:8443{subpath}/desk/login"
        )
        assert client.get(f"{prefix}/?meme=1").headers["location"] == f"{subpath}/desk/login?meme=1"
        assert client.get(f"{prefix}/config").status_code == 401
        assert client.get(f"{prefix}/gradio_api/file=a").status_code in (401, 403)
    assert client.get(f"{subpath}?meme=1").headers["location"] == f"{subpath}/?meme=1"


@pytest.mark.skipif(NGINX is None, reason="nginx is not installed")
@pytest.mark.parametrize("subpath", ["", "/tools/memes"])
def test_the_page_works_behind_nginx_on_another_port(workspace, page, tmp_path, subpath):
    import_paths(workspace, [write_image(tmp_path / f"{color}.png", color) for color in ("red", "blue")])
    complete_pending_analyses(workspace)
    AccountRepository(workspace).add_account("lead", "lead", PASSWORD)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    public_url = f"http://127.0.0.1:{port}{subpath}"
    environment = {"MEMEDESK_PUBLIC_URL": public_url} if subpath else {"MEMEDESK_PUBLIC_NAME": "127.0.0.1"}
    requested_urls, failed_urls = [], []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.on("response", lambda response: response.status < 400 or failed_urls.append(response.url))
    with run_server(workspace.directory, **environment) as url, run_nginx(tmp_path, port, subpath, url):
        page.goto(f"{public_url}/?meme=2")
        page.get_by_label("Name").fill("lead")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("#card")).to_have_attribute("data-meme", "2")
        expect(page.locator("#image")).to_have_js_property("naturalWidth", 40)
        expect(page.frame_locator("#graph").locator("#graph")).to_have_attribute("data-nodes", "3")
        assert [cookie["path"] for cookie in page.context.cookies()] == [subpath or "/"]
        press_keys(page, "Enter")
        expect(page.locator("#message")).to_contain_text("Saved")

        page.get_by_role("tab", name="Import/Export").click()
        page.set_input_files("#upload input[type=file]", write_image(tmp_path / "green.png", "green"))
        expect(page.locator("#import-report textarea")).not_to_have_value("")
        assert len(list(workspace.directory.glob("images/*/*"))) == 3
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        assert len(read_jsonl(download.value.path())) == 1

        page.get_by_role("tab", name="Memes").click()
        expect(page.locator(".thumbnail img:visible").first).to_have_js_property("naturalWidth", 40)
        assert page.context.request.get(f"{public_url}/gradio_api/file=a").status == 403
        page.get_by_role("tab", name="Review").click()
        press_keys(page, ",")
        assert failed_urls == []
        page.get_by_role("button", name="Log out").click()
        expect(page).to_have_url(f"{public_url}/desk/login")
        assert page.context.cookies() == []
    http_urls = [url for url in requested_urls if urlsplit(url).scheme == "http"]
    assert [url for url in http_urls if not url.startswith(f"{public_url}/")] == []
