"""The client of an OpenAI-compatible caption server, against servers on loopback."""

import json
import time
from base64 import b64decode
from email.utils import formatdate
from io import BytesIO

import pytest
from helpers import write_image
from hypothesis import given
from hypothesis import strategies as st
from memedesk.core import Meme, Settings
from memedesk.core.captions import create_captioner
from memedesk.core.captions.server import MAX_RETRY_DELAY_SECONDS, ServerCaptioner, parse_retry_after
from memedesk.core.errors import UnavailableError
from PIL import Image

pytestmark = pytest.mark.models

RED, BLUE = Image.new("RGB", (90, 30), "red"), Image.new("RGB", (30, 30), "blue")


def build_completion(content, finish_reason="stop", **message):
    return 200, {"choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}]}


def has_red_image(body):
    url = body["messages"][0]["content"][0]["image_url"]["url"]
    return Image.open(BytesIO(b64decode(url.partition(",")[2]))).getpixel((0, 0))[0] > 200


@pytest.fixture(autouse=True)
def retry_delays(monkeypatch):
    delays = []
    monkeypatch.setattr(ServerCaptioner._request_with_retries.retry, "sleep", delays.append)
    return delays


@pytest.fixture
def start_server(start_http_server):
    """`respond` maps a request body to a status, a JSON value and any header pairs; None sends nothing."""

    def start(respond, timeout=30):
        requests = []

        def handle_request(request):
            body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
            requests.append((request.path, request.headers["Authorization"], body))
            if response := respond(body):
                status, content, *headers = response
                request.send_response(status)
                for header in headers:
                    request.send_header(*header)
                request.end_headers()
                request.wfile.write(json.dumps(content).encode())

        settings = Settings(
            captioner="auto",
            caption_url=start_http_server(handle_request) + "/v1/",
            caption_model="llava:7b",
            caption_api_key="key",
            caption_prompt="Say.",
            caption_timeout=timeout,
        )
        return create_captioner(settings), requests

    return start


def test_transient_errors_are_retried(start_server, retry_delays):
    responses = [(503, {}), (429, {}, ("Retry-After", "7")), build_completion(" A red\nflag. ")]
    captioner, requests = start_server(lambda _: responses.pop(0))
    assert (captioner.caption_images([RED]), captioner.name, retry_delays) == (
        ["A red flag."],
        "llava:7b",
        [0.5, 7],
    )
    path, authorization, body = requests[-1]
    image, prompt = body.pop("messages")[0]["content"]
    assert (path, authorization, prompt["text"]) == ("/v1/chat/completions", "Bearer key", "Say.")
    assert body == {"model": "llava:7b", "max_tokens": 200, "temperature": 0}
    assert image["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")


def test_retry_after_accepts_seconds_and_dates(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    dates = [formatdate(time.time() + offset, usegmt=True) for offset in (20, -20, 10**6)]
    assert [*map(parse_retry_after, [*dates, "3", "9" * 400, "soon", "nan"])] == [
        20,
        0,
        60,
        3,
        60,
        None,
        None,
    ]


@given(st.text() | st.from_regex(r"Mon, \d{1,3} Jan \d{1,22} \d\d:\d\d:\d\d (GMT|-0000)", fullmatch=True))
def test_retry_after_is_bounded(value):
    assert 0 <= (parse_retry_after(value) or 0) <= MAX_RETRY_DELAY_SECONDS


@pytest.mark.parametrize(
    "response",
    [
        build_completion(None, refusal="No."),
        build_completion(""),
        build_completion("I'm sorry, I can't help with that."),
        build_completion("<think>A flag, or", "length"),
        build_completion("A flag with", "content_filter"),
        (200, {"error": "The image cannot be decoded."}),
        *((status, {}) for status in (400, 403, 413, 500)),
        None,
    ],
)
def test_failure_on_one_image_leaves_the_others_captioned(start_server, response):
    captioner, _ = start_server(lambda body: response if has_red_image(body) else build_completion("Sky."))
    assert captioner.caption_images([BLUE, RED, BLUE]) == ["Sky.", "", "Sky."]


def test_outage_that_ends_before_the_probe_loses_no_caption(start_server):
    responses = [*[(502, {})] * 3, build_completion("Grey."), build_completion("A flag.")]
    captioner, _ = start_server(lambda _: responses.pop(0))
    assert captioner.caption_images([RED]) == ["A flag."]


@pytest.mark.parametrize(
    ("response", "cause", "request_count"),
    [
        ((500, {}), "500", 4),
        ((429, {}), "429", 3),
        ((401, {}), "401", 1),
        ((400, {"error": "This model does not support images."}), "support images", 2),
        ((200, "<html>"), "not a chat completion", 2),
    ],
)
def test_failure_on_every_image_stops_at_the_first(start_server, response, cause, request_count):
    captioner, requests = start_server(lambda _: response)
    with pytest.raises(UnavailableError, match=cause):
        captioner.caption_images([RED, BLUE, BLUE])
    assert len(requests) == request_count


def test_unresponsive_server_is_unavailable(start_server):
    captioner, _ = start_server(lambda _: time.sleep(0.6), timeout=0.2)
    with pytest.raises(UnavailableError, match="Timeout"):
        captioner.caption_images([RED])


def test_parameters_adapt_once_to_an_openai_reasoning_model(start_server):
    def respond(body):
        if "max_tokens" in body:
            return 400, {"error": {"message": "'max_tokens' is not supported with this model."}}
        if "temperature" in body:
            return 400, {"error": {"message": "'temperature' does not support 0 with this model."}}
        if body["max_completion_tokens"] < 1000:
            return build_completion("", "length")
        return build_completion("A flag.")

    captioner, requests = start_server(respond)
    assert (captioner.caption_images([RED, BLUE]), len(requests)) == (["A flag."] * 2, 5)


def test_meme_without_caption_still_gets_a_verdict(start_server, analyzer, monkeypatch, tmp_path):
    captioner, _ = start_server(lambda body: (500, {}) if has_red_image(body) else build_completion("Sky."))
    monkeypatch.setattr(analyzer, "captioner", captioner)
    memes = [Meme(write_image(tmp_path / f"{color}.png", color), "a flag") for color in ("red", "blue")]
    failed, captioned = analyzer.predict(memes)
    assert (failed.caption, failed.captioner, failed.provisional) == ("", None, False)
    assert (captioned.caption, captioned.captioner) == ("Sky.", "llava:7b")
    assert 0 < failed.harm.probability < 1
