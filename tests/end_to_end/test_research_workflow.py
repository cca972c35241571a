"""The researcher's loop in a real browser, with a real worker and trainer on tiny encoders."""

import re

import pytest
from browser_helpers import press_keys, record_request_urls
from helpers import (
    complete_pending_analyses,
    get_origin,
    import_red_and_blue_memes,
    read_jsonl,
    run_server,
    submit_decision,
)
from memedesk.core import Settings
from memedesk.core.domain.enums import DecisionKind
from memedesk.store.database.schema import predictions
from memedesk.store.reporting.export import export_records
from memedesk.store.versions.promotion import promote_version
from memedesk.store.versions.registry import add_version, describe_weights
from memedesk.store.workspace import Workspace
from playwright.sync_api import expect
from sqlalchemy import select

JOB_TIMEOUT_MS = 300_000


@pytest.fixture(scope="module")
def research_server(tmp_path_factory, tiny_weights):
    directory = tmp_path_factory.mktemp("research")
    import_red_and_blue_memes(workspace := Workspace(directory / "workspace"), directory, 32)
    add_version(workspace, version := describe_weights(tiny_weights, origin="trained"), tiny_weights)
    complete_pending_analyses(workspace, model=version.id, graph="synthetic")
    promote_version(workspace, Settings(workspace=workspace.directory), "first", version.id)
    with run_server(workspace.directory, has_worker=True) as url:
        yield url, workspace, version.id


def click_by_name(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def wait_for_predictions(page, workspace, min_count):
    """Wait until the head of the queue has `min_count` predictions, and return their version ids."""
    query = select(predictions.c.model).where(predictions.c.meme_id == 2).order_by(predictions.c.id)
    for _ in range(JOB_TIMEOUT_MS // 200):
        with workspace.begin_read() as connection:
            if len(version_ids := connection.scalars(query).all()) >= min_count:
                break
        page.wait_for_timeout(200)
    return version_ids


def test_error_is_corrected_and_the_retrained_version_is_promoted_and_rolled_back(research_server, page):
    url, workspace, parent_id = research_server
    requested_urls = record_request_urls(page)
    page.goto(url)
    click_by_name(page, "Failures", "tab")
    expect(page.locator(".plot .main-svg").first).to_be_visible()
    cell = page.locator(".matrix .incorrect:enabled").first
    cell_count = cell.inner_text()
    cell.click()
    expect(page.locator("#memes-count")).to_contain_text(f"{cell_count} meme")
    expect(page.locator("#memes-list img").first).to_have_css("filter", re.compile("blur"))

    tile = page.locator("#memes-list .open").first
    name = tile.get_attribute("title")
    tile.click()
    expect(page.locator("#inspector-label")).to_contain_text("(imported)")
    expect(page.locator("#name")).to_have_text(name)
    page.fill("#inspector-tag", "<i>odd")
    page.keyboard.press("Enter")
    expect(page.locator("#inspector-notes")).to_contain_text("<i>odd")
    press_keys(page, "f", "Enter")
    expect(page.locator("#inspector-position")).to_have_text(re.compile("^2 of"))
    press_keys(page, "Escape")
    expect(tile).to_contain_text(re.compile("<b>.*decided:.*<i>odd"))

    click_by_name(page, "Models", "tab")
    click_by_name(page, "Retrain")
    click_by_name(page, "Cancel")
    expect(page.locator("#job-message")).to_contain_text("Cancelled", timeout=JOB_TIMEOUT_MS)
    click_by_name(page, "Retrain")
    expect(page.locator("#job-message")).to_contain_text("not in use until promoted", timeout=JOB_TIMEOUT_MS)
    expect(page.locator("#losses .js-plotly-plot")).to_have_count(2)
    expect(page.locator("#comparison")).to_contain_text(re.compile("Harm AUC.*Fixed.*Broken"))
    retrained_id = page.input_value("#compare-after")
    active_version = page.locator("#versions tr:has(.active-version) code")
    expect(active_version).to_have_text(parent_id)
    click_by_name(page, f"Promote {retrained_id}")
    expect(active_version).to_have_text(retrained_id)
    assert wait_for_predictions(page, workspace, 2) == [parent_id, retrained_id]
    click_by_name(page, f"Roll back to {parent_id}")
    expect(active_version).to_have_text(parent_id)
    assert wait_for_predictions(page, workspace, 3) == [parent_id, retrained_id, parent_id]

    click_by_name(page, "Memes", "tab")
    click_by_name(page, "Clear")
    click_by_name(page, "By meaning")
    page.fill("#memes-query", "a red wall")
    page.keyboard.press("Enter")
    expect(page.locator("#memes-count")).to_have_text(re.compile("The [1-9].* nearest"))
    click_by_name(page, "Find memes like m1")
    expect(page.locator("#memes-subset")).to_have_text("Like meme #2✕")
    expect(tile).to_have_attribute("title", "m1")

    (row,) = (row for row in export_records(workspace) if row["label_source"] == "decided")
    assert (row["id"], row["model_seen"], row["corrected"]["prediction"][0]) == (name, parent_id, "harm")
    allowed_prefixes = get_origin(url), "blob:", "data:"
    assert [
        request_url for request_url in requested_urls if not request_url.startswith(allowed_prefixes)
    ] == []


def test_filter_is_searched_saved_exported_and_sent_to_review(research_server, page):
    url, workspace, _ = research_server
    page.goto(url)
    click_by_name(page, "Memes", "tab")
    count_label = page.locator("#memes-count")
    expect(count_label).to_have_text("32 memes")
    click_by_name(page, "Next page")
    expect(page.locator("#memes-list li")).to_have_count(8)
    page.fill("#memes-query", "30 foxes")
    expect(count_label).to_have_text("2 memes")
    page.get_by_label("Name of the filter").fill("thirty")
    click_by_name(page, "Save")
    click_by_name(page, "Clear")
    expect(count_label).to_have_text("32 memes")
    click_by_name(page, "thirty")
    expect(count_label).to_have_text("2 memes")
    with page.expect_download() as download:
        click_by_name(page, "Export")
    assert [row["id"] for row in read_jsonl(download.value.path())] == ["m30", "copy"]
    click_by_name(page, "Send to review")
    expect(page.locator("#name")).to_have_text(re.compile("copy|m30"))
    submit_decision(workspace, 31, None, kind=DecisionKind.QUARANTINE)
    expect(page.locator("#memes-list li")).to_have_count(0)
