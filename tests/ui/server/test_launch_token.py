"""A server without accounts, and its launch token."""

import queue
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import pytest
from browser_helpers import get_displayed_meme_id, press_keys
from helpers import complete_pending_analyses, connect_client, get_origin, run_server, write_image
from memedesk.jobs.importing import import_paths
from memedesk.store.reporting.export import export_records
from memedesk.ui.server.browser import open_browser
from playwright.sync_api import expect


def test_nothing_is_served_without_the_token(review_server):
    url, workspace = review_server.url, review_server.workspace
    with httpx.Client(base_url=get_origin(url), follow_redirects=True, trust_env=False) as client:
        for path in ("/", "/?token=", "/?token=wrong", "/?token=é", "/desk/login"):
            response = client.get(path)
            assert (response.status_code, "needs its token" in response.text) == (401, True)
        for path in ("/config", "/gradio_api/info", "/desk/images/a.png", "/desk/downloads/a"):
            assert client.get(path).status_code == 401
        for path in ("/desk/decisions", "/gradio_api/upload", "/gradio_api/queue/join", "/desk/login"):
            assert client.post(path, json={}).status_code == 401
        for path in ("/", "/config", "/desk/graph", "/manifest.json", "/favicon.ico"):
            text = client.get(path).text
            assert (url.partition("token=")[2] in text, str(workspace.directory) in text) == (False, False)
        assert not client.cookies


def test_the_token_moves_to_a_cookie_that_other_tabs_share(open_review_screen, page, review_server):
    names, origin = open_review_screen(), get_origin(review_server.url)
    (cookie,) = page.context.cookies()
    assert (page.url, cookie["httpOnly"], cookie["name"]) == (
        f"{origin}/",
        True,
        f"memedesk-{urlsplit(origin).port}",
    )
    query = f"meme={get_displayed_meme_id(page)}"
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    second_tab = page.context.new_page()
    for url in (f"{origin}/?{query}", f"{review_server.url}&{query}", f"{origin}/?token=outdated&{query}"):
        second_tab.goto(url)
        expect(second_tab.locator("#name")).to_have_text(names[0])
        assert second_tab.url == f"{origin}/?{query}"


def test_the_browser_is_started_without_the_token_in_its_arguments(
    review_server, page, tmp_path, monkeypatch
):
    opened_urls = queue.Queue()
    monkeypatch.setattr("webbrowser.open", opened_urls.put)
    open_browser(review_server.url, tmp_path)
    file_url = opened_urls.get(timeout=30)
    assert review_server.url.partition("token=")[2] not in file_url
    assert Path(url2pathname(file_url, require_scheme=True)).stat().st_mode & 0o077 == 0
    page.goto(file_url, wait_until="commit")
    expect(page.get_by_role("tab", name="Review")).to_be_visible()


def test_an_open_tab_keeps_its_answer_across_a_restart(workspace, page, tmp_path):
    import_paths(workspace, [write_image(tmp_path / "red.png")])
    complete_pending_analyses(workspace)
    with run_server(workspace.directory) as first_url:
        page.goto(first_url)
        press_keys(page, "f")
    with run_server(workspace.directory, "--port", str(urlsplit(first_url).port)) as second_url:
        assert httpx.get(first_url, follow_redirects=True, trust_env=False).status_code == 401
        expect(page.locator("#error-text")).to_contain_text("new token")
        press_keys(page, "Enter")
        expect(page.locator("#message")).to_contain_text("new token")
        expect(page.locator("#log-in")).to_be_hidden()
        page.context.request.get(second_url)
        press_keys(page, "Enter")
        expect(page.locator("#message")).to_contain_text("Saved")
    assert [row["label"] for row in export_records(workspace)] == ["not harmful"]


@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.invalid"}, {"Origin": "http://other.invalid"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_cross_site_request_is_rejected_despite_the_token(review_server, headers):
    with connect_client(review_server.url) as client:
        assert client.get("/config").status_code == 200
        assert client.get("/config", headers=headers).status_code == 403


def test_file_path_is_rejected_despite_the_token(review_server):
    database_path = review_server.workspace.directory / "memedesk.sqlite"
    with connect_client(review_server.url) as client:
        assert client.get(f"/gradio_api/file={database_path}").status_code == 403
        assert client.get("/desk/images/..%2Fmemedesk.sqlite").status_code == 404
