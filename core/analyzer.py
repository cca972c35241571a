"""The inference pipeline: decode, OCR, caption, embed, score harm and assign roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from memedesk.core.captions import create_captioner
from memedesk.core.domain.known_names import KnownNames
from memedesk.core.domain.meme import PROVISIONAL_SUFFIX, EntityPrediction, Meme, Prediction
from memedesk.core.encoders.clip import ClipEncoder
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.core.encoders.meme_batch import MemeBatch
from memedesk.core.encoders.pool import EncoderPool
from memedesk.core.errors import MemeDeskError
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.media.images import decode_image, read_image_file
from memedesk.core.media.ocr import OcrEngine
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.roles.predictor import RolePredictor
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.scorer import KidVlmScorer, read_similarity_encoder
from memedesk.core.scorers.protocol import HarmScorer
from memedesk.core.settings import Settings
from memedesk.core.text.words import is_non_english
from memedesk.core.weights.versions import compute_version_hash
from PIL import Image
from torch import Tensor

# An upload waits for the running batch, which on a CPU takes seconds per meme.
BATCH_SIZE = 32 if get_device().type == "cuda" else 8


@dataclass(frozen=True)
class Analysis:
    """A prediction with its embeddings, and with the inputs that `explain` needs."""

    prediction: Prediction
    embeddings: Embeddings
    harm_input: Any  # `HarmScore.harm_input`, whose type is the scorer's choice
    image: Image.Image | None
    patches: Mapping[ClipEncoder, Tensor | None]  # [tokens, patch width], or None without an image
    graph: KnowledgeGraph


class Analyzer:
    """Loads the models, downloading them on first use. Uses ConceptNet if that is installed.

    Args:
        settings: Defaults to `Settings.load()`.
        on_progress: Receives the progress of downloading and loading.
        scorer: The harm model. Defaults to KID-VLM with `settings.weights`.
        encoders: The pool from which `scorer` took its encoders, so that none is loaded or run twice.

    Raises:
        UnavailableError: The weights are invalid, or a download failed.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        on_progress: ProgressCallback = ignore_progress,
        *,
        scorer: HarmScorer | None = None,
        encoders: EncoderPool | None = None,
    ) -> None:
        settings = settings or Settings.load()
        self.captioner = create_captioner(settings, on_progress)
        self.ocr = OcrEngine()
        self.conceptnet = ConceptNet(settings)
        self.graph = self.conceptnet.load_graph()
        self.known = KnownNames()

        encoders = encoders or EncoderPool(settings.cache, on_progress)
        self.scorer: HarmScorer = scorer or KidVlmScorer(settings.weights, encoders, on_progress)
        self.role_predictor = RolePredictor(settings.weights, encoders, settings.cache, on_progress)
        # Stored embeddings stay comparable when the scorer changes.
        self.clip = encoders.load_clip(read_similarity_encoder(settings.weights))
        # The hash covers the default scorer's weights, but no other scorer's.
        weights_hash = compute_version_hash(settings.weights)
        self.version = f"{scorer.name}@{scorer.version}+{weights_hash}" if scorer else weights_hash

    def predict(self, memes: Sequence[Meme]) -> list[Prediction]:
        """Return a prediction for each of any number of memes. Raises the errors of `analyze`."""
        batches = batched(memes, BATCH_SIZE, strict=False)
        return [analysis.prediction for batch in batches for analysis in self.analyze(batch)]

    def analyze(self, memes: Sequence[Meme]) -> list[Analysis]:
        """Analyse `memes` as one batch.

        Raises:
            MemeDeskError: A meme's image is unreadable, or it has neither an image nor a text.
            UnavailableError: The captioner or the scorer fails for every meme.
        """
        return self.analyze_images(memes, [*map(load_meme_image, memes)], self.graph)

    def analyze_provisionally(self, memes: Sequence[Meme]) -> list[Analysis]:
        """Like `analyze`, but much faster: without generated captions, the graph or roles."""
        reduced_memes = [replace(meme, caption=meme.caption or "", entities=()) for meme in memes]
        images, empty_graph = [*map(load_meme_image, memes)], KnowledgeGraph.from_edges("none", ())
        analyses, model = [], self.version + PROVISIONAL_SUFFIX
        for meme, analysis in zip(
            memes, self.analyze_images(reduced_memes, images, empty_graph), strict=True
        ):
            prediction = replace(analysis.prediction, model=model, captioner=_get_captioner_name(meme))
            analyses.append(replace(analysis, prediction=prediction))
        return analyses

    @torch.no_grad()
    def analyze_images(
        self, memes: Sequence[Meme], images: Sequence[Image.Image | None], graph: KnowledgeGraph
    ) -> list[Analysis]:
        """Like `analyze`, with decoded `images` in place of the memes' files, and with any `graph`."""
        memes = self._fill_text_and_captions(memes, images)
        batch = _build_batch(memes, images)
        scores = self.scorer.score_batch(batch, graph)
        roles = self.role_predictor.predict_batch(batch, [meme.entities for meme in memes], self.known, graph)
        outputs, analyses = zip(scores, roles, self._build_embeddings(batch), strict=True), []
        for index, (score, (pictured, entities), embeddings) in enumerate(outputs):
            prediction = Prediction(
                text=batch.texts[index],
                caption=batch.captions[index],
                captioner=_get_captioner_name(memes[index]),
                graph=graph.name,
                model=self.version,
                unfamiliar=score.is_out_of_distribution or is_non_english(batch.texts[index]),
                harm=score.harm,
                entities=entities,
                pictured=pictured,
            )
            patches = batch.get_patches(index)
            analyses.append(Analysis(prediction, embeddings, score.harm_input, images[index], patches, graph))
        return analyses

    @torch.no_grad()
    def predict_roles(self, meme: Meme) -> list[EntityPrediction]:
        """Return the roles alone, without OCR or captioning, which is fast enough for interactive use."""
        batch = _build_batch([meme], [load_meme_image(meme)])
        ((_, entities),) = self.role_predictor.predict_batch(batch, [meme.entities], self.known, self.graph)
        return entities

    def embed_query(self, text: str) -> tuple[str, np.ndarray]:
        """Return the encoder's name and a unit vector for `text`, comparable with `Analysis.embeddings`."""
        return self.clip.name, self.clip.encode_texts([text.lower()])[0].numpy(force=True)

    def _build_embeddings(self, batch: MemeBatch) -> list[Embeddings]:
        texts = batch.embed_texts(self.clip).numpy(force=True)
        return [
            Embeddings(
                self.clip.name, np.zeros_like(text) if image is None else image.numpy(force=True), text
            )
            for image, text in zip(batch.embed_images(self.clip), texts, strict=True)
        ]

    def _fill_text_and_captions(
        self, memes: Sequence[Meme], images: Sequence[Image.Image | None]
    ) -> list[Meme]:
        memes, uncaptioned_images = list(memes), {}
        for index, image in enumerate(images):
            if image is not None and memes[index].text is None:
                memes[index] = replace(memes[index], text=self.ocr.extract_text(image))
            if image is not None and memes[index].caption is None:
                uncaptioned_images[index] = image
        captions = self.captioner.caption_images([*uncaptioned_images.values()]) if uncaptioned_images else []
        for index, caption in zip(uncaptioned_images, captions, strict=True):
            if caption:
                memes[index] = replace(memes[index], caption=caption, captioner=self.captioner.name)
        return memes


def load_meme_image(meme: Meme) -> Image.Image | None:
    """Return the meme's decoded image, or None for a text-only meme.

    Raises:
        MemeDeskError: The image is unreadable, or the meme has neither an image nor a text.
    """
    if meme.image is not None:
        return decode_image(read_image_file(Path(meme.image)))
    if not (meme.text or "").strip():
        raise MemeDeskError("the meme has neither an image nor a text")
    return None


def _build_batch(memes: Sequence[Meme], images: Sequence[Image.Image | None]) -> MemeBatch:
    return MemeBatch(images, [meme.text or "" for meme in memes], [meme.caption or "" for meme in memes])


def _get_captioner_name(meme: Meme) -> str | None:
    return None if meme.caption is None else meme.captioner
