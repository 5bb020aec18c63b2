"""Visual words: learning them, and counting them."""

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array

_CHUNK = 512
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
    lengths, turned = 0.5 * (centers**2).sum(1), np.ascontiguousarray(centers.T)
    counts = np.zeros((group_count, len(words)), np.float32)
    for start in range(0, len(descriptors), _CHUNK):
        products = descriptors[start : start + _CHUNK].astype(np.float32) @ turned
        _vote(products, lengths, groups[start : start + _CHUNK], min(nearest, len(words)), counts)
    return counts / np.maximum(counts.sum(1, keepdims=True), 1e-9)


@compiled()
def _vote(products: Array, lengths: Array, groups: Array, nearest: int, counts: Array) -> None:
    best, scores = np.zeros(nearest, np.int64), np.empty(nearest, np.float32)
    for row in range(len(products)):
        scores[:] = worst = np.float32(-np.inf)
        for word in range(len(lengths)):
            score = products[row, word] - lengths[word]
            if score > worst:
                rank = nearest - 1
                while rank and scores[rank - 1] < score:
                    best[rank], scores[rank] = best[rank - 1], scores[rank - 1]
                    rank -= 1
                best[rank], scores[rank] = word, score
                worst = scores[-1]
        for rank in range(nearest):
            counts[groups[row], best[rank]] += 1 / (1 + 0.5 * rank)
