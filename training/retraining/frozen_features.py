"""The outputs of KID-VLM's frozen parts. In retraining, these include the graph network."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from memedesk.core.knowledge.conceptnet import STARTER_GRAPH_NAME, ConceptNet
from memedesk.core.media.images import decode_image
from memedesk.core.progress import ProgressCallback
from memedesk.core.runtime.cache import DiskCache, compute_cache_key
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.encoder import HarmEncoder
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.inputs import HarmBatch, HarmInput
from memedesk.core.scorers.kidvlm.model import HarmOutput, KidVlm
from memedesk.core.settings import Settings
from memedesk.core.weights.versions import compute_version_hash
from memedesk.store.formats.rows import ManifestRow
from memedesk.store.maintenance.cache_keys import build_pair_key
from memedesk.store.reporting.model_queries import load_embeddings
from memedesk.store.versions.holdout import LabelledMeme
from memedesk.store.workspace import Workspace
from memedesk.training.data.features import FeatureExtractor
from torch import Tensor

# Takes the names of a CLIP model and a sentence embedder.
FeatureExtractorFactory = Callable[[str, str], FeatureExtractor]


class FrozenFeatures(NamedTuple):
    """A batch of inputs to KID-VLM's trainable parts. `image` and `text` are CLIP embeddings."""

    image: Tensor  # [memes, clip width]
    text: Tensor  # [memes, clip width]
    sentence_embedding: Tensor  # [memes, embedder width]
    hostility_logits: Tensor  # [memes, 2]
    graph_embedding: Tensor  # [memes, members, width]

    @classmethod
    def concatenate(cls, *parts: Self) -> Self:
        """Join batches along the first dimension."""
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def select_rows(self, indices: Sequence[int] | Tensor) -> Self:
        """Return the batch of the memes at `indices`."""
        return type(self)(*(tensor[torch.as_tensor(indices, dtype=torch.long)] for tensor in self))

    def run_model(self, model: torch.nn.Module, probe_logits: Tensor | None = None) -> HarmOutput:
        """Run KID-VLM, or its training wrapper. `probe_logits`, [memes], replaces the probe's own output."""
        *inputs, graph_embedding = (tensor.to(get_device()) for tensor in self)
        return model(HarmBatch(*inputs, *[torch.empty(0)] * 4), probe_logits, graph_embedding)


def convert_to_row(workspace: Workspace, meme: LabelledMeme) -> ManifestRow:
    """Return a workspace's meme as a training row."""
    path = workspace.media.get_path(meme.image_file)
    return ManifestRow(
        meme.image_file, meme.image_file, path, text=meme.text, caption=meme.caption, labels=meme.labels
    )


class FrozenFeatureExtractor:
    """Computes `FrozenFeatures` for one model. The encoders are loaded only on a cache miss."""

    def __init__(
        self,
        settings: Settings,
        model: KidVlm,
        load_feature_extractor: FeatureExtractorFactory,
        on_progress: ProgressCallback,
    ) -> None:
        self.settings, self.model = settings, model
        self.load_feature_extractor, self.report_progress = load_feature_extractor, on_progress
        config, conceptnet = model.config, ConceptNet(settings)
        graph_weights = (
            tensor for name, tensor in model.get_trained_state().items() if ".knowledge." in name
        )
        self.cache_key = compute_cache_key(
            repr((config.embedder, config.nodes, config.hops, config.relevance, config.perplexity_model)),
            str([float(tensor.half().double().sum()) for tensor in graph_weights]),
            compute_version_hash(settings.weights, HostilityClassifier.part),
            conceptnet.name if conceptnet.is_installed() else STARTER_GRAPH_NAME,
        )

    @property
    def feature_extractor(self) -> FeatureExtractor:
        return self.load_feature_extractor(self.model.config.clip, self.model.config.embedder)

    @cached_property
    def encoder(self) -> HarmEncoder:
        classifier = HostilityClassifier.load(self.settings.weights)
        return HarmEncoder(
            self.model.config, self.feature_extractor.clip, self.feature_extractor.embedder, classifier
        )

    @torch.no_grad()
    def _compute_text_features(self, keys: list[str]) -> np.ndarray:
        texts, captions = zip(*map(json.loads, keys), strict=True)
        sentence_embeddings = self.encoder.embed_sentences(texts)
        hostility_logits = self.encoder.hostility_classifier.classify_texts(texts).cpu()
        graphs = self.encoder.graph_builder.build_graphs(
            zip(texts, captions, strict=True), self.feature_extractor.graph
        )
        placeholder = torch.zeros(1)
        batch = HarmBatch.from_inputs(
            [HarmInput(placeholder, placeholder, placeholder, placeholder, graph) for graph in graphs],
            get_device(),
        )
        return torch.cat(
            [sentence_embeddings, hostility_logits, self.model.encode_graphs(batch).flatten(1).cpu()], dim=1
        ).numpy()

    def extract_text_features(self, rows: Sequence[ManifestRow], cache_directory: Path) -> Tensor:
        """Return each row's sentence embedding, hostility logits and graph embeddings, concatenated."""
        keys = [build_pair_key(row.text or "", row.caption or "") for row in rows]
        sorted_keys = sorted(set(keys), key=lambda key: len(json.loads(key)[0]))  # minimizes padding
        arrays = DiskCache(cache_directory, "features", self.cache_key).get_or_compute_arrays(
            sorted_keys, self._compute_text_features, 16, self.report_progress
        )
        index_by_key = {key: index for index, key in enumerate(sorted_keys)}
        return torch.from_numpy(arrays[[index_by_key[key] for key in keys]]).float()

    def _assemble_features(
        self, clip_embeddings: Tensor, rows: Sequence[ManifestRow], cache_directory: Path
    ) -> FrozenFeatures:
        width = self.model.config.embedder_width
        sentence_embedding, hostility_logits, graph_embedding = self.extract_text_features(
            rows, cache_directory
        ).tensor_split([width, width + 2], dim=1)
        members = self.model.config.members
        graph_embedding = graph_embedding.reshape(len(rows), members, graph_embedding.shape[1] // members)
        return FrozenFeatures(
            clip_embeddings[:, 0],
            clip_embeddings[:, 1],
            sentence_embedding,
            hostility_logits,
            graph_embedding,
        )

    def _extract_clip_embeddings(self, rows: Sequence[ManifestRow], cache_directory: Path) -> Tensor:
        keys = [build_pair_key(row.image, row.text) for row in rows]  # An image's name is a hash.
        inputs_by_key = {key: (row.path, row.text or "") for key, row in zip(keys, rows, strict=True)}

        @torch.no_grad()
        def encode_batch(keys: list[str]) -> np.ndarray:
            paths, texts = zip(*map(inputs_by_key.__getitem__, keys), strict=True)
            clip, images = self.feature_extractor.clip, [decode_image(path.read_bytes()) for path in paths]
            image_embeddings = clip.pool_patches(clip.encode_patches(images))
            return torch.cat([image_embeddings, clip.encode_texts(texts)], dim=1).cpu().numpy()

        arrays = DiskCache(cache_directory, "towers", self.model.config.clip).get_or_compute_arrays(
            keys, encode_batch, 8, self.report_progress
        )
        return torch.from_numpy(arrays).float().reshape(len(rows), 2, -1)

    def extract_synthetic_features(self, rows: Sequence[ManifestRow]) -> FrozenFeatures:
        """Return the features of rows that contain no user data, and may be cached outside the workspace."""
        cache_directory = self.settings.cache / "features"
        return self._assemble_features(
            self._extract_clip_embeddings(rows, cache_directory), rows, cache_directory
        )

    def extract_meme_features(self, workspace: Workspace, memes: Sequence[LabelledMeme]) -> FrozenFeatures:
        """Reuse the stored CLIP embeddings, and cache the rest in the workspace, where a purge deletes it."""
        rows = [convert_to_row(workspace, meme) for meme in memes]
        stored_embeddings = load_embeddings(workspace, (meme.id for meme in memes))
        clip_embeddings, missing_indices = torch.zeros(len(memes), 2, self.model.config.clip_width), []
        for index, meme in enumerate(memes):
            if (embedding := stored_embeddings.get(meme.id)) and embedding.encoder == self.model.config.clip:
                clip_embeddings[index] = torch.from_numpy(np.stack([embedding.image, embedding.text]))
            else:
                missing_indices.append(index)
        if missing_indices:
            clip_embeddings[missing_indices] = self._extract_clip_embeddings(
                [rows[index] for index in missing_indices], workspace.features_directory
            )
        return self._assemble_features(clip_embeddings, rows, workspace.features_directory)
