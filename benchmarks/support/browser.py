"""Runs a server and Chromium, and measures the latency from an input event to the rendered result."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from support.timing import MEMEDESK_EXECUTABLE, scale_count, time_call

DECISION_COUNT, THINK_TIME_MS = scale_count(40, minimum=12), 800
TIMEOUT_SECONDS = 90
# `getMeme` returns the displayed meme's image, and a key that is set once its verdict and roles are rendered.
OBSERVE_NEXT_MEME_JS = """(getMeme) => {
    const previousKey = getMeme().key;
    const keyPressed = new Promise((resolve) =>
        addEventListener("keydown", (event) => event.key === "Enter" && resolve(event), { capture: true }));
    const memeChanged = new Promise((resolve) => {
        const checkMeme = () => {
            const { key, image } = getMeme();
            if (!key || key === previousKey || !image?.src) return;
            observer.disconnect();
            resolve(image.decode());
        };
        const observer = new MutationObserver(checkMeme);
        observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    });
    window.memePainted = memeChanged.then(async () => {
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        const now = performance.now();
        return [now - (await keyPressed).timeStamp, performance.timeOrigin + now];
    });
}"""
GET_MEMEDESK_MEME_JS = """() => ({
    key: document.querySelector("#entities li") && document.querySelector("#card").dataset.meme,
    image: document.querySelector("#image"),
})"""
# Appears once a worker without weights has started, and is idle.
MISSING_WEIGHTS_SELECTOR = "#error-text:has-text('weights')"
# By the label of a tab or button: an element that is visible once its view has loaded.
RESEARCH_VIEW_SELECTORS = {
    "Memes": "#memes-list li",
    "Models": "#versions table",
    "Failures": "#failures-body .gallery",
    "Roles": "#failures-body .count",
    "Slices": "#failures-body .interval",
    **{label: f"#failures-body th:text-is('{label}')" for label in ("Concept", "Target", "Text length")},
    "Similar memes": "#failures-body th:text-is('Similar memes')",
    "Label checks": "#failures-body h2:text('Likely')",
    "Map": "#failures-body :is(.empty-state:text('Laying'), .tall)",
}


@contextmanager
def launch_chromium() -> Iterator[Page]:
    with sync_playwright() as playwright:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[loopback_only])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(1000 * TIMEOUT_SECONDS)
        yield page


@contextmanager
def run_memedesk(workspace_directory: Path) -> Iterator[tuple[str, int]]:
    """Yield the server's URL with the launch token, and the PID of its web process."""
    command = [MEMEDESK_EXECUTABLE, "serve", "--port", "0", "--workspace", workspace_directory]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield re.findall(r"http://\S+", server.stdout.readline())[0], server.pid
        finally:
            server.terminate()


def time_next_meme(
    page: Page, get_meme_js: str = GET_MEMEDESK_MEME_JS, key: str = "Enter"
) -> tuple[float, float]:
    """Accept a meme. Return the latency until the next is painted, and that Unix time, both in ms."""
    page.evaluate(f"({OBSERVE_NEXT_MEME_JS})({get_meme_js})")
    page.keyboard.press(key)
    latency_ms, painted_at = page.evaluate("memePainted")
    page.wait_for_timeout(THINK_TIME_MS)
    return latency_ms, painted_at


def time_view_load(page: Page, label: str, ready_selector: str) -> int:
    """Return the milliseconds from a click on the tab or button `label` until `ready_selector` is visible."""
    control = page.locator(
        f":is([role=tab], .segmented-control button):text-is('{label}'):visible"
    ).element_handle()
    page.wait_for_timeout(THINK_TIME_MS)

    # Playwright's own polling backs off to an interval of 500 ms.
    def click_and_poll() -> None:
        control.dispatch_event("click")
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not page.locator(ready_selector).locator("visible=true").count():
            if time.monotonic() > deadline:
                raise TimeoutError(f"View {label!r} showed no {ready_selector!r} in {TIMEOUT_SECONDS} s.")
            page.wait_for_timeout(25)

    return round(1000 * time_call(click_and_poll)[0])
