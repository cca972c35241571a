"""A commonsense graph in compact form: sorted concept names, and each concept's edges, strongest first."""

import json
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from memedesk.core.runtime.files import write_file_atomically
from pyarrow import compute
from safetensors import safe_open
from safetensors.numpy import save_file

ARRAY_NAMES = ("offsets", "others", "kinds", "outgoing", "weights")
EDGE_SCHEMA = pa.schema({**dict.fromkeys(("relation", "start", "end"), pa.string()), "weight": pa.float32()})
pc: Any = compute  # Its functions are generated at import, so no type checker sees them.


class Edge(NamedTuple):
    relation: str
    start: str
    end: str
    weight: float = 1.0


@dataclass(frozen=True)
class KnowledgeGraph:
    """Adjacency lists in CSR form. Each edge is listed at both ends.

    The edges of concept `c` are at `offsets[c]` to `offsets[c + 1]` of the arrays: `others` (the neighbour),
    `kinds` (an index into `relations`), `outgoing` and `weights`. Their names are stored keys.
    """

    name: str
    concepts: list[str]
    relations: list[str]
    offsets: np.ndarray
    others: np.ndarray
    kinds: np.ndarray
    outgoing: np.ndarray
    weights: np.ndarray
    excluded_ids: tuple[int, ...] = ()

    @classmethod
    def from_edges(cls, name: str, edges: Iterable[Edge]) -> Self:
        return cls.from_table(name, pa.Table.from_pylist([edge._asdict() for edge in edges], EDGE_SCHEMA))

    @classmethod
    def from_table(cls, name: str, edges: pa.Table) -> Self:
        """Build a graph from rows in `EDGE_SCHEMA`, dropping self-loops and duplicate edges."""
        edges = edges.filter(pc.not_equal(edges["start"], edges["end"]))
        endpoints = pa.concat_arrays(
            [edges[column].combine_chunks() for column in ("start", "end")]
        ).dictionary_encode()
        relations = edges["relation"].combine_chunks().dictionary_encode()
        alphabetical = pc.sort_indices(endpoints.dictionary)
        concepts = endpoints.dictionary.take(alphabetical).to_pylist()
        start, end = (
            np.argsort(alphabetical.to_numpy()).astype(np.int32)[endpoints.indices.to_numpy()].reshape(2, -1)
        )
        kind, weight = relations.indices.to_numpy().astype(np.uint16), edges["weight"].to_numpy()

        # A word's senses repeat its edges. The strongest duplicate is kept.
        edge_keys = (start.astype(np.int64) * len(concepts) + end) * len(relations.dictionary) + kind
        by_weight = np.argsort(-weight, kind="stable")
        unique_rows = by_weight[np.unique(edge_keys[by_weight], return_index=True)[1]]

        sources, others = (
            np.r_[start[unique_rows], end[unique_rows]],
            np.r_[end[unique_rows], start[unique_rows]],
        )
        kind, weight = np.tile(kind[unique_rows], 2), np.tile(weight[unique_rows], 2)
        degree = np.bincount(sources, minlength=len(concepts))
        # Most weights tie at 1. A neighbour of higher degree is then the more common concept.
        order = np.lexsort((-degree[others], -weight, sources))
        offsets = np.r_[0, np.cumsum(degree)]
        return cls(
            name,
            concepts,
            relations.dictionary.to_pylist(),
            offsets,
            others[order],
            kind[order],
            order < len(unique_rows),
            weight[order],
        )

    def save(self, path: Path, **metadata: str) -> None:
        """Write a safetensors file atomically, with `metadata` in its header."""
        arrays = {name: getattr(self, name) for name in ARRAY_NAMES}
        arrays["concepts"] = np.frombuffer("\n".join(self.concepts).encode(), np.uint8)
        with write_file_atomically(path) as draft:
            save_file(arrays, draft, {"name": self.name, "relations": json.dumps(self.relations), **metadata})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the safetensors file at `path` into memory."""
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
            concepts = file.get_tensor("concepts").tobytes().decode().split("\n")
            return cls(
                metadata["name"],
                concepts,
                json.loads(metadata["relations"]),
                *map(file.get_tensor, ARRAY_NAMES),
            )

    def find_concept(self, concept: str) -> int | None:
        """Return the id of `concept`, spelt with underscores, or None if it is absent or excluded."""
        index = bisect_left(self.concepts, concept)
        return (
            index
            if self.concepts[index : index + 1] == [concept] and index not in self.excluded_ids
            else None
        )

    def exclude_concepts(self, concepts: Iterable[str]) -> Self:
        """Return a view of the graph in which `concepts` are neither found nor returned as neighbours."""
        concept_ids = (self.find_concept(concept.replace(" ", "_")) for concept in concepts)
        return replace(
            self, excluded_ids=(*self.excluded_ids, *(index for index in concept_ids if index is not None))
        )

    def get_neighbours(self, concept: int, limit: int, min_weight: float = 0) -> np.ndarray:
        """Return the neighbours' ids on those of the `limit` strongest edges that reach `min_weight`."""
        start = self.offsets[concept]
        edge_indices = slice(start, min(start + limit, self.offsets[concept + 1]))
        others = self.others[edge_indices][self.weights[edge_indices] >= min_weight]
        return others[~np.isin(others, self.excluded_ids)] if self.excluded_ids else others

    def get_induced_edges(self, concepts: np.ndarray) -> np.ndarray:
        """Return [edges, 3]: start and end as indices into `concepts`, and the relation's index."""
        counts = self.offsets[concepts + 1] - self.offsets[concepts]
        edge_indices = np.repeat(self.offsets[concepts] - np.cumsum(counts) + counts, counts) + np.arange(
            counts.sum()
        )
        index_by_concept = np.full(len(self.concepts), -1, np.int32)
        index_by_concept[concepts] = np.arange(len(concepts))
        starts, ends = (
            np.repeat(np.arange(len(concepts)), counts),
            index_by_concept[self.others[edge_indices]],
        )
        return np.stack([starts, ends, self.kinds[edge_indices]], axis=1)[
            (ends >= 0) & self.outgoing[edge_indices]
        ]
