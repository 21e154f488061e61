"""Agglomerative clustering by nearest-neighbour chains, of leaves that may each stand for many rows."""

import numpy as np

from amiss.numerics.compiling import kernel
from amiss.numerics.kernels.nearest import pairwise_squared

LINKAGES = ("average", "complete", "single", "ward")
_AVERAGE, _COMPLETE, _SINGLE, _WARD = range(4)


def merges(leaves: np.ndarray, sizes: np.ndarray, linkage: str) -> tuple[np.ndarray, np.ndarray]:
    """Each merge's two children and its height, lowest first.

    As in SciPy, merge i makes the node numbered `len(sizes) + i`.
    """
    count, sizes = len(sizes), sizes.astype(np.float64)
    if len(leaves) != count:
        raise ValueError(f"{len(leaves)} leaves do not match {count} sizes")
    gaps, ward = pairwise_squared(leaves, leaves), linkage == "ward"
    if ward:
        gaps *= 2 / np.add.outer(1 / sizes, 1 / sizes)
    else:
        np.sqrt(gaps, out=gaps)
    pairs, heights = np.zeros((count - 1, 2), np.intp), np.zeros(count - 1)
    _chain(gaps, sizes, LINKAGES.index(linkage), pairs, heights)
    order = np.argsort(heights, kind="stable")
    node_in, children = list(range(count)), []
    for node, (gone, kept) in enumerate(pairs[order].tolist(), count):
        children.append(sorted((node_in[gone], node_in[kept])))
        node_in[kept] = node
    return np.array(children, np.intp).reshape(-1, 2), np.sqrt(heights[order]) if ward else heights[order]


@kernel
def _chain(gaps: np.ndarray, sizes: np.ndarray, linkage: int, pairs: np.ndarray, heights: np.ndarray) -> None:
    """Each merged branch takes the slot of the second of its pair."""
    slots, chain, formed_at = np.arange(len(sizes)), np.zeros(len(sizes), np.intp), np.zeros(len(sizes))
    length = 0
    for step in range(len(heights)):
        left = len(sizes) - step
        if length == 0:
            chain[0], length = slots[0], 1
        while True:
            a = chain[length - 1]
            # The branch before it in the chain wins a tie, or the chain could run in a circle.
            b = chain[length - 2] if length > 1 else slots[1] if a == slots[0] else slots[0]
            gap = gaps[a, b]
            for i in range(left):
                other = np.uintp(slots[i])
                if gaps[a, other] < gap and slots[i] != a:
                    b, gap = slots[i], gaps[a, other]
            if length == left or (length > 1 and b == chain[length - 2]):
                break
            chain[length] = b
            length += 1
        length -= 2
        pairs[step, 0], pairs[step, 1] = a, b
        heights[step] = formed_at[b] = max(gap, formed_at[a], formed_at[b])
        size_a, size_b, kept = sizes[a], sizes[b], 0
        for i in range(left):
            other = np.uintp(slots[i])
            to_a, to_b, size = gaps[a, other], gaps[b, other], sizes[other]
            if linkage == _AVERAGE:
                merged = (size_a * to_a + size_b * to_b) / (size_a + size_b)
            elif linkage == _WARD:
                merged = ((size_a + size) * to_a + (size_b + size) * to_b - size * gap) / (size_a + size_b + size)
            else:
                merged = min(to_a, to_b) if linkage == _SINGLE else max(to_a, to_b)
            # Rounding must not bring a merged branch nearer than its parts were, which would break the chain.
            gaps[b, other] = gaps[other, b] = max(merged, min(to_a, to_b))
            slots[kept] = slots[i]
            kept += slots[i] != a
        sizes[b] += size_a
