"""Pretrained models: from a directory, from the Hugging Face cache, or downloaded once."""

import json
import os
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

from huggingface_hub import close_session, constants, get_cached_repo_tree, snapshot_download
from huggingface_hub.errors import CachedRepoTreeNotFoundError, HFValidationError, LocalEntryNotFoundError
from memedesk.core.errors import UnavailableError
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.model_references import parse_reference
from memedesk.core.runtime.network import is_local_host
from tqdm.asyncio import tqdm_asyncio

# Repositories often hold their weights in several formats.
ALLOW_PATTERNS = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
# Only without safetensors, as for DeBERTa-large. Transformers reads tensors from it and runs no code.
PICKLED_WEIGHTS_PATTERN = "pytorch_model*.bin"
CONFIG_FILES = ("config.json", "open_clip_config.json")
TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "spm.model", "vocab.json", "vocab.txt")
MAX_TIMEOUT_SECONDS = 3600


def _limit_timeouts() -> None:
    """Sockets reject a huge or negative timeout, and these variables override `etag_timeout=`."""
    for variable in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        if not 0 < getattr(constants, variable) <= MAX_TIMEOUT_SECONDS:
            setattr(constants, variable, MAX_TIMEOUT_SECONDS)


def _bypass_proxy_for_local_endpoint() -> None:
    """huggingface_hub owns its client, which takes proxy exceptions from `no_proxy` alone."""
    proxies = getproxies_environment()
    exceptions = proxies.pop("no", "").split(",")
    host = urlsplit(constants.ENDPOINT).hostname or ""
    if proxies and is_local_host(host) and host not in exceptions:
        os.environ["no_proxy"] = ",".join(filter(None, [*exceptions, host]))
        close_session()


def _has_weights(directory: str) -> bool:
    """Whether there is an unsharded weights file, or every shard that an index lists."""
    snapshot = Path(directory)
    for index in snapshot.glob("*.index.json"):
        shards = set(json.loads(index.read_bytes())["weight_map"].values())
        if all((snapshot / shard).exists() for shard in shards):
            return True
    files = [*snapshot.rglob("*.safetensors"), *snapshot.glob(PICKLED_WEIGHTS_PATTERN)]
    return any(file.exists() and "-of-" not in file.name for file in files)


def _has_required_files(directory: str) -> bool:
    return _has_weights(directory) and all(
        any(Path(directory, name).exists() for name in names) for names in (CONFIG_FILES, TOKENIZER_FILES)
    )


def find_model(name: str) -> str | None:
    """Return the directory with a complete copy of the model reference `name`, or None. Works offline."""
    if Path(name).is_dir():
        return name
    repository, revision = parse_reference(name)
    try:
        # Another program may have fetched single files. Only a cached file listing proves a snapshot whole.
        get_cached_repo_tree(repository, revision=revision)
        directory = snapshot_download(
            repository, revision=revision, allow_patterns=ALLOW_PATTERNS, local_files_only=True
        )
    except CachedRepoTreeNotFoundError, LocalEntryNotFoundError, HFValidationError:
        return None
    return directory if _has_weights(directory) else None


def fetch_model(name: str, on_progress: ProgressCallback = ignore_progress) -> str:
    """Return the directory of the model reference `name`, downloading the model if necessary.

    Raises:
        UnavailableError: The download failed or is incomplete.
    """
    if directory := find_model(name):
        return directory
    repository, revision = parse_reference(name)

    class ProgressBar(tqdm_asyncio):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"disable": False, "file": StringIO()})

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.unit == "B" and self.total:
                on_progress(f"Downloading {repository} (MB)", int(self.n) >> 20, int(self.total) >> 20)

    on_progress(f"Downloading {repository}", 0, 0)
    _limit_timeouts()
    _bypass_proxy_for_local_endpoint()
    try:
        directory = snapshot_download(
            repository, revision=revision, allow_patterns=ALLOW_PATTERNS, tqdm_class=ProgressBar
        )
        if not _has_weights(directory):
            snapshot_download(
                repository, revision=revision, allow_patterns=PICKLED_WEIGHTS_PATTERN, tqdm_class=ProgressBar
            )
    except Exception as error:
        cause = (str(error) or repr(error)).splitlines()[0]
        raise UnavailableError(f"The download of {name} from Hugging Face failed: {cause}") from error
    # When the hub is unreachable, `snapshot_download` returns a snapshot without a file listing unchecked.
    if not (find_model(name) or _has_required_files(directory)):
        raise UnavailableError(
            f"The download of {name} from Hugging Face is incomplete: {directory} lacks its weights, "
            "config or tokenizer."
        )
    return directory
