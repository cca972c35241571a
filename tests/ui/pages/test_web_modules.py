"""The ES modules of assets/web: their import graph, and the route that serves them."""

import re

from helpers import connect_client
from memedesk.ui.pages.assets import RESEARCH_MODULE, REVIEW_MODULE, build_preload_links
from memedesk.ui.presenters.explanation_file import ENTRY_MODULE
from memedesk.ui.presenters.web_assets import WEB_DIRECTORY, list_module_graph, read_web_files

MODULE_PATHS = {path.relative_to(WEB_DIRECTORY).as_posix() for path in WEB_DIRECTORY.rglob("*.js")}


def get_entry_url():
    return "/" + re.findall(r'href="([^"]+)"', build_preload_links(REVIEW_MODULE))[0]


def test_every_module_is_reachable_from_an_entry_point():
    entry_paths = (REVIEW_MODULE, RESEARCH_MODULE, ENTRY_MODULE, "lib/graph-frame.js")
    assert {path for entry_path in entry_paths for path in list_module_graph(entry_path)} == MODULE_PATHS


def test_only_the_api_module_sends_requests():
    assert [path for path in MODULE_PATHS if re.search(r"\bfetch\(|desk/", read_web_files(path))] == [
        "lib/api.js"
    ]
    assert "lib/api.js" not in list_module_graph(ENTRY_MODULE)


def test_every_data_command_attribute_names_a_command():
    defined_names = set(re.findall(r"(\w+): define\w+Command", read_web_files("review/commands.js")))
    markup = "".join(path.read_text("utf-8") for path in WEB_DIRECTORY.rglob("*.html"))
    used_names = set(re.findall(r'data-command="(\w+)"', markup))
    assert used_names and used_names <= defined_names


def test_a_module_is_cacheable_and_requires_authentication(review_server):
    with connect_client(review_server.url) as client:
        response = client.get(get_entry_url())
        assert response.text == read_web_files(REVIEW_MODULE)
        assert response.headers["content-type"].startswith("text/javascript")
        assert "immutable" in response.headers["cache-control"]
        client.cookies.clear()
        assert client.get(get_entry_url()).status_code == 401


def test_another_hash_or_a_file_that_is_no_module_is_not_found(review_server):
    base_url = get_entry_url().removesuffix(REVIEW_MODULE)
    with connect_client(review_server.url) as client:
        for url in (f"/desk/modules/0/{REVIEW_MODULE}", f"{base_url}login.html"):
            assert client.get(url).status_code == 404
