"""Captions from an OpenAI-compatible server, such as vLLM, Ollama or llama.cpp."""

import logging
import re
import time
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

import httpx
from memedesk.core.captions.base import TEACHER_TOKENS, create_probe_image
from memedesk.core.captions.replies import THINK_END, extract_caption
from memedesk.core.errors import UnavailableError
from memedesk.core.media.images import encode_jpeg
from memedesk.core.runtime.network import create_client
from PIL import Image
from pydantic import BaseModel, Field, ValidationError
from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt

MAX_RETRY_DELAY_SECONDS = 60
# A reasoning model's hidden tokens count towards the limit.
REASONING_TOKENS = 4096
UNSUPPORTED = re.compile("unsupported|not support", re.IGNORECASE)
REQUEST_ERRORS = (httpx.HTTPError, httpx.InvalidURL, ValidationError)


class _Message(BaseModel):
    content: str | None = None
    reasoning: object = None  # Ollama, vLLM
    reasoning_content: object = None  # llama.cpp


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None

    @property
    def caption(self) -> str:
        return "" if self.finish_reason == "content_filter" else extract_caption(self.message.content or "")

    @property
    def is_truncated_by_reasoning(self) -> bool:
        message = self.message
        has_reasoning = message.reasoning or message.reasoning_content or THINK_END in (message.content or "")
        return self.finish_reason == "length" and bool(has_reasoning or not self.caption)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def parse_retry_after(value: str) -> float | None:
    """Seconds to wait, at most `MAX_RETRY_DELAY_SECONDS`. None if `value` is neither a number nor a date."""
    try:
        if re.fullmatch(r"\d+(\.\d+)?", value):
            seconds = float(value)
        elif date := parsedate_tz(value):
            seconds = mktime_tz(date) - time.time()
        else:
            return None
    except ValueError, OverflowError:
        return None
    return min(max(seconds, 0), MAX_RETRY_DELAY_SECONDS)


def _get_retry_delay(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    header = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return parse_retry_after(header) or 0.25 * 2**state.attempt_number


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.is_server_error
    return isinstance(error, httpx.TransportError)


def _is_server_wide(error: Exception) -> bool:
    """Whether `error` cannot have been caused by the image."""
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (401, 404, 429) or "Retry-After" in error.response.headers
    return isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL)


def _describe_error(error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"The caption server answered {error.response.status_code}: {error.response.text[:200]}"
    if isinstance(error, ValidationError):
        return "The caption server's answer is not a chat completion."
    return f"The caption server did not answer: {error!r}"


@dataclass
class ServerCaptioner:
    """Requests one chat completion per image from the model `name` at `url`. `timeout` is in seconds."""

    name: str
    prompt: str
    url: str
    timeout: float
    api_key: str | None = field(default=None, repr=False)
    # Adapted to the server's responses. Ollama reads only `max_tokens`, which newer OpenAI models reject.
    token_parameter: str = field(default="max_tokens", init=False)
    token_limit: int = field(default=TEACHER_TOKENS, init=False)
    supports_temperature: bool = field(default=True, init=False)

    def caption_images(self, images: Sequence[Image.Image]) -> list[str]:
        """Send the requests sequentially. A server-wide error raises `UnavailableError`."""
        try:
            with create_client(self.url, self.timeout) as client:
                return [self._caption_isolated(client, image) for image in images]
        except REQUEST_ERRORS as error:
            raise UnavailableError(_describe_error(error)) from error

    def _caption_isolated(self, client: httpx.Client, image: Image.Image) -> str:
        """Returns "" if `image` fails both before and after a successful probe. A failed probe raises."""
        try:
            return self._request_with_retries(client, image)
        except REQUEST_ERRORS as error:
            if _is_server_wide(error):
                raise
        self._request_completion(client, create_probe_image(), self.token_limit)
        try:
            return self._request_caption(client, image)
        except REQUEST_ERRORS as error:
            if _is_server_wide(error):
                raise
            logging.getLogger(__name__).warning("An image gets no caption. %s", _describe_error(error))
            return ""

    @retry(
        retry=retry_if_exception(_is_transient),
        stop=stop_after_attempt(3),
        wait=_get_retry_delay,
        reraise=True,
    )
    def _request_with_retries(self, client: httpx.Client, image: Image.Image) -> str:
        return self._request_caption(client, image)

    def _request_caption(self, client: httpx.Client, image: Image.Image) -> str:
        choice = self._request_completion(client, image, self.token_limit)
        if choice.is_truncated_by_reasoning and self.token_limit < REASONING_TOKENS:
            choice = self._request_completion(client, image, REASONING_TOKENS)
            self.token_limit = REASONING_TOKENS
        if not choice.caption:
            logging.getLogger(__name__).warning("An image gets no caption: the reply is empty or a refusal.")
        return choice.caption

    def _request_completion(self, client: httpx.Client, image: Image.Image, token_limit: int) -> _Choice:
        image_url = {"url": "data:image/jpeg;base64," + b64encode(encode_jpeg(image, 1344)).decode()}
        content = [{"type": "image_url", "image_url": image_url}, {"type": "text", "text": self.prompt}]
        while True:
            response = client.post(
                self.url.rstrip("/") + "/chat/completions",
                headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
                json={
                    "model": self.name,
                    "messages": [{"role": "user", "content": content}],
                    self.token_parameter: token_limit,
                    **({"temperature": 0} if self.supports_temperature else {}),
                },
            )
            if not self._adapt_parameters(response):
                return _Completion.model_validate_json(response.raise_for_status().content).choices[0]

    def _adapt_parameters(self, response: httpx.Response) -> bool:
        """Stops sending a parameter that `response` rejects. Returns whether there was one."""
        if response.status_code != httpx.codes.BAD_REQUEST or not UNSUPPORTED.search(response.text):
            return False
        if self.token_parameter == "max_tokens" and "max_tokens" in response.text:
            self.token_parameter = "max_completion_tokens"
            return True
        if self.supports_temperature and "temperature" in response.text:
            self.supports_temperature = False
            return True
        return False
