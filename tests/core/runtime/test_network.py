"""Which requests go through a proxy. Proxies are loopback servers that answer in the origin's stead."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from unittest.mock import patch

import pytest
from fake_hub import REPOSITORY, FakeHub, use_hub_endpoint
from huggingface_hub import close_session
from memedesk.core.captions.server import ServerCaptioner
from memedesk.core.errors import UnavailableError
from memedesk.core.knowledge.dump import download_dump
from memedesk.core.progress import ignore_progress
from memedesk.core.runtime.hub import fetch_model, find_model
from memedesk.core.runtime.network import is_local_host
from PIL import Image

pytestmark = pytest.mark.models

REMOTE_URL = "http://remote.invalid"  # Reserved: it never resolves.
RESPONSE_BODY = json.dumps({"choices": [{"message": {"content": "A flag."}}]}).encode()


@pytest.fixture(autouse=True)
def isolate_proxy_variables():
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    close_session()
    with patch.dict(os.environ, variables, clear=True):
        yield
    close_session()


def handle_request(request):
    request.rfile.read(int(request.headers.get("Content-Length", 0)))
    if REPOSITORY in request.path:
        return FakeHub().handle_request(request)
    _, is_redirect, location = request.path.partition("?redirect=")
    request.send_response(302 if is_redirect else 200)
    request.send_header("Location", location)
    request.end_headers()
    request.wfile.write(RESPONSE_BODY)


@pytest.fixture(params=["HTTP_PROXY=http", "ALL_PROXY=http", "ALL_PROXY=socks5"])
def proxied_hosts(request, isolate_proxy_variables):
    """Starts a proxy, sets its variable, and returns the Host header of each request that it receives."""
    variable, scheme = request.param.split("=")
    hosts = []

    class ProxyHandler(BaseHTTPRequestHandler):
        def handle(self):
            if scheme == "socks5":  # RFC 1928: the greeting, then one CONNECT request.
                self.connection.recv(512)
                self.wfile.write(b"\x05\x00")
                self.connection.recv(512)
                self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            super().handle()

        def do_GET(self):
            hosts.append(self.headers["Host"])
            handle_request(self)

        do_HEAD = do_POST = do_GET

    with ThreadingTCPServer(("127.0.0.1", 0), ProxyHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        os.environ[variable] = f"{scheme}://127.0.0.1:{server.server_address[1]}"
        yield hosts
        server.shutdown()


def request_caption(url):
    return ServerCaptioner("model", "Say.", url, 30, "key").caption_images([Image.new("RGB", (8, 8))])


@pytest.mark.parametrize("is_remote", [False, True])
def test_only_remote_servers_are_proxied(proxied_hosts, is_remote, start_http_server, monkeypatch, tmp_path):
    url = REMOTE_URL if is_remote else start_http_server(handle_request)
    assert request_caption(url) == ["A flag."]
    download_dump(url, tmp_path / "dump", ignore_progress)
    assert (tmp_path / "dump").read_bytes() == RESPONSE_BODY
    use_hub_endpoint(monkeypatch, url, tmp_path / "hub")
    assert fetch_model(REPOSITORY) == find_model(REPOSITORY)
    assert set(proxied_hosts) == ({"remote.invalid"} if is_remote else set())


def test_each_redirect_is_routed_by_its_own_host(proxied_hosts, start_http_server, tmp_path):
    url = start_http_server(handle_request)
    download_dump(f"{url}/?redirect={REMOTE_URL}/?redirect={url}/", tmp_path / "dump", ignore_progress)
    assert (proxied_hosts, (tmp_path / "dump").read_bytes()) == (["remote.invalid"], RESPONSE_BODY)


def test_invalid_proxy_is_named_and_does_not_affect_loopback(start_http_server):
    url = start_http_server(handle_request)
    os.environ["ALL_PROXY"] = url.replace("http", "socks4")
    assert request_caption(url) == ["A flag."]
    with pytest.raises(UnavailableError, match="ALL_PROXY"):
        request_caption(REMOTE_URL)


def test_local_hosts_are_recognised():
    local_hosts = [
        "localhost",
        "localhost.",
        "a.localhost",
        "127.8.0.1",
        "::1",
        "::ffff:127.0.0.1",
        "0.0.0.0",
    ]
    remote_hosts = ["localhost.invalid", "127.0.0.1.invalid", "notlocalhost", "192.0.2.1", ""]
    assert [*filter(is_local_host, local_hosts + remote_hosts)] == local_hosts
