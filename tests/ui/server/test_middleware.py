"""What a real server rejects before any endpoint or event runs."""

import pytest
from gradio_events import build_file_data, list_events, trigger_event
from memedesk.store.database.engine import DATABASE_FILE_NAME
from memedesk.ui.server.middleware import MAX_BODY_BYTES


@pytest.fixture
def local_url(start_http_server):
    """The URL of a loopback server that must receive no request."""
    requested_paths = []
    yield start_http_server(lambda request: (requested_paths.append(request.path), request.send_error(404)))
    assert requested_paths == []


def build_upload_event(server, path):
    return list_events(server.lead)["import_upload"] | {"data": [[build_file_data(path)]]}


def test_the_page_redirects_to_the_login(server):
    assert server.anonymous.get("/").headers["location"] == "/desk/login"


def test_gradio_routes_need_a_login(server):
    for path in ("/config", "/gradio_api/queue/data"):
        assert server.anonymous.get(path).status_code == 401
    for path in ("/gradio_api/queue/join", "/gradio_api/upload"):
        assert server.anonymous.post(path, json={}).status_code == 401


def test_a_moderator_cannot_upload(server):
    assert server.first.post("/gradio_api/upload", files={"files": b"x"}).status_code == 403


def test_no_file_is_served_by_path(server):
    database_path = server.workspace.directory / DATABASE_FILE_NAME
    for path in (f"/gradio_api/file={database_path}", "/gradio_api/runs"):
        assert server.lead.get(path).status_code == 403
    assert server.lead.get(f"/static/{database_path}").status_code in (403, 404)
    result = trigger_event(server.lead, build_upload_event(server, database_path))
    assert (result["success"], database_path.exists()) == (False, True)


def test_no_url_is_fetched(server, local_url):
    for route in ("file", "proxy"):
        assert server.lead.get(f"/gradio_api/{route}={local_url}").status_code == 403
    for path in ("/gradio_api/queue/join", "/gradio_api/call/import_upload"):
        assert server.lead.post(path, json=build_upload_event(server, local_url)).status_code == 403


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Host": "other.invalid"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "192.0.2.1:7860"}, 200),
        ({"Host": "desk.invalid", "Origin": "https://desk.invalid"}, 200),
    ],
)
def test_another_site_can_neither_read_nor_write(server, headers, expected_status):
    headers = headers | {"Cookie": "; ".join(map("=".join, server.lead.cookies.items()))}
    assert server.lead.get("/desk/session", headers=headers).status_code == expected_status
    response = server.lead.post("/desk/memes/1/claim", json={"graph_size": 1}, headers=headers)
    assert response.status_code == expected_status


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_an_oversized_body_is_rejected(api, method):
    response = api.first.request(method, "/desk/preferences", content=b" " * (MAX_BODY_BYTES + 1))
    assert response.status_code == 413
