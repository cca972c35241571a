"""What holds for every endpoint: authentication, roles, errors and read-only GETs."""

import re
import sqlite3
from contextlib import closing

import pytest
from memedesk.store.database.engine import DATABASE_FILE_NAME
from memedesk.ui.api.app import ROUTERS

ROUTES = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
PUBLIC_ROUTE = ("GET", "/desk/graph")
RESEARCH_PATH_PATTERN = (
    r"/desk/(failures|model|filters|search-options|tasks|conceptnet).*"
    r"|/desk/memes(/(search|find-hidden|requeue|tag|export)|/.*/annotations.*)?"
)
# Every endpoint ignores the fields that it does not declare.
VALID_QUERY = {"name": "a", "kind": "entity", "role": "villain", "id": 1}
VALID_BODY = {
    **dict.fromkeys(("name", "tag", "before", "after"), "a"),
    **{"filter": {}, "format": "csv", "meme_ids": [1], "graph_size": 1},
}


def send_valid_request(client, method, path, row_id=1):
    body = None if method == "GET" else VALID_BODY
    return client.request(method, re.sub(r"{\w+}", str(row_id), path), params=VALID_QUERY, json=body)


def dump_database(workspace):
    with closing(sqlite3.connect(workspace.directory / DATABASE_FILE_NAME)) as connection:
        return list(connection.iterdump())


def test_every_route_responds_401_without_a_login(api):
    statuses = {route: send_valid_request(api.anonymous, *route).status_code for route in ROUTES}
    assert statuses == dict.fromkeys(ROUTES, 401) | {PUBLIC_ROUTE: 200}


def test_every_research_route_responds_403_to_a_moderator(api):
    routes = [route for route in ROUTES if re.fullmatch(RESEARCH_PATH_PATTERN, route[1])]
    assert len(routes) > 25
    statuses = {route: send_valid_request(api.first, *route).status_code for route in routes}
    assert statuses == dict.fromkeys(routes, 403)


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/desk/memes/{id}"),
        ("GET", "/desk/memes/{id}/history"),
        ("GET", "/desk/memes/{id}/duplicates"),
        ("POST", "/desk/memes/{id}/claim"),
        ("POST", "/desk/memes/{id}/corrections"),
        ("POST", "/desk/predictions/{id}/evidence"),
        ("POST", "/desk/predictions/{id}/explanation-page"),
        ("POST", "/desk/predictions/{id}/what-if"),
        ("GET", "/desk/images/{id}"),
        ("GET", "/desk/thumbnails/{id}"),
        ("GET", "/desk/downloads/{id}"),
        ("GET", "/desk/filters"),
    ],
)
def test_an_unknown_id_responds_404_with_a_message(api, method, path):
    response = send_valid_request(api.lead, method, path, row_id=999)
    assert (response.status_code, response.json()["detail"][-1]) == (404, ".")


def test_no_get_changes_the_database(api):
    api.first.submit_decision(api.first.claim_card())
    expected_dump = dump_database(api.workspace)
    for method, path in ROUTES:
        if method == "GET" and path != "/desk/plotly.js":
            response = send_valid_request(api.lead, method, path, row_id=30)
            assert response.status_code == (404 if re.search("token|image_name|filters", path) else 200), path
    assert dump_database(api.workspace) == expected_dump


def test_a_response_is_not_cached(api):
    assert api.first.get("/desk/memes/30").headers["cache-control"] == "no-store"


def test_a_validation_error_names_the_field(api):
    response = api.first.claim_next(order="invalid")
    assert response.status_code == 422
    assert response.json()["detail"].startswith("The request is invalid. queue.order: Input should be")


@pytest.mark.parametrize("meme_id", ["abc", -1, 2**63])
def test_an_invalid_id_responds_422(api, meme_id):
    response = api.first.get(f"/desk/memes/{meme_id}")
    assert (response.status_code, "meme_id: " in response.json()["detail"]) == (422, True)


def test_a_service_error_responds_400_with_its_message(api):
    response = api.researcher.post("/desk/memes/export", json={"filter": {}, "format": "../doc"})
    assert (response.status_code, "--format" in response.json()["detail"]) == (400, True)
