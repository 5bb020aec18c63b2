"""Visual words: learning them, and counting them."""

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array

_CHUNK = 512
_RUN = 64  # words that are tested together
_ROUNDS = 8


def learn_words(descriptors: Array, count: int, seed: int) -> Array:
    """k-means centres, float32; fewer than `count` when there are few descriptors."""
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(seed)
    count = max(1, min(count, len(descriptors) // 4))
    sample = descriptors[rng.permutation(len(descriptors))[: max(30 * count, 20_000)]].astype(np.float32)
    start = "k-means++" if count <= 500 else "random"  # seeding thousands of words costs more than it gains
    return KMeans(count, init=start, n_init=1, max_iter=_ROUNDS, random_state=seed).fit(sample).cluster_centers_


def count_words(descriptors: Array, groups: Array, group_count: int, words: Array, nearest: int = 1) -> Array:
    """(group_count, words) histograms that sum to one, or to zero for an empty group.

    Descriptor i belongs to `groups[i]`, and votes for its `nearest` words, the closer the more.
    """
    centers = np.asarray(words, np.float32)
    # The nearer a word, the greater its product with a descriptor, less half its squared length: one more column.
    extended = np.column_stack([centers, -0.5 * np.einsum("ij,ij->i", centers, centers)])
    nearest, chunk = min(nearest, len(words)), np.ones((_CHUNK, extended.shape[1]), np.float32)
    chosen = np.zeros((len(descriptors), nearest), np.int64)
    for start in range(0, len(descriptors), _CHUNK):
        some = descriptors[start : start + _CHUNK]
        chunk[: len(some), :-1] = some
        scores = np.full((len(some), nearest), -np.inf, np.float32)
        _keep_best(chunk[: len(some)] @ extended.T, chosen[start : start + _CHUNK], scores)
    votes = np.tile(1 / (1 + 0.5 * np.arange(nearest)), len(descriptors))
    bins = (groups[:, None] * len(words) + chosen).ravel()
    counts = np.bincount(bins, votes, group_count * len(words)).reshape(group_count, -1).astype(np.float32)
    return counts / np.maximum(counts.sum(1, keepdims=True), 1e-9)


@compiled()
def _keep_best(products: Array, best: Array, scores: Array) -> None:
    """Each row's greatest products and their columns, in order. Most runs hold none, as one vector test shows."""
    columns, nearest = products.shape[1], best.shape[1]
    for row in range(len(products)):
        for first in range(0, columns, _RUN):
            worst, better = scores[row, nearest - 1], np.int32(0)
            run = range(np.uint64(first), np.uint64(min(first + _RUN, columns)))
            for word in run:
                better += products[row, word] > worst
            if not better:
                continue
            for word in run:
                score, rank = products[row, word], nearest - 1
                if score > scores[row, rank]:
                    while rank and scores[row, rank - 1] < score:
                        best[row, rank], scores[row, rank] = best[row, rank - 1], scores[row, rank - 1]
                        rank -= 1
                    best[row, rank], scores[row, rank] = word, score
