"""KID-VLM's input for one meme, and its collation into a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from memedesk.core.knowledge.working_graph import MENTIONS_RELATION, NODE_KINDS, WorkingGraph
from torch import Tensor

# R-GCN has a weight matrix and a pass for each relation, so ConceptNet's 40 are merged by meaning.
# The first group takes every relation that is not listed.
RELATION_GROUPS = (
    "RelatedTo",
    MENTIONS_RELATION,
    "Synonym SimilarTo FormOf DerivedFrom DefinedAs",
    "Antonym DistinctFrom NotDesires NotCapableOf NotHasProperty",
    "IsA InstanceOf MannerOf PartOf AtLocation HasContext",
    "UsedFor CapableOf Causes CausesDesire Desires HasProperty HasA HasSubevent HasPrerequisite "
    "ReceivesAction",
)
SYMMETRIC_GROUPS = 4
DIRECTED_GROUPS = len(RELATION_GROUPS) - SYMMETRIC_GROUPS
EDGE_TYPES = len(RELATION_GROUPS) + DIRECTED_GROUPS
GROUP_BY_RELATION = {name: group for group, names in enumerate(RELATION_GROUPS) for name in names.split()}
NODE_EXTRAS = len(NODE_KINDS) + 1


@dataclass(frozen=True)
class HarmInput:
    image: Tensor  # [clip width]; zeros for a missing image
    text: Tensor  # [clip width]
    sentence_embedding: Tensor  # [embedder width], the text's sentence embedding
    hostility_logits: Tensor  # [2], the hostility classifier's logits
    graph: WorkingGraph


class HarmBatch(NamedTuple):
    image: Tensor  # [memes, clip width]
    text: Tensor  # [memes, clip width]
    sentence_embedding: Tensor  # [memes, embedder width]
    hostility_logits: Tensor  # [memes, 2]
    nodes: Tensor  # [nodes, embedder width + NODE_EXTRAS]
    edges: Tensor  # [2, edges]
    edge_types: Tensor  # [edges]
    node_meme_indices: Tensor  # [nodes], each node's meme index

    @classmethod
    def from_inputs(cls, inputs: Sequence[HarmInput], device: torch.device) -> HarmBatch:
        """Collate `inputs` on `device`. The graphs become one disjoint graph with inverse edges."""
        graphs = [harm_input.graph for harm_input in inputs]
        sizes = np.array([len(graph.concepts) for graph in graphs])
        offsets = np.cumsum(sizes) - sizes
        pairs = np.concatenate(
            [graph.edges[:, :2] + offset for graph, offset in zip(graphs, offsets, strict=True)]
        )
        groups = np.concatenate([_get_relation_groups(graph) for graph in graphs])
        inverse_groups = np.where(groups < SYMMETRIC_GROUPS, groups, groups + DIRECTED_GROUPS)
        tensors = (
            torch.stack([harm_input.image for harm_input in inputs]),
            torch.stack([harm_input.text for harm_input in inputs]),
            torch.stack([harm_input.sentence_embedding for harm_input in inputs]),
            torch.stack([harm_input.hostility_logits for harm_input in inputs]),
            torch.cat([_build_node_features(graph) for graph in graphs]),
            torch.from_numpy(np.r_[pairs, pairs[:, ::-1]].T.copy()).long(),
            torch.from_numpy(np.r_[groups, inverse_groups]).long(),
            torch.from_numpy(np.repeat(np.arange(len(graphs)), sizes)).long(),
        )
        return cls(*(tensor.to(device) for tensor in tensors))


def _get_relation_groups(graph: WorkingGraph) -> np.ndarray:
    return np.array([GROUP_BY_RELATION.get(relation, 0) for relation in graph.relations])[graph.edges[:, 2]]


def _build_node_features(graph: WorkingGraph) -> Tensor:
    kinds = torch.eye(len(NODE_KINDS))[torch.from_numpy(graph.kinds)]
    return torch.cat(
        [torch.from_numpy(graph.embeddings), kinds, torch.from_numpy(graph.relevance)[:, None]], dim=1
    )
