"""The review screen while a meme's analysis is pending or repeated."""

import pytest
from browser_helpers import import_fake_memes, press_keys
from helpers import (
    build_environment_without_models,
    build_fake_analysis,
    build_provisional_analysis,
    complete_pending_analyses,
    run_server,
    store_analysis,
)
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.maintenance.purge import find_image_to_purge, purge_images
from memedesk.store.memes.corrections import list_corrections
from playwright.sync_api import expect


def test_pending_meme_requires_a_verdict_and_updates_after_analysis(open_review_screen, page, review_server):
    names = open_review_screen(is_analyzed=False)
    press_keys(page, "Enter")
    expect(page.locator("#message")).to_have_text("Choose a verdict first.")
    press_keys(page, "f", "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    complete_pending_analyses(review_server.workspace)
    expect(page.locator("#verdict")).to_have_text("HARMFUL 90%")
    assert [
        (row["label"], row["model_seen"], row["corrected"]) for row in review_server.export_labelled(names)
    ] == [("harmful", None, {})]


def test_corrected_text_is_recorded_and_reanalyzed(open_review_screen, page, review_server):
    names = open_review_screen()
    press_keys(page, "w")
    page.fill("#what-if-text", "slugs <b>ate</b> it")
    page.fill("#what-if-caption", "")
    page.click("#what-if-save")
    expect(page.locator("#warning")).to_contain_text("being analysed again")
    analysis_queue = AnalysisQueue(review_server.workspace)
    with analysis_queue.claim_batch(1) as batch:
        ((meme_id, meme),) = batch.items()
        analysis_queue.complete_meme(meme_id, *build_fake_analysis(meme.text))
    assert (meme.text, meme.caption, meme.captioner) == ("slugs <b>ate</b> it", "", "corrected by a person")
    expect(page.locator("#text")).to_have_text("slugs <b>ate</b> it")
    expect(page.locator("#history")).to_contain_text("tester corrected the textWas: snails ate it")
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    assert [(row["text"], row["caption"]) for row in review_server.export_labelled(names)] == [
        ("slugs <b>ate</b> it", "")
    ]

    purge_images(review_server.workspace, find_image_to_purge(review_server.workspace, names[0])[0])
    assert list_corrections(review_server.workspace, meme_id) == []


def test_provisional_verdict_is_marked_and_replaced_only_on_request(open_review_screen, page, review_server):
    names, analysis_queue = open_review_screen(is_analyzed=False), AnalysisQueue(review_server.workspace)
    with analysis_queue.claim_batch(1) as batch:
        (meme_id,) = batch
        analysis_queue.complete_meme(meme_id, *build_provisional_analysis())
    expect(page.locator("#model-verdict")).to_have_text("provisional")
    expect(page.locator("#save-explanation")).to_be_disabled()
    store_analysis(review_server.workspace, meme_id, *build_fake_analysis(probability=0.1))
    expect(page.locator("#warning")).to_contain_text("The full analysis is ready")
    expect(page.locator("#verdict")).to_have_text("HARMFUL 60%")
    press_keys(page, "c")
    expect(page.locator("#verdict")).to_have_text("NOT HARMFUL 90%")
    expect(page.locator("#warning")).to_be_hidden()
    press_keys(page, "Enter")
    expect(page.locator("#name")).to_have_text(names[1])
    assert review_server.export_labelled(names)[0]["model_seen"] == "v1"


@pytest.mark.models  # The worker imports torch.
def test_missing_weights_and_conceptnet_are_reported(workspace, page, tmp_path):
    import_fake_memes(workspace, tmp_path)
    environment = build_environment_without_models(tmp_path)
    with run_server(workspace.directory, has_worker=True, **environment) as url:
        page.goto(url)
        expect(page.locator("#graph-name")).to_have_text("Starter graph")
        expect(page.get_by_role("button", name="Install ConceptNet")).to_be_visible()
        expect(page.locator("#error-banner")).to_contain_text("no ConceptNet dump")
        expect(page.locator("#error-banner")).to_contain_text("weights", timeout=180_000)
