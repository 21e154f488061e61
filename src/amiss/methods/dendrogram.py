from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass
class Dendrogram:
    """Nodes are the leaves, then the merges from the lowest up."""

    children: np.ndarray
    heights: np.ndarray
    leaf_sizes: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        """The rows under each node."""
        sizes = self.leaf_sizes.tolist()
        for first, second in self.children.tolist():
            sizes.append(sizes[first] + sizes[second])
        return np.array(sizes)

    @cached_property
    def parents(self) -> np.ndarray:
        """The root is its own."""
        parents = np.arange(len(self.sizes))
        parents[self.children] = np.arange(len(self.leaf_sizes), len(parents))[:, None]
        return parents

    def first_above(self, wanted: np.ndarray) -> np.ndarray:
        """For each leaf, the first wanted node on the way from it to the root; else the root."""
        reached = np.where(wanted, np.arange(len(wanted)), self.parents)
        for _ in range(len(wanted).bit_length()):
            reached = reached[reached]
        return reached[: len(self.leaf_sizes)]

    def cut(self, merges_kept: int) -> np.ndarray:
        """For each leaf, the top node of its branch after only so many merges."""
        return self.first_above(self.parents >= len(self.leaf_sizes) + merges_kept)

    def steepest_rise(self, sizeable: np.ndarray) -> int:
        """How many merges to keep: up to the union of two sizeable branches that most exceeds the step before it.

        A step is a merge that makes or unites sizeable branches, rather than adding a late joiner to one.
        """
        first, second = sizeable[self.children].T
        steps = np.flatnonzero(sizeable[len(self.leaf_sizes) :] & (first == second) & (self.heights > 0))
        rises = np.diff(self.heights[steps], prepend=0) / self.heights[steps] * first[steps]
        return int(steps[rises.argmax()]) if rises.any() else len(self.heights)
