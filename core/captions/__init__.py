"""Captioners. To add one, write a module here and add a factory to `CAPTIONER_FACTORIES`."""

from memedesk.core.captions.base import TEACHER_PROMPT, TEACHER_TOKENS, Captioner
from memedesk.core.captions.local import LocalCaptioner
from memedesk.core.captions.quick import QuickCaptioner
from memedesk.core.captions.server import ServerCaptioner
from memedesk.core.errors import UnavailableError
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.hardware import get_device, get_free_gpu_memory
from memedesk.core.settings import Settings

LLAVA = "llava-hf/llava-v1.6-mistral-7b-hf"
# 15 GB of half-precision weights, the other models, and room for a batch.
LLAVA_MEMORY_BYTES = 22 * 2**30
SMALL = "HuggingFaceTB/SmolVLM-500M-Instruct"
# Prompted for a theme or a target, the small model only transcribes the meme's text.
SMALL_PROMPT = (
    "Describe the picture in one sentence: who or what is shown, what they are doing and how they look."
)


def _create_llava_captioner(settings: Settings, on_progress: ProgressCallback) -> Captioner:
    name, prompt = settings.caption_model or LLAVA, settings.caption_prompt or TEACHER_PROMPT
    return LocalCaptioner(name, prompt, TEACHER_TOKENS, batch_size=2, on_progress=on_progress)


def _create_small_captioner(settings: Settings, on_progress: ProgressCallback) -> Captioner:
    name, prompt = settings.caption_model or SMALL, settings.caption_prompt or SMALL_PROMPT
    needs_exact_model = settings.caption_model or settings.caption_prompt or get_device().type == "cuda"
    captioner_class = LocalCaptioner if needs_exact_model else QuickCaptioner
    return captioner_class(name, prompt, 40, 16, {"do_image_splitting": False}, on_progress)


def _create_server_captioner(settings: Settings, on_progress: ProgressCallback) -> Captioner:
    if not settings.caption_url or not settings.caption_model:
        raise UnavailableError("A caption server needs both MEMEDESK_CAPTION_URL and MEMEDESK_CAPTION_MODEL.")
    key = settings.caption_api_key.get_secret_value() if settings.caption_api_key else None
    prompt = settings.caption_prompt or TEACHER_PROMPT
    return ServerCaptioner(
        settings.caption_model, prompt, settings.caption_url, settings.caption_timeout, key
    )


CAPTIONER_FACTORIES = {
    "llava": _create_llava_captioner,
    "small": _create_small_captioner,
    "server": _create_server_captioner,
}


def _select_source(settings: Settings) -> str:
    if settings.caption_url:
        return "server"
    return "llava" if get_free_gpu_memory() >= LLAVA_MEMORY_BYTES else "small"


def create_captioner(settings: Settings, on_progress: ProgressCallback = ignore_progress) -> Captioner:
    """Return the configured captioner. `auto` prefers a server, then LLaVA if the GPU has room.

    Raises:
        UnavailableError: A caption server lacks `caption_url` or `caption_model`.
    """
    source = _select_source(settings) if settings.captioner == "auto" else settings.captioner
    return CAPTIONER_FACTORIES[source](settings, on_progress)
