"""The review screen's layout, escaping and preferences."""

import pytest
from browser_helpers import get_roles, press_keys, record_request_urls
from helpers import (
    get_origin,
)
from memedesk.store.accounts.preferences import Preferences, save_preferences
from playwright.sync_api import expect


def test_markup_is_escaped_and_no_external_request_is_sent(open_review_screen, page, review_server):
    markup = '<img/src=x/onerror="window.ran=1"><a/href=x>${1}{{1}}'
    requested_urls = record_request_urls(page)
    open_review_screen(text=markup, entities=(markup, "b"), columns={"flag_reason": markup})
    for panel in ("#text", "#entities", "#flag", "#sentences"):
        expect(page.locator(panel)).to_contain_text(markup)
    assert page.locator("#review-screen img[onerror]").count() == 0
    assert page.evaluate(
        "async () => [localStorage.length, sessionStorage.length, await indexedDB.databases()]"
    ) == [0, 0, []]
    for tab in ("Import/Export", "Team", "Guidelines", "Quarantine"):
        with page.expect_response("**/queue/data*"):
            page.get_by_role("tab", name=tab).click()
    assert [
        url for url in requested_urls if not url.startswith((get_origin(review_server.url), "data:", "blob:"))
    ] == []


def test_layout_fits_the_viewport_and_heat_map_aligns_with_the_image(open_review_screen, page):
    open_review_screen(text="word " * 900, entities=[f"name {index}" for index in range(30)])
    expect(page.locator("#image")).to_have_css("filter", "blur(18px) grayscale(1)")
    press_keys(page, "b")
    expect(page.locator("#image")).to_have_css("filter", "none")
    heat_map_box, image_box = page.locator("#heat-map").bounding_box(), page.locator("#image").bounding_box()
    assert (heat_map_box["width"], heat_map_box["height"]) == pytest.approx(
        (image_box["width"], image_box["width"] / 3), abs=1
    )
    assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [
        1366,
        768,
    ]


def test_images_are_blurred_until_requested_and_the_preference_persists(open_review_screen, page):
    names = open_review_screen()
    image, blur_filter = page.locator("#image"), "blur(18px) grayscale(1)"
    press_keys(page)
    image.evaluate(
        "img => { window.filters = []; img.onload = () => filters.push(getComputedStyle(img).filter); }"
    )
    page.mouse.move(10, 10)
    page.mouse.move(100, 290, steps=5)
    expect(image).to_have_css("filter", "none")
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    press_keys(page, ",")
    expect(image).to_have_css("filter", blur_filter)
    assert page.evaluate("filters") == [blur_filter]
    with page.expect_response("**/desk/preferences"):
        page.get_by_label("Show pictures").select_option("always")
    page.reload()
    expect(page.locator("#name")).to_have_text(names[1])
    expect(image).to_have_css("filter", "none")


def test_blind_filtered_review_reveals_the_prediction_and_prompts_a_break(
    open_review_screen, page, review_server
):
    save_preferences(review_server.workspace, "tester", Preferences(blind=True, break_minutes=1))
    page.clock.install()
    names = open_review_screen(columns={"flag_reason": "a rare reason"})
    press_keys(page, "/")
    page.get_by_label("Flag reason").select_option("a rare reason")
    with page.expect_response("**/desk/queue/claim"):
        page.keyboard.press("Escape")
    expect(page.locator("#counts")).to_contain_text("3 of")
    expect(page.locator("#verdict")).to_have_text("NO VERDICT")
    page.clock.fast_forward(61_000)
    press_keys(page, "f", "f", "t", "Enter")
    expect(page.locator("#message")).to_contain_text("Model: harmful 90%")
    expect(page.get_by_role("heading", name="Time for a break")).to_be_visible()
    (row,) = review_server.export_labelled(names)
    assert (row["label"], get_roles(row), row["model_seen"]) == ("not harmful", {"snails": "victim"}, None)
