"""The role pipeline: match a public figure, extract the entities, and classify each with VECTOR."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from memedesk.core.domain.known_names import KnownNames
from memedesk.core.domain.meme import ROLES, EntityPrediction
from memedesk.core.encoders.meme_batch import MemeBatch
from memedesk.core.encoders.pool import EncoderPool
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.roles.entity_extractor import EntityExtractor, ExtractionInput
from memedesk.core.roles.inputs import RoleInput, build_role_input, split_into_passes
from memedesk.core.roles.model import VectorModel
from memedesk.core.roles.public_figures import PublicFigureMatcher
from memedesk.core.runtime.hardware import convert_embeddings_to_half
from memedesk.core.runtime.hub import fetch_model
from torch import Tensor


class RolePredictor:
    """Loads the `roles` and `entities` parts of `weights`, and takes their encoders from `encoders`."""

    def __init__(
        self,
        weights: Path,
        encoders: EncoderPool,
        cache_directory: Path,
        on_progress: ProgressCallback = ignore_progress,
    ) -> None:
        fetch_model(VectorModel.read_config(weights).backbone.name, on_progress)
        on_progress("Loading the trained models", 0, 0)
        self.model, self.extractor = VectorModel.load(weights), EntityExtractor.load(weights)
        convert_embeddings_to_half(self.model)
        self.clip = encoders.load_clip(self.model.config.clip)
        self.embedder = encoders.load_embedder(self.model.config.embedder)
        self.extractor_embedder = encoders.load_embedder(self.extractor.config.embedder)
        self.figure_matcher = PublicFigureMatcher(self.clip, cache_directory)

    def predict_batch(
        self,
        batch: MemeBatch,
        entity_lists: Sequence[Sequence[str] | None],
        known_names: KnownNames,
        graph: KnowledgeGraph,
    ) -> list[tuple[str | None, list[EntityPrediction]]]:
        """Return each meme's pictured public figure and its entities, extracted where its list is None."""
        public_figures = [
            self.figure_matcher.match_figure(embedding, known_names.figures, self.model.config)
            for embedding in batch.embed_images(self.clip)
        ]
        memes = [*map(ExtractionInput, batch.texts, batch.captions, public_figures, strict=True)]
        unlisted = [meme for meme, names in zip(memes, entity_lists, strict=True) if names is None]
        extracted = iter(
            self.extractor.extract_entities(unlisted, known_names.added, self.extractor_embedder)
        )
        name_lists = [next(extracted) if names is None else names for names in entity_lists]
        inputs = [
            self.build_input(*meme, pass_names, patches, graph)
            for meme, names, patches in zip(memes, name_lists, batch.encode_patches(self.clip), strict=True)
            for pass_names in split_into_passes(names)
        ]
        return [*zip(public_figures, self._classify_entities(inputs, name_lists), strict=True)]

    def build_input(
        self,
        text: str,
        caption: str,
        pictured: str | None,
        names: Sequence[str],
        patches: Tensor | None,
        graph: KnowledgeGraph,
    ) -> RoleInput:
        """Return the input of one forward pass. `patches` is [tokens, patch width], from `self.clip`."""
        min_weight = self.model.config.min_edge_weight
        return build_role_input(text, caption, pictured, names, patches, graph, self.embedder, min_weight)

    def _classify_entities(
        self, inputs: Sequence[RoleInput], name_lists: Sequence[Sequence[str]]
    ) -> list[list[EntityPrediction]]:
        rows = iter(self.model(self.model.build_batch(inputs)).softmax(1).tolist() if inputs else ())
        entity_lists = []
        for names in name_lists:
            entities = {name: _decode_role(name, next(rows)) for name in chain(*split_into_passes(names))}
            entity_lists.append([entities[name] for name in names])
        return entity_lists


def _decode_role(name: str, row: list[float]) -> EntityPrediction:
    probabilities = dict(zip(ROLES, row, strict=True))
    return EntityPrediction(name, max(ROLES, key=probabilities.__getitem__), probabilities)
