"""Functions that the browser tests share."""

from itertools import count
from uuid import uuid4

from helpers import complete_pending_analyses, write_image, write_jsonl
from memedesk.jobs.importing import import_upload
from memedesk.jobs.worker.duplicate_grouping import group_duplicates

UNIQUE_COLORS = ((red, 0, 0) for red in count())


def import_fake_memes(workspace, directory, is_analyzed=True, columns=None, **analysis_options):
    """Put three memes at the head of the queue, and return their names.

    Args:
        columns: Manifest values for all three. With `{"image": "same.png"}` they share one image.
        analysis_options: For `build_fake_analysis`.
    """
    names = [uuid4().hex[:8] for _ in range(3)]
    rows = [{"id": name, "image": f"{name}.png", **(columns or {})} for name in names]
    image_paths = [
        write_image(directory / image_name, next(UNIQUE_COLORS), (300, 100))
        for image_name in dict.fromkeys(row["image"] for row in rows)
    ]
    import_upload(workspace, [*image_paths, write_jsonl(directory / "m.jsonl", rows)])
    if is_analyzed:
        complete_pending_analyses(workspace, **analysis_options)
    group_duplicates(workspace)
    return names


def get_displayed_meme_id(page):
    return int(page.locator("#card").get_attribute("data-meme"))


def get_roles(record):
    return {entity["name"]: entity["role"] for entity in record["entities"]}


def record_request_urls(page):
    """Return a list to which the URL of each later request of `page` is appended."""
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    return urls


def press_keys(page, *keys):
    """Wait until the card has loaded, since the screen ignores earlier keys, then press `keys`."""
    page.wait_for_selector("#card[aria-busy=false]")
    for key in keys:
        page.keyboard.press(key)
