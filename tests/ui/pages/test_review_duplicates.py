"""One decision for a group of duplicates."""

from browser_helpers import press_keys
from helpers import (
    complete_pending_analyses,
    write_image,
    write_jsonl,
)
from memedesk.jobs.importing import import_upload
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from playwright.sync_api import expect


def test_duplicates_are_decided_after_confirmation_and_become_precedents(
    open_review_screen, page, review_server
):
    names = open_review_screen(columns={"image": "same.png", "text": "a repost"})
    expect(page.locator("#duplicates-button")).to_contain_text("2 copies")
    press_keys(page, "y")
    expect(page.locator("#duplicate-list img").first).to_have_css("filter", "blur(6px) grayscale(1)")
    page.locator("#duplicate-list input").last.uncheck()
    page.locator("#confirm-duplicates").focus()
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[2])
    expect(page.locator("#precedents")).to_contain_text("HARMFULa copy")
    assert [row["id"] for row in review_server.export_labelled(names)] == names[:2]
    press_keys(page, "u")
    expect(page.locator("#name")).to_have_text(names[0])
    assert review_server.export_labelled(names) == []


def test_decision_covers_duplicates_that_the_dialog_omits(page, review_server, tmp_path):
    url, workspace = review_server.url, review_server.workspace
    image_path = write_image(tmp_path / "viral.png", (1, 2, 3))
    rows = [{"id": f"viral-{index}", "image": image_path.name, "text": "viral"} for index in range(521)]
    import_upload(workspace, [image_path, write_jsonl(tmp_path / "viral.jsonl", rows)])
    complete_pending_analyses(workspace)
    group_duplicates(workspace)
    page.goto(url)
    expect(page.locator("#duplicates-button")).to_contain_text("520 copies")
    press_keys(page, "y")
    expect(page.locator("#duplicate-list li").first).to_contain_text("20 copies")
    press_keys(page, "Enter")
    expect(page.locator("#message")).to_contain_text("520 of 520 copies")
