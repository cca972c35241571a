"""Computes the frozen models' outputs for training rows, and caches them on disk."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from memedesk.core.captions import create_captioner
from memedesk.core.domain.known_names import PUBLIC_FIGURES
from memedesk.core.encoders.clip import ClipEncoder
from memedesk.core.encoders.sentences import SentenceEmbedder
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.media.images import decode_image, read_image_file
from memedesk.core.media.ocr import OcrEngine
from memedesk.core.progress import ProgressCallback
from memedesk.core.roles.public_figures import PublicFigureMatcher
from memedesk.core.runtime.cache import DiskCache
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.settings import Settings
from memedesk.core.text.words import collapse_whitespace
from memedesk.store.formats.rows import ManifestRow
from PIL import Image
from torch import Tensor


class FeatureExtractor:
    """Holds the frozen encoders, the captioner and the graph. Image features are cached by content hash."""

    def __init__(
        self, settings: Settings, clip_name: str, embedder_name: str, on_progress: ProgressCallback
    ) -> None:
        self.cache_directory, self.report_progress = settings.cache / "features", on_progress
        self.captioner = create_captioner(settings, on_progress)
        self.graph = ConceptNet(settings).load_graph()
        self.embedder = SentenceEmbedder(embedder_name, settings.cache, on_progress)
        self.clip = ClipEncoder(clip_name, on_progress)
        self.public_figure_matcher = PublicFigureMatcher(self.clip, settings.cache)
        self.public_figures: Sequence[str] = PUBLIC_FIGURES
        self.image_paths_by_hash: dict[str, Path] = {}

    def _open_cache(self, *name: str) -> DiskCache:
        return DiskCache(self.cache_directory, *name, use_lock=True)

    def _register_images(self, image_paths: Sequence[Path]) -> list[str]:
        keys = [hashlib.sha256(read_image_file(path)).hexdigest() for path in image_paths]
        self.image_paths_by_hash.update(zip(keys, image_paths, strict=True))
        return keys

    def _load_images(self, keys: Sequence[str]) -> list[Image.Image]:
        return [decode_image(self.image_paths_by_hash[key].read_bytes()) for key in keys]

    def encode_patches(self, image_path: Path) -> Tensor:
        """Return one image's patch tokens, [patches, patch width]. `encode_images` precomputes them."""
        patches = self._encode_patch_batch(self._register_images([image_path]))
        return torch.from_numpy(patches).reshape(-1, self.clip.patch_width)

    def _encode_patch_batch(self, keys: list[str]) -> np.ndarray:
        cache = self._open_cache("patches", self.clip.name)
        return cache.get_or_compute_arrays(
            keys, lambda batch: self.clip.encode_patches(self._load_images(batch)).cpu().numpy(), 8
        )

    def encode_images(self, image_paths: Sequence[Path]) -> dict[Path, Tensor]:
        """Return each image's pooled embedding, [CLIP width], and cache its patch tokens."""

        def compute_pooled_embeddings(keys: list[str]) -> np.ndarray:
            patches = torch.from_numpy(self._encode_patch_batch(keys)).reshape(
                len(keys), -1, self.clip.patch_width
            )
            return self.clip.pool_patches(patches).cpu().numpy()

        if not image_paths:
            return {}
        cache = self._open_cache("pictures", self.clip.name)
        rows = cache.get_or_compute_arrays(
            self._register_images(image_paths), compute_pooled_embeddings, 32, self.report_progress
        )
        return dict(zip(image_paths, torch.from_numpy(rows).float(), strict=True))

    def encode_texts(self, texts: Sequence[str]) -> Tensor:
        """Return the CLIP text embeddings, [texts, CLIP width]."""
        cache, keys = self._open_cache("texts", self.clip.name), [collapse_whitespace(text) for text in texts]
        rows = cache.get_or_compute_arrays(
            keys, lambda batch: self.clip.encode_texts(batch).cpu().numpy(), 32, self.report_progress
        )
        return torch.from_numpy(rows).float()

    def compute_hostility_logits(self, classifier: HostilityClassifier, texts: Sequence[str]) -> Tensor:
        """Return the classifier's logits, [texts, 2]."""
        sorted_texts = sorted(set(texts), key=len)  # minimizes padding
        rows = self._open_cache("readings", classifier.version).get_or_compute_arrays(
            sorted_texts,
            lambda batch: classifier.classify_texts(batch).cpu().numpy(),
            32,
            self.report_progress,
        )
        index_by_text = {text: index for index, text in enumerate(sorted_texts)}
        return torch.from_numpy(rows[[index_by_text[text] for text in texts]]).float()

    def _generate_captions(self, image_paths: Sequence[Path], limit: int | None) -> dict[Path, str]:
        """Caption `limit` images, or all if None. They are selected by hash, so every run picks the same."""
        keys = self._register_images(image_paths)
        selected_keys = sorted(set(keys))[:limit]
        cache = self._open_cache("captions", self.captioner.name, self.captioner.prompt)
        captions = cache.get_or_compute(
            selected_keys,
            lambda batch: [
                text.encode() or None for text in self.captioner.caption_images(self._load_images(batch))
            ],
            16,
            self.report_progress,
        )
        captions_by_key = dict(zip(selected_keys, captions, strict=True))
        return {
            image: captions_by_key[key].decode()
            for image, key in zip(image_paths, keys, strict=True)
            if captions_by_key.get(key)
        }

    def _extract_texts(self, image_paths: Sequence[Path]) -> dict[Path, str]:
        ocr_engine = OcrEngine()

        def extract_batch(keys: list[str]) -> list[bytes]:
            return [ocr_engine.extract_text(image).encode() for image in self._load_images(keys)]

        texts = self._open_cache("ocr").get_or_compute(
            self._register_images(image_paths), extract_batch, 16, self.report_progress
        )
        return dict(zip(image_paths, map(bytes.decode, texts), strict=True))

    def fill_text_and_captions(
        self, rows: Sequence[ManifestRow], caption_limit: int | None
    ) -> list[ManifestRow]:
        """Return the rows with missing texts from OCR, and up to `caption_limit` generated captions."""
        texts = self._extract_texts([row.path for row in rows if row.path and row.text is None])
        captions = self._generate_captions(
            [row.path for row in rows if row.path and row.caption is None], caption_limit
        )
        return [
            replace(row, text=row.text or texts.get(row.path), caption=row.caption or captions.get(row.path))
            if row.path
            else row
            for row in rows
        ]

    def get_provenance(self, rows: Sequence[ManifestRow]) -> dict[str, object]:
        """Return the captioner, the number of captioned rows and the graph, for a training record."""
        caption_count = sum(row.caption is not None for row in rows)
        return {"captioner": self.captioner.name, "captioned": caption_count, "graph": self.graph.name}
