from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from amiss.errors import AmissError, require_choice, require_count
from amiss.methods.contract import Clustering, Explained, Scored, State
from amiss.numerics.block import Block
from amiss.numerics.clustering import k_means
from amiss.numerics.columnwise import sums_by_label
from amiss.numerics.folds import sample_of
from amiss.numerics.kernels.linkage import LINKAGES, merges
from amiss.numerics.kernels.nearest import nearest
from amiss.runtime.saveable import learned, saved

_MOST_ROWS = 20_000
_MOST_ROWS_AS_LEAVES = 2000
_MICRO_CLUSTERS = 500
_BRANCH_SHARE = 0.05
# In rows known to be normal, a late joiner is a rare kind of normal row.
_LATENESS_OF_NORMAL = 0.25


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


@saved("hierarchical")
class Hierarchical(Clustering):
    """Agglomerative clustering, in which rows that join late and tiny branches are unusual.

    The tree is built by nearest-neighbour chains (Murtagh, 1983) on the rows, or on k-means micro-clusters of a large
    table. A leaf's lateness is the distance at which its branch first held `min_branch_size` rows. A row scores the
    least √(distance² + lateness²) of any leaf.

    Args:
        n_clusters: Decides the labels, not the scores. By default the tree is cut at its steepest rise.
        linkage: "average", "complete", "single" or "ward".
        min_branch_size: A smaller branch is tiny. By default 5% of the rows.
        seed: Covers every random choice.

    >>> from amiss import Hierarchical, fit, samples
    >>> model = fit(samples.normal_orders(), method=Hierarchical())
    >>> model.scan(samples.faulty_orders()).rows["is_anomaly"][211]
    True
    """

    name = "hierarchical"
    most_rows = _MOST_ROWS

    n_clusters: int | None = None
    linkage: str = "average"
    min_branch_size: int | None = None
    seed: int = 0

    leaves_: Annotated[np.ndarray, "leaves × features"] = learned()
    children_: Annotated[np.ndarray, "merges × 2", np.integer] = learned()
    distances_: Annotated[np.ndarray, "merges"] = learned()
    lateness_: Annotated[np.ndarray, "leaves"] = learned()
    branch_centers_: Annotated[np.ndarray, "branches × features"] = learned()
    leaf_labels_: Annotated[np.ndarray, "leaves", np.integer] = learned()
    labels_: Annotated[np.ndarray, "rows", np.integer] = learned()
    cluster_sizes_: Annotated[np.ndarray, "clusters", np.integer] = learned()
    n_clusters_: int = learned()
    cluster_centers_: Annotated[np.ndarray, "clusters × features"] = learned()

    def learn(self, block: Block, known_normal: bool) -> None:
        require_choice("linkage", self.linkage, LINKAGES)
        for name in ("n_clusters", "min_branch_size"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        self.leaves_, leaf_of = _leaves(block.values, np.random.default_rng(self.seed))
        weights = np.bincount(leaf_of)
        self.children_, self.distances_ = merges(self.leaves_, weights, self.linkage)
        tree = Dendrogram(self.children_, self.distances_, weights)
        sizeable = tree.sizes >= (self.min_branch_size or max(3, _BRANCH_SHARE * len(block)))
        joined = tree.first_above(sizeable)
        self.lateness_ = self._node_distances(tree)[joined] * (_LATENESS_OF_NORMAL if known_normal else 1)
        self.branch_centers_ = self._first_branches(tree, joined)
        self.leaf_labels_ = np.unique(self._cut(tree, sizeable), return_inverse=True)[1].astype(np.int32)
        self.labels_ = self.leaf_labels_[leaf_of]
        self.cluster_sizes_ = np.bincount(self.labels_)
        self.n_clusters_ = len(self.cluster_sizes_)
        self.cluster_centers_ = self._centres(self.leaf_labels_, weights)

    def _node_distances(self, tree: Dendrogram) -> np.ndarray:
        """Ward's heights grow with the branches' sizes, so they are turned into distances between centres."""
        growth = np.sqrt(2 / (1 / tree.sizes[tree.children]).sum(axis=1)) if self.linkage == "ward" else 1
        return np.r_[np.zeros(len(self.leaves_)), tree.heights / growth]

    def _first_branches(self, tree: Dendrogram, joined: np.ndarray) -> np.ndarray:
        """The centres of the branches that grew to size by themselves, which show what would have been normal."""
        members = np.bincount(joined, tree.leaf_sizes, len(tree.sizes))
        nodes, branch = np.unique(joined, return_inverse=True)
        return self._centres(branch, tree.leaf_sizes)[members[nodes] == tree.sizes[nodes]]

    def _centres(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sizes = np.bincount(labels, weights)
        return sums_by_label(self.leaves_ * weights[:, None], labels, len(sizes)) / sizes[:, None]

    def _cut(self, tree: Dendrogram, sizeable: np.ndarray) -> np.ndarray:
        leaves = len(self.leaves_)
        if self.n_clusters is not None:
            if self.n_clusters > leaves:
                raise AmissError(f"A tree of {leaves} leaves cannot form {self.n_clusters} clusters. Lower n_clusters.")
            return tree.cut(leaves - self.n_clusters)
        branch = tree.cut(tree.steepest_rise(sizeable))
        # The leaves of tiny branches go with their neighbours.
        placed = sizeable[branch] | ~sizeable.any()
        branch[~placed] = branch[placed][nearest(self.leaves_[~placed], self.leaves_[placed]).centre]
        return branch

    def for_refit(self, rows: int) -> Self:
        return self.unfitted().set_params(n_clusters=1)

    def score_block(self, block: Block, state: State) -> Scored:
        # Lateness as one more coordinate, at which every row has 0.
        rows = np.c_[block.values, np.zeros(len(block))]
        squared = nearest(rows, np.c_[self.leaves_, self.lateness_]).squared
        return Scored(np.sqrt(squared), state, {"cluster": self._labels(block.values)})

    def explain_block(self, block: Block) -> Explained:
        centres = self.branch_centers_[nearest(block.values, self.branch_centers_).centre]
        return Explained.by_distance(block, centres)

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        if self.n_clusters_ == 1:
            return np.zeros(len(rows), np.int32)
        return self.leaf_labels_[nearest(rows, self.leaves_).centre]

    def describe(self) -> dict[str, Any]:
        return {
            "linkage": self.linkage,
            "leaves": len(self.leaves_),
            "clusters": self.n_clusters_,
            "sizes": self.cluster_sizes_.tolist(),
            "centres": self.cluster_centers_,
        }


def _leaves(rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The leaves, and which one each row belongs to."""
    if len(rows) <= _MOST_ROWS_AS_LEAVES:
        return rows.astype(np.float64), np.arange(len(rows))
    sample = sample_of(rows, _MOST_ROWS, rng)
    centres = k_means(sample, _MICRO_CLUSTERS, rng, init="forgy", max_iter=3, tol=0).centres
    centre_of = nearest(rows, centres).centre
    used = np.bincount(centre_of, minlength=len(centres)) > 0
    return centres[used], (np.cumsum(used) - 1)[centre_of]
