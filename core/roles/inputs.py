"""VECTOR's input for one meme, and its collation into a batch."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, combinations, islice
from typing import NamedTuple

import numpy as np
import torch
from memedesk.core.encoders.backbone import Backbone
from memedesk.core.encoders.sentences import SentenceEmbedder
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.knowledge.working_graph import find_concepts
from memedesk.core.roles.config import VectorConfig
from memedesk.core.roles.names import canonicalize_name, find_mentions
from memedesk.core.text.words import split_words
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, pad

PATCH_GRID = 7
CONCEPTS_PER_SOURCE, NEIGHBOURS_PER_CONCEPT = 12, 4
NAME_TOKENS, TEXT_TOKENS, CAPTION_TOKENS = 12, 96, 40
# With the limits above, a pass stays well inside the 512 positions of common backbones.
ENTITIES_PER_PASS = 12
ENTITY_NODE, AGGREGATOR_NODE, FIRST_CONCEPT_NODE = 0, 1, 2
ENTITY_FEATURE_COUNT = 4


@dataclass(frozen=True)
class CommonsenseGraph:
    """One meme's graph. Only the vector of `ENTITY_NODE` differs between its entities."""

    concepts: list[int]  # knowledge graph ids of the nodes from FIRST_CONCEPT_NODE on
    embeddings: np.ndarray  # [nodes, embedder width]
    edges: np.ndarray  # [edges, 2]
    # For a node, the positions of the words that name it.
    text_words: dict[int, list[int]]
    caption_words: dict[int, list[int]]


@dataclass(frozen=True)
class RoleInput:
    text: str
    caption: str
    pictured: str | None
    entities: Sequence[str]
    name_embeddings: np.ndarray  # [entities, embedder width]
    patches: Tensor | None  # [PATCH_GRID², patch width]
    graph: CommonsenseGraph


def downsample_patches(patches: Tensor) -> Tensor:
    """Average [tokens, width] down to [PATCH_GRID², width], dropping any class token."""
    side = math.isqrt(len(patches))
    grid = patches[-side * side :].float().T.reshape(-1, side, side)
    return adaptive_avg_pool2d(grid, (PATCH_GRID, PATCH_GRID)).flatten(1).T


def build_commonsense_graph(
    text: str, caption: str, graph: KnowledgeGraph, embedder: SentenceEmbedder, min_weight: float
) -> CommonsenseGraph:
    """Return a clique each for the text's and the caption's concepts, with their neighbours attached.

    Both cliques include the entity and aggregator nodes. Neighbours need an edge of `min_weight`.
    """
    node_by_concept: dict[int, int] = {}

    def get_node(concept: int) -> int:
        return node_by_concept.setdefault(concept, len(node_by_concept) + FIRST_CONCEPT_NODE)

    edges, mentions = {(ENTITY_NODE, AGGREGATOR_NODE)}, []
    for source in (text, caption):
        concepts = dict(islice(find_concepts(source, graph).items(), CONCEPTS_PER_SOURCE))
        mentions.append({get_node(concept): words for concept, words in concepts.items()})
        edges.update(combinations([ENTITY_NODE, AGGREGATOR_NODE, *sorted(mentions[-1])], 2))
        for concept in concepts:
            for other in graph.get_neighbours(concept, NEIGHBOURS_PER_CONCEPT, min_weight).tolist():
                ends = get_node(concept), get_node(other)
                edges.add((min(ends), max(ends)))
    vectors = embedder.embed_concepts([graph.concepts[concept] for concept in node_by_concept])
    vectors = np.pad(vectors, ((FIRST_CONCEPT_NODE, 0), (0, 0)))
    return CommonsenseGraph(list(node_by_concept), vectors, np.array(sorted(edges)), *mentions)


def split_into_passes(entities: Iterable[str]) -> list[list[str]]:
    """Group the distinct names into forward passes, sorted so that their order affects no role."""
    ordered = sorted(set(entities), key=lambda name: (name.casefold(), name))
    return [*map(list, batched(ordered, ENTITIES_PER_PASS, strict=False))]


def build_role_input(
    text: str,
    caption: str,
    pictured: str | None,
    entities: Sequence[str],
    patches: Tensor | None,
    graph: KnowledgeGraph,
    embedder: SentenceEmbedder,
    min_weight: float,
) -> RoleInput:
    """Return the input for one pass over `entities`. `patches` is [tokens, width], or None."""
    # The training data knows "donald trump" and never "trump".
    names = [canonicalize_name(name) for name in entities]
    downsampled = None if patches is None else downsample_patches(patches).half().cpu()
    commonsense = build_commonsense_graph(text, caption, graph, embedder, min_weight)
    return RoleInput(
        text, caption, pictured, names, embedder.embed_sentences(names), downsampled, commonsense
    )


class RoleBatch(NamedTuple):
    ids: Tensor  # [memes, tokens]
    patches: Tensor  # [memes, PATCH_GRID², patch width]
    has_image: Tensor  # [memes]
    meme_indices: Tensor  # [entities], each entity's meme index
    name_masks: Tensor  # [entities, tokens], true on the entity's name
    mention_masks: Tensor  # [entities, tokens], true where the text refers to the entity
    entity_features: Tensor  # [entities, ENTITY_FEATURE_COUNT]
    name_embeddings: Tensor  # [entities, embedder width]
    nodes: Tensor  # [nodes, embedder width]
    edges: Tensor  # [2, edges]
    node_entity_indices: Tensor  # [nodes], each node's entity index

    @classmethod
    def from_inputs(
        cls,
        inputs: Sequence[RoleInput],
        scored: slice,
        backbone: Backbone,
        config: VectorConfig,
        device: torch.device,
    ) -> RoleBatch:
        """Collate `inputs` on `device`, with one row for each entity in the slice `scored` of a meme."""
        sequences, *token_masks, features = zip(
            *(_tokenize_input(role_input, backbone, config) for role_input in inputs), strict=True
        )
        ids = backbone.pad_sequences(sequences)
        marks, mentioned = (
            torch.cat([pad(mark[scored], (0, ids.shape[1] - mark.shape[1])) for mark in masks])
            for masks in token_masks
        )
        nodes, edges, owners, node_offset = [], [], [], 0
        for role_input in inputs:
            for name in role_input.name_embeddings[scored]:
                nodes.append(np.r_[name[None], role_input.graph.embeddings[ENTITY_NODE + 1 :]])
                edges.append(np.r_[role_input.graph.edges, role_input.graph.edges[:, ::-1]] + node_offset)
                owners.append(np.full(len(nodes[-1]), len(owners)))
                node_offset += len(nodes[-1])
        zero_patches = torch.zeros(PATCH_GRID**2, config.patch_width)
        tensors = (
            ids,
            torch.stack(
                [
                    zero_patches if role_input.patches is None else role_input.patches.float()
                    for role_input in inputs
                ]
            ),
            torch.tensor([role_input.patches is not None for role_input in inputs]),
            torch.tensor(
                [meme for meme, role_input in enumerate(inputs) for _ in role_input.name_embeddings[scored]]
            ),
            marks,
            mentioned,
            torch.cat([rows[scored] for rows in features]),
            torch.from_numpy(
                np.concatenate([role_input.name_embeddings[scored] for role_input in inputs])
            ).float(),
            torch.from_numpy(np.concatenate(nodes)).float(),
            torch.from_numpy(np.concatenate(edges).T.copy()).long(),
            torch.from_numpy(np.concatenate(owners)).long(),
        )
        return cls(*(tensor.to(device) for tensor in tensors))


def _tokenize_input(
    role_input: RoleInput, backbone: Backbone, config: VectorConfig
) -> tuple[list[int], Tensor, Tensor, Tensor]:
    """Return one id sequence, so a meme costs one backbone pass, and `marks`, `mentions` and features."""
    separator = backbone.tokenizer.sep_token_id
    pictured = canonicalize_name(role_input.pictured) if config.pictured and role_input.pictured else None
    text, word_indices = backbone.tokenize(split_words(role_input.text), TEXT_TOKENS)
    caption = backbone.tokenize(split_words(role_input.caption if config.caption else ""), CAPTION_TOKENS)[0]
    pictured_ids = backbone.tokenize(["pictured:", *split_words(pictured)] if pictured else [], NAME_TOKENS)[
        0
    ]
    ids, spans = [backbone.tokenizer.cls_token_id, *text, separator, *caption, *pictured_ids, separator], []
    for name in role_input.entities:
        start = len(ids)
        ids += [*backbone.tokenize(split_words(name), NAME_TOKENS)[0], separator]
        spans.append((start, max(start + 1, len(ids) - 1)))
    positions = torch.arange(len(ids))
    marks = torch.stack([(start <= positions) & (positions < end) for start, end in spans])
    word_by_token = [-1, *word_indices, *[-1] * (len(ids) - len(word_indices) - 1)]
    mentions = find_mentions(role_input.entities, role_input.text)
    features = [
        [coverage, name == pictured, pictured is not None, 1 / len(mentions)]
        for name, (_, coverage) in zip(role_input.entities, mentions, strict=True)
    ]
    mentioned = torch.tensor(
        [[word in word_positions for word in word_by_token] for word_positions, _ in mentions]
    )
    return ids, marks, mentioned, torch.tensor(features)
