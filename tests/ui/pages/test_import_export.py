"""The Import/Export tab."""

import re
import zipfile

from browser_helpers import press_keys
from helpers import (
    write_image,
    write_jsonl,
)
from PIL import Image
from playwright.sync_api import expect


def test_manifest_is_uploaded_with_its_images(open_review_screen, page, tmp_path):
    open_review_screen()
    name = "my meme (1) & café, it's #2.png"
    files = [
        write_image(tmp_path / name, "pink"),
        write_jsonl(tmp_path / "up.jsonl", [{"id": "up", "image": name}]),
    ]
    (tmp_path / "notes.txt").write_text("no picture")
    page.get_by_role("tab", name="Import/Export").click()
    page.locator("#upload input[type=file]").set_input_files([*files, tmp_path / "notes.txt"])
    expect(page.locator("#import-report textarea")).to_have_value(
        re.compile("^1 added, 0 already known, 1 refused")
    )
    page.get_by_role("tab", name="Review").click()
    expect(page.locator("#name")).to_have_text("up")


def test_pasted_animation_is_next_in_the_queue_and_served_unchanged(open_review_screen, page, tmp_path):
    open_review_screen()
    frames = [Image.new("RGB", (60, 40), color) for color in ("teal", "gold")]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    paste_script = """(bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "pasted.gif", { type: "image/gif" }));
        document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    }"""
    page.evaluate(paste_script, list((tmp_path / "a.gif").read_bytes()))
    expect(page.locator("#import-report textarea")).to_have_value(re.compile("^1 added"))
    page.get_by_role("tab", name="Review").click()
    expect(page.locator("#name")).to_have_text("pasted.gif")
    expect(page.locator("#animated")).to_be_visible()
    press_keys(page)
    fetch_script = "async ({ src }) => [...new Uint8Array(await (await fetch(src)).arrayBuffer())]"
    assert bytes(page.locator("#image").evaluate(fetch_script)) == (tmp_path / "a.gif").read_bytes()


def test_filtered_export_contains_the_images(open_review_screen, page):
    open_review_screen(columns={"label": "harmful", "hero": ["the filtered hen"]})
    page.get_by_role("tab", name="Import/Export").click()
    page.get_by_label("Hateful Memes").check()
    page.get_by_role("textbox", name="Entity", exact=True).fill("The Filtered Hen")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    expect(page.locator("#export-report textarea")).to_have_value("Memes written: 3.")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert len([name for name in archive.namelist() if name.endswith(".png")]) == 3
