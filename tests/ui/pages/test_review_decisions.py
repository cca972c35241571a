"""Correcting and deciding on the review screen."""

import re

from browser_helpers import (
    get_displayed_meme_id,
    get_roles,
    press_keys,
)
from helpers import (
    get_origin,
    submit_decision,
)
from memedesk.core.domain.enums import DecisionKind, Verdict
from memedesk.core.domain.meme import Labels
from playwright.sync_api import expect


def test_keyboard_corrects_intensity_target_and_roles(open_review_screen, page, review_server):
    names = open_review_screen()
    press_keys(page, "i", "g", "r")
    page.keyboard.type("fast slugs\n")
    press_keys(page, "2", "x", "a")
    page.keyboard.type("the hens\n")
    press_keys(page, "t", "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    (row,) = review_server.export_labelled(names)
    assert (row["label"], row["intensity"], row["target"]) == ("harmful", "very harmful", "society")
    assert get_roles(row) == {"fast slugs": "villain", "the hens": "victim"}


def test_mouse_corrects_labels_and_keys_work_after_a_graph_click(open_review_screen, page, review_server):
    names = open_review_screen()
    press_keys(page)
    page.click("#verdict")
    page.locator("#entities li").nth(1).get_by_role("button", name="hero").click()
    page.click("#graph")
    expect(page.locator("#graph")).not_to_be_focused()
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    (row,) = review_server.export_labelled(names)
    assert (row["label"], row["intensity"], get_roles(row)) == (
        "not harmful",
        None,
        {"snails": "villain", "gardener": "hero"},
    )


def test_repeated_key_decides_one_meme_and_undo_restores_it(open_review_screen, page, review_server):
    names = open_review_screen()
    press_keys(page)
    for _ in range(20):
        page.keyboard.down("Enter")
        page.wait_for_timeout(40)
    page.keyboard.up("Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    assert len(review_server.export_labelled(names)) == 1
    for key, expected_index in (("u", 0), ("s", 1), ("e", 2)):
        press_keys(page, key)
        expect(page.locator("#name")).to_have_text(names[expected_index])
    page.select_option("#queue", "escalated")
    expect(page.locator("#name")).to_have_text(names[1])
    assert review_server.export_labelled(names) == []


def test_retry_after_a_dropped_response_records_one_decision(open_review_screen, page, review_server):
    names = open_review_screen()

    def drop_response(route):
        route.fetch()
        route.abort()

    page.route("**/desk/decisions", drop_response)
    press_keys(page, "f", "Enter")
    expect(page.locator("#message")).to_contain_text("Not confirmed")
    expect(page.locator("#verdict")).to_have_text("NOT HARMFUL")
    page.unroute_all(behavior="wait")
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    press_keys(page, "u")
    expect(page.locator("#name")).to_have_text(names[0])
    assert review_server.export_labelled(names) == []


def test_stale_window_cannot_overwrite_a_decision(open_review_screen, page, review_server):
    names = open_review_screen()
    submit_decision(
        review_server.workspace, get_displayed_meme_id(page), Labels(Verdict.NOT_HARMFUL), "tester"
    )
    press_keys(page, "Enter")
    expect(page.locator("#message")).to_contain_text("Not saved")
    expect(page.locator("#name")).to_have_text(names[1])
    assert [row["label"] for row in review_server.export_labelled(names)] == ["not harmful"]


def test_roles_outside_the_viewport_are_shown_before_acceptance(open_review_screen, page, review_server):
    names = open_review_screen(entities=[f"name {index}" for index in range(9)])
    press_keys(page, "Enter")
    expect(page.locator("#entities li").last).to_be_in_viewport(ratio=0.9)
    assert review_server.export_labelled(names) == []
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[1])


def test_decision_with_action_reason_and_note_can_be_amended(open_review_screen, page, review_server):
    names = open_review_screen()
    page.get_by_role("tab", name="Team").click()
    page.get_by_role("tab", name="Guidelines").click()
    expect(page.get_by_role("textbox", name="Actions")).to_have_value("keep\nrestrict\nremove")
    page.get_by_role("textbox", name="Guidelines").first.fill("<b>Satire</b> stays.")
    page.get_by_role("textbox", name="Reason codes").fill("slur\nthreat")
    page.get_by_role("button", name="Save as a new version").click()
    page.get_by_role("tab", name="Review").click()
    expect(page.locator("#guidelines")).to_have_text("<b>Satire</b> stays.")
    press_keys(page, "d", "d", "k", "n")
    page.keyboard.type(f"fsq {names[0]}\n")
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[1])

    press_keys(page, "j")
    page.keyboard.type(f"fsq {names[0]}")
    expect(page.locator("#my-decisions-list li")).to_have_count(1)
    page.locator("#my-decisions-list button").press("Enter")
    expect(page.locator("#history")).to_contain_text("HARMFUL · restrict · slur")
    press_keys(page, "k", "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    assert [
        (row["label"], row["action"], row["reasons"], row["notes"])
        for row in review_server.export_labelled(names)
    ] == [("harmful", "restrict", ["threat"], [f"fsq {names[0]}"])]


def test_quarantined_meme_leaves_the_screen_until_a_lead_releases_it(open_review_screen, page, review_server):
    names = open_review_screen()
    url = f"{get_origin(review_server.url)}/?meme={get_displayed_meme_id(page)}"
    press_keys(page, "q")
    expect(page.locator("#name")).to_have_text(names[1])
    submit_decision(review_server.workspace, get_displayed_meme_id(page), None, kind=DecisionKind.QUARANTINE)
    expect(page.locator("#name")).to_have_text(names[2])
    page.get_by_role("tab", name="Team").click()
    page.get_by_role("tab", name="Quarantine").click()
    page.get_by_role("radio", name=names[0]).check()
    expect(page.locator("#quarantine-report textarea")).to_have_value(re.compile("^On the server"))
    page.get_by_role("button", name="Release").click()
    expect(page.locator("#quarantine-report textarea")).to_have_value(re.compile("^Released"))
    page.goto(url)
    expect(page.locator("#history")).to_contain_text("tester released")


def test_non_deciding_key_works_immediately_after_a_dialog_closes(open_review_screen, page):
    open_review_screen()
    press_keys(page, "w")
    page.locator("#what-if").evaluate(
        """dialog => {
            const key = new KeyboardEvent("keydown", {key: "p", bubbles: true});
            dialog.onclose = () => document.body.dispatchEvent(key);
            dialog.close();
        }"""
    )
    expect(page.locator("#message")).to_contain_text("Waiting for the models")
