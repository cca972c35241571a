"""One instance of each frozen encoder, shared by the models that were trained on it."""

from pathlib import Path

from memedesk.core.encoders.clip import ClipEncoder
from memedesk.core.encoders.sentences import SentenceEmbedder
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.hardware import convert_embeddings_to_half


class EncoderPool:
    """Loads each encoder for inference on its first use, downloading it if necessary."""

    def __init__(self, cache_directory: Path, on_progress: ProgressCallback = ignore_progress) -> None:
        self._cache_directory, self._on_progress = cache_directory, on_progress
        self._clips: dict[str, ClipEncoder] = {}
        self._embedders: dict[str, SentenceEmbedder] = {}

    def load_clip(self, name: str) -> ClipEncoder:
        """Load on the first call for `name`. Later calls return the same instance."""
        if name not in self._clips:
            self._clips[name] = ClipEncoder(name, self._on_progress)
            convert_embeddings_to_half(self._clips[name].model)
        return self._clips[name]

    def load_embedder(self, name: str) -> SentenceEmbedder:
        """Load on the first call for `name`. Later calls return the same instance."""
        if name not in self._embedders:
            self._embedders[name] = SentenceEmbedder(name, self._cache_directory, self._on_progress)
        return self._embedders[name]
