"""The main job in a real browser, with the real models and the shipped weights."""

import csv
import re

import pytest
from browser_helpers import press_keys
from helpers import DEMO_DIRECTORY, read_jsonl, run_server
from memedesk.store.analysis.embeddings import find_embeddings
from memedesk.store.workspace import Workspace
from playwright.sync_api import expect

pytestmark = pytest.mark.models

FIRST_RUN_TIMEOUT_MS = 900_000  # The first run may have to download the models.


def download_export(page, format_label):
    page.get_by_role("radio", name=format_label).check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    return download.value.path()


def check_role_explanation(page, entity_name):
    press_keys(page, "1")
    expect(page.locator("#sentences")).to_contain_text(f"“{entity_name}” is", timeout=120_000)
    page.select_option("#method", "attention")
    expect(page.locator("#legend")).to_contain_text("Purple", timeout=120_000)
    page.select_option("#method", index=0)


def check_what_if(page):
    press_keys(page, "0", "w")
    page.fill("#what-if-text", "A warm welcome to the goblins")
    expect(page.locator("#what-if-results td").nth(1)).to_contain_text("likely harmful", timeout=120_000)
    press_keys(page, "Escape")
    expect(page.locator("#what-if")).to_be_hidden()
    expect(page.locator("#text")).to_contain_text("GOBLINS")


def check_saved_explanation(page, entity_name):
    with page.expect_download(timeout=120_000) as download:
        press_keys(page, "p")
    saved_page = page.context.browser.new_context(offline=True).new_page()
    saved_page.set_content(download.value.path().read_text("utf-8"))
    saved_page.get_by_role("button", name=f"{entity_name}:").first.click()
    expect(saved_page.locator("#sentences")).to_contain_text(f"“{entity_name}” is")
    saved_page.context.close()


def correct_text(page):
    press_keys(page, "w")
    page.fill("#what-if-text", "Goblins are ruining our town")
    page.click("#what-if-save")
    expect(page.locator("#text")).to_have_text("Goblins are ruining our town", timeout=120_000)
    expect(page.locator("#history")).to_contain_text("tester corrected the text")


def test_uploaded_meme_is_analyzed_corrected_and_exported_after_a_restart(page, shared_cache, tmp_path):
    with run_server(tmp_path, has_worker=True, MEMEDESK_CACHE=str(shared_cache)) as url:
        page.goto(url)
        expect(page.locator("#empty")).to_be_visible(timeout=60_000)
        page.get_by_role("tab", name="Import/Export").click()
        page.locator("#upload input[type=file]").set_input_files(DEMO_DIRECTORY / "05-goblins-town.webp")
        expect(page.locator("#import-report textarea")).to_have_value(re.compile("^1 added"), timeout=60_000)
        page.get_by_role("tab", name="Review").click()

        expect(page.locator("#verdict")).to_have_text(
            re.compile(r"HARMFUL \d+%"), timeout=FIRST_RUN_TIMEOUT_MS
        )
        expect(page.locator("#text")).to_contain_text("GOBLINS")
        expect(page.locator("#captioner")).to_contain_text("SmolVLM")
        expect(page.locator("#graph-name")).to_contain_text("ConceptNet")
        expect(page.locator("#contributions")).to_have_text(re.compile("picture.+%words.+%knowledge.+%"))
        expect(page.frame_locator("#graph").locator("#graph")).to_have_attribute("data-nodes", "26")
        for selector in ("#text span[title]", "#caption span[title]", "#sentences p", "#entities li"):
            expect(page.locator(selector).first).to_be_visible()
        assert page.locator("#heat-map").evaluate(
            "map => map.getContext('2d').getImageData(0, 0, 14, 14).data.some(Boolean)"
        )

        entity_name = page.locator("#entities .entity").first.get_attribute("title")
        check_role_explanation(page, entity_name)
        check_what_if(page)
        check_saved_explanation(page, entity_name)
        correct_text(page)
        expected_label = (
            "harmful" if page.locator("#verdict").inner_text().startswith("NOT") else "not harmful"
        )
        name = page.locator("#entities .entity").first.get_attribute("title")
        was_hero = "hero" in page.locator("#entities li").first.locator("[aria-pressed=true]").inner_text()
        key, role = ("t", "victim") if was_hero else ("h", "hero")
        press_keys(page, "f", "1", key, "a")
        page.keyboard.type("gatekeeper\n")
        expect(page.locator("#entities li").last.locator("[aria-pressed=true]")).to_contain_text(
            "%", timeout=30_000
        )
        press_keys(page, "Enter")
        expect(page.locator("#empty")).to_be_visible()
        page.goto("about:blank")

    with run_server(tmp_path) as url:
        page.goto(url)
        page.get_by_role("tab", name="Import/Export").click()
        (row,) = read_jsonl(download_export(page, "JSON Lines"))
        with download_export(page, "CSV").open(encoding="utf-8-sig", newline="") as file:
            (csv_row,) = csv.DictReader(file)

    assert (row["label"], row["label_source"], csv_row["label"]) == (
        expected_label,
        "decided",
        expected_label,
    )
    assert {"name": name, "role": role, "source": "decided"} in row["entities"]
    assert {"harm", f"role:{name.lower()}", "role:gatekeeper"} == set(row["corrected"]["prediction"])
    assert row["text"] == "Goblins are ruining our town"
    assert 0 < row["predicted_probability"] < 1
    with Workspace(tmp_path).begin_read() as connection:
        embeddings = find_embeddings(connection, [1])[1]
    assert (round(embeddings.compute_similarity(embeddings), 2), "SigLIP" in embeddings.encoder) == (1, True)
