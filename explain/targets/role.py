"""Attribution of the log-odds of an entity's predicted role."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from captum.attr import IntegratedGradients
from memedesk.core.analyzer import Analysis
from memedesk.core.domain.enums import EntityRole, NodeKind
from memedesk.core.domain.meme import ROLES
from memedesk.core.errors import MemeDeskError
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.knowledge.working_graph import MENTIONS_RELATION, NODE_KINDS, WorkingGraph
from memedesk.core.roles.inputs import (
    AGGREGATOR_NODE,
    CAPTION_TOKENS,
    ENTITY_NODE,
    FIRST_CONCEPT_NODE,
    TEXT_TOKENS,
    CommonsenseGraph,
    RoleBatch,
    downsample_patches,
    split_into_passes,
)
from memedesk.core.roles.predictor import RolePredictor
from memedesk.core.text.words import split_words
from memedesk.explain.targets.base import (
    HEAD_STEPS,
    AttributionTarget,
    ModalityAttributions,
    WordAttributions,
    compute_deletion_attributions,
)
from torch import Tensor

TEXT_DELETIONS, CAPTION_DELETIONS = 16, 5


class RoleTarget(AttributionTarget):
    def __init__(self, predictor: RolePredictor, analysis: Analysis, name: str) -> None:
        patches = analysis.patches[predictor.clip]
        super().__init__(predictor.clip, analysis.image, patches)
        prediction, self.model, self.name = analysis.prediction, predictor.model, name
        roles = prediction.labels.roles
        if name not in roles:
            raise MemeDeskError(f"The model gave no role to “{name}”.")
        names = next(pass_names for pass_names in split_into_passes(roles) if name in pass_names)
        self.entity_index, self.role_index = names.index(name), ROLES.index(roles[name])
        self.role_input = predictor.build_input(
            prediction.text, prediction.caption, prediction.pictured, names, patches, analysis.graph
        )
        self.graph = _convert_to_working_graph(
            self.role_input.graph, name, self.role_input.name_embeddings[self.entity_index], analysis.graph
        )
        self.batch = self._build_repeated_batch(1)
        self.states = self.model.backbone(self.batch.ids)

    def _build_repeated_batch(self, count: int) -> RoleBatch:
        return self.model.build_batch([self.role_input] * count, entity_index=self.entity_index)

    def _compute_log_odds(self, logits: Tensor) -> Tensor:
        return logits[:, self.role_index] - logits[:, [*{*range(len(ROLES))} - {self.role_index}]].logsumexp(
            dim=1
        )

    def compute_logits(self, patches: Tensor, states: Tensor, nodes: Tensor) -> Tensor:
        """Return the role's log-odds, [rows]. Each argument is [rows, items, width]."""
        downsampled = torch.stack([*map(downsample_patches, patches)])
        batch = self._build_repeated_batch(len(patches))._replace(
            patches=downsampled, nodes=nodes.flatten(0, 1)
        )
        return self._compute_log_odds(self.model(batch, states))

    def score_patches(self, patches: Tensor) -> Tensor:
        """Return the role's log-odds, [rows]. The text states and graph nodes are held constant."""
        fixed_inputs = (tensor.expand(len(patches), -1, -1) for tensor in (self.states, self.batch.nodes))
        return self.compute_logits(patches, *fixed_inputs)

    @cached_property
    def baseline_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        """The patches, backbone states and nodes for a grey image, masked words and no concepts."""
        tokenizer, ids, nodes = self.model.backbone.tokenizer, self.batch.ids, self.batch.nodes
        separators = ids == tokenizer.sep_token_id
        is_word = (separators.cumsum(dim=1) < 2) & ~separators & (ids != tokenizer.cls_token_id)
        is_entity_node = torch.arange(len(nodes), device=nodes.device)[:, None] == ENTITY_NODE
        states = self.model.backbone(ids.masked_fill(is_word, tokenizer.mask_token_id))
        return self.clip.baseline_patches, states, (nodes * is_entity_node)[None]

    @cached_property
    def attributions(self) -> ModalityAttributions:
        inputs = (self.patches, self.states, self.batch.nodes[None])
        attributions: Any = IntegratedGradients(self.compute_logits).attribute(
            inputs, self.baseline_inputs, n_steps=HEAD_STEPS
        )
        patches, states, nodes = (part[0].detach().cpu().sum(dim=1) for part in attributions)
        return ModalityAttributions(
            patches, float(states.sum()), nodes[torch.arange(len(nodes)) != AGGREGATOR_NODE]
        )

    def attribute_words(self) -> tuple[WordAttributions, WordAttributions]:
        """Measure each word's effect on the role's log-odds by deleting it."""
        text, caption = self.role_input.text, self.role_input.caption
        return (
            self._attribute_field("text", text, TEXT_TOKENS, TEXT_DELETIONS),
            self._attribute_field("caption", caption, CAPTION_TOKENS, CAPTION_DELETIONS),
        )

    def _attribute_field(
        self, field_name: str, original_text: str, max_tokens: int, max_deletions: int
    ) -> WordAttributions:
        words = split_words(original_text)
        words = words[: max(self.model.backbone.tokenize(words, max_tokens)[1], default=-1) + 1]

        def score_texts(texts: list[str]) -> Tensor:
            inputs = [replace(self.role_input, **{field_name: text}) for text in texts]
            return self._compute_log_odds(
                self.model(self.model.build_batch(inputs, entity_index=self.entity_index))
            )

        return compute_deletion_attributions(words, score_texts, max_deletions)

    def find_decisive_name(self, text_weights: Sequence[float | None]) -> str | None:
        """The entity's name, if the baseline input, which holds only names, already gets this role."""
        is_decisive = (
            ROLES[self.role_index] != EntityRole.OTHER and self.compute_logits(*self.baseline_inputs) > 0
        )
        return self.name if is_decisive else None


def _convert_to_working_graph(
    graph: CommonsenseGraph, name: str, vector: np.ndarray, knowledge: KnowledgeGraph
) -> WorkingGraph:
    """Add concept names and relations, with the entity as context node. Drop the empty aggregator node."""
    nodes = range(FIRST_CONCEPT_NODE, len(graph.embeddings))
    kinds = [
        NodeKind.TEXT
        if node in graph.text_words
        else NodeKind.CAPTION
        if node in graph.caption_words
        else NodeKind.NEIGHBOUR
        for node in nodes
    ]
    induced_edges = knowledge.get_induced_edges(np.array(graph.concepts, np.int64)) + np.array(
        [FIRST_CONCEPT_NODE, FIRST_CONCEPT_NODE, 0]
    )
    used_edges = {*map(tuple, graph.edges.tolist())}
    edges = [(ENTITY_NODE, node, len(knowledge.relations)) for node in graph.text_words | graph.caption_words]
    edges += [edge for edge in induced_edges.tolist() if tuple(sorted(edge[:2])) in used_edges]
    working_graph = WorkingGraph(
        concepts=[name, "", *(knowledge.concepts[concept].replace("_", " ") for concept in graph.concepts)],
        kinds=np.array([0, 0, *map(NODE_KINDS.index, kinds)]),
        relevance=np.r_[1, graph.embeddings[1:].astype(np.float32) @ vector],
        embeddings=graph.embeddings,
        edges=np.array(edges, np.int32).reshape(-1, 3),
        relations=[*knowledge.relations, MENTIONS_RELATION],
        text_words=graph.text_words,
        caption_words=graph.caption_words,
    )
    return working_graph.select_nodes(np.arange(len(graph.embeddings)) != AGGREGATOR_NODE)
