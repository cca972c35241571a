"""Clusters, nearest neighbours and a 2D projection of the memes' embeddings."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from memedesk.core.media.fingerprints import compute_hamming_distances
from memedesk.store.reporting.failure_queries import Sketches
from memedesk.store.reporting.model_queries import load_embeddings
from memedesk.store.workspace import Workspace

MAX_CLUSTERS, MEMES_PER_CLUSTER, KMEANS_SAMPLE_SIZE = 24, 25, 2000
NEIGHBOUR_COUNT = 10
MAX_PROJECTED_MEMES, MIN_PROJECTED_MEMES = 1500, 5
FIBONACCI_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # The product overflows by design.


def _sample_indices_by_hash(meme_ids: Collection[int], count: int) -> np.ndarray:
    """Return pseudorandom indices. The sample is mostly stable as memes are added and removed."""
    return np.sort(np.argsort(np.asarray(meme_ids, np.uint64) * FIBONACCI_HASH_MULTIPLIER)[:count])


def assign_clusters(sketches: Sketches) -> pd.Series:
    """Return each meme's k-means cluster index, by id. Sketches load fifty times faster than embeddings."""
    from scipy.cluster.vq import kmeans, vq

    index = pd.Index(sketches.meme_ids, name="id")
    if index.empty:
        return pd.Series(index=index, dtype=int)
    bits = np.unpackbits(sketches.packed_bits, axis=1).astype(np.float32)
    cluster_count = min(MAX_CLUSTERS, max(1, len(index) // MEMES_PER_CLUSTER))
    sampled_bits = bits[_sample_indices_by_hash(sketches.meme_ids, KMEANS_SAMPLE_SIZE)]
    centroids, _ = kmeans(sampled_bits, cluster_count, iter=1, thresh=1e-3, rng=0)
    return pd.Series(vq(bits, centroids, check_finite=False)[0], index)


def compute_neighbour_disagreement(
    sketches: Sketches, labels: pd.Series, query_ids: Collection[int]
) -> pd.Series:
    """Return, for each of `query_ids`, the fraction of its nearest neighbours whose label differs.

    Args:
        sketches: Of the labelled memes. The distance is the Hamming distance.
        labels: Their labels, by id.
    """
    meme_ids, fractions = sketches.meme_ids, {}
    if len(meme_ids) <= NEIGHBOUR_COUNT:
        return pd.Series(fractions, dtype=float)
    words, label_codes = sketches.packed_bits.view(np.uint64).T.copy(), labels.loc[meme_ids].factorize()[0]
    for index in np.flatnonzero(np.isin(meme_ids, np.asarray(query_ids))):
        distances = compute_hamming_distances(words[:, index].tobytes(), words)
        distances[index] = distances.max() + 1
        neighbours = np.argpartition(distances, NEIGHBOUR_COUNT)[:NEIGHBOUR_COUNT]
        fractions[meme_ids[index]] = (label_codes[neighbours] != label_codes[index]).mean()
    return pd.Series(fractions, dtype=float)


def sample_projection_ids(meme_ids: Collection[int]) -> tuple[int, ...]:
    """Return up to `MAX_PROJECTED_MEMES` ids: t-SNE takes seconds on those, and minutes on all."""
    return tuple(np.asarray(meme_ids)[_sample_indices_by_hash(meme_ids, MAX_PROJECTED_MEMES)].tolist())


def project_memes(workspace: Workspace, meme_ids: Sequence[int]) -> pd.DataFrame:
    """Return the t-SNE `x` and `y` of the image and text embeddings, indexed by id.

    The result is empty if fewer than `MIN_PROJECTED_MEMES` embeddings are distinct.
    """
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    embeddings = load_embeddings(workspace, meme_ids)
    encoder = embeddings[max(embeddings)].encoder if embeddings else None
    vectors_by_id = {
        meme_id: np.r_[embedding.image, embedding.text]
        for meme_id, embedding in embeddings.items()
        if embedding.encoder == encoder
    }
    vectors = np.array([*vectors_by_id.values()])
    if len(np.unique(vectors, axis=0)) < MIN_PROJECTED_MEMES:
        return pd.DataFrame(columns=["x", "y"])
    reduced = PCA(min(50, *vectors.shape), random_state=0).fit_transform(vectors)
    points = TSNE(perplexity=min(30, len(vectors) / 4), max_iter=500, random_state=0).fit_transform(reduced)
    return pd.DataFrame(points, pd.Index(vectors_by_id, name="id"), ["x", "y"])
