"""Explanations, on the review screen and in a saved file."""

from browser_helpers import press_keys, record_request_urls
from helpers import (
    build_fake_analysis,
    write_image,
)
from memedesk.ui.presenters.explanation_file import render_explanation_page
from playwright.sync_api import expect


def test_node_click_highlights_its_words(open_review_screen, page):
    open_review_screen()
    frame = page.frame_locator("#graph")
    expect(frame.locator("#graph")).to_have_attribute("data-nodes", "3")
    position = frame.locator("#graph").evaluate("() => network.canvasToDOM(network.getPosition(1))")
    frame.locator("canvas").click(position=position)
    expect(page.locator("#text .highlighted")).to_have_text("snails")


def test_verdict_evidence_is_cleared_when_an_entity_is_selected(open_review_screen, page):
    open_review_screen()
    press_keys(page, "2")
    expect(page.locator("#explanation-status")).to_contain_text("Waiting for the models")
    expect(page.locator("#attribution-target")).to_have_text("gardener")
    expect(page.locator("#summary-body")).to_be_empty()
    press_keys(page, "0")
    expect(page.locator("#sentences")).to_contain_text("Harmful, mostly for the picture.")


def test_saved_explanation_opens_offline_and_escapes_markup(browser, tmp_path):
    markup = "</script><img/src=x/onerror=alert(1)><!--"
    prediction, explanation = build_fake_analysis(f"{markup} ate it", entities=(markup, "hen"))
    html_path = tmp_path / "saved.html"
    html_path.write_text(
        render_explanation_page(markup, write_image(tmp_path / "a.png"), prediction, {None: explanation}),
        "utf-8",
    )
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        requested_urls = record_request_urls(page)
        page.goto(html_path.as_uri())
        for panel in ("#text", "#name", "#attribution-targets"):
            expect(page.locator(panel)).to_contain_text(markup)
        expect(page.frame_locator("#graph").locator("#graph")).to_have_attribute("data-nodes", "3")
        expect(page.locator("#provenance")).to_contain_text("roles are not explained")
        assert (page.locator("#image").evaluate("image => image.naturalWidth"), requested_urls) == (
            40,
            [html_path.as_uri()],
        )
