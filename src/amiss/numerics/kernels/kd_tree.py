"""Exact neighbour searches that never list a neighbourhood, so memory stays linear however dense the rows."""

import numpy as np

from amiss.numerics.compiling import kernel, part, read_only
from amiss.numerics.simd.lanes import LANES, repeat, vload, vstore
from amiss.numerics.simd.operators import square
from amiss.runtime.threads import in_parallel, pieces

_LEAF = 4 * LANES
_DEEPEST = 64
_PIECE = 1024


class KdTree:
    """Node 1 is the root, node i has the children 2i and 2i + 1, and the later half of the nodes are leaves."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = read_only(rows.astype(np.float64, copy=False))
        leaves, features = -(-len(rows) // _LEAF), rows.shape[1]
        self._boxes = np.zeros((2 * leaves, 2, features))
        self._members = np.full((leaves, _LEAF), -1)
        self._open = np.ones(2 * leaves, bool)
        room = [_LEAF] * (2 * leaves)
        for node in range(leaves - 1, 0, -1):
            room[node] = room[2 * node] + room[2 * node + 1]
        waiting = [(1, np.arange(len(rows)), self.rows.T.copy())]
        tiles = np.full((leaves, features, _LEAF), np.inf)
        while waiting:
            node, members, columns = waiting.pop()
            self._boxes[node] = columns.min(axis=1), columns.max(axis=1)
            if node >= leaves:
                self._members[node - leaves, : len(members)] = members
                tiles[node - leaves, :, : len(members)] = columns
                continue
            widest = columns[:, :: 1 + len(members) // 256].var(axis=1).argmax()
            order = columns[widest].argpartition(room[2 * node])
            for child, own in enumerate((order[: room[2 * node]], order[room[2 * node] :]), 2 * node):
                waiting.append((child, members[own], columns.take(own, axis=1)))
        self._tiles = tiles.reshape(leaves, -1, LANES)

    def nearest_two(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points × 2: the two nearest rows, and their squared distances. A missing second is at infinity."""
        points, tree = self._checked(points), (self._boxes, self._open, self._tiles, self._members)
        found, squared = np.zeros((len(points), 2), np.intp), np.full((len(points), 2), np.inf)
        in_parallel(lambda at: _nearest_two(*tree, points[at], found[at], squared[at]), pieces(len(points), _PIECE))
        return found, squared

    def has_within(self, points: np.ndarray, radius: float, count: int) -> np.ndarray:
        """For each point, whether at least `count` rows lie within `radius`."""
        points, tree = self._checked(points), (self._boxes, self._open, self._tiles)
        wanted = np.full(len(points), count, np.intp)
        in_parallel(lambda at: _count_down(*tree, points[at], _limit(radius), wanted[at]), pieces(len(points), _PIECE))
        return wanted <= 0

    def components(self, radius: float) -> np.ndarray:
        """Numbers the groups of rows that steps of up to `radius` connect, in the order of their first rows."""
        labels = np.full(len(self.rows), -1, np.int32)
        _flood(self._boxes, self._open.copy(), self._tiles, self._members, self.rows, _limit(radius), labels)
        return labels

    def _checked(self, points: np.ndarray) -> np.ndarray:
        if points.shape[1] != self.rows.shape[1]:
            raise ValueError(f"points of shape {points.shape} do not match rows of shape {self.rows.shape}")
        return read_only(points.astype(np.float64, copy=False))


def _limit(radius: float) -> float:
    """The kernels want squared distances below a limit, and a row at the very radius counts."""
    return float(np.nextafter(float(radius) ** 2, np.inf))


@part
def _next_leaf(
    boxes: np.ndarray,
    is_open: np.ndarray,
    point: np.ndarray,
    limit: float,
    nodes: np.ndarray,
    gaps: np.ndarray,
    depth: int,
) -> tuple[int, int]:
    """Walk on, nearer child first, to a leaf whose box is within the limit (−1: none), and the stack's new depth."""
    leaves = len(boxes) // 2
    while depth:
        depth -= 1
        node = nodes[depth]
        if gaps[depth] >= limit or not is_open[node]:
            continue
        if node >= leaves:
            return node - leaves, depth
        left, right, to_left, to_right = np.uintp(2 * node), np.uintp(2 * node + 1), 0.0, 0.0
        for j in range(len(point)):
            to_left += max(boxes[left, 0, j] - point[j], point[j] - boxes[left, 1, j], 0.0) ** 2
            to_right += max(boxes[right, 0, j] - point[j], point[j] - boxes[right, 1, j], 0.0) ** 2
        nodes[depth], gaps[depth] = 2 * node + (to_left <= to_right), max(to_left, to_right)
        nodes[depth + 1], gaps[depth + 1] = 2 * node + (to_left > to_right), min(to_left, to_right)
        depth += 2
    return -1, 0


@part
def _measure(tiles: np.ndarray, leaf: int, point: np.ndarray, limit: float, squared: np.ndarray) -> int:
    """Fill in the squared distances to a leaf's rows, and count those within the limit."""
    first = leaf * tiles.shape[1]
    d0 = d1 = d2 = d3 = repeat(0, tiles)
    for j in range(len(point)):
        x, at = repeat(point[j], tiles), first + 4 * j
        d0 += square(x - vload(tiles, at))
        d1 += square(x - vload(tiles, at + 1))
        d2 += square(x - vload(tiles, at + 2))
        d3 += square(x - vload(tiles, at + 3))
    vstore(squared, 0, d0)
    vstore(squared, 1, d1)
    vstore(squared, 2, d2)
    vstore(squared, 3, d3)
    within = 0
    for i in range(_LEAF):
        within += squared[i] < limit
    return within


@kernel
def _nearest_two(
    boxes: np.ndarray,
    is_open: np.ndarray,
    tiles: np.ndarray,
    members: np.ndarray,
    points: np.ndarray,
    found: np.ndarray,
    best: np.ndarray,
) -> None:
    nodes, gaps, squared = np.zeros(_DEEPEST, np.intp), np.zeros(_DEEPEST), np.zeros(_LEAF)
    for p in range(len(points)):
        point, nodes[0], gaps[0], depth = points[p], 1, 0.0, np.intp(1)
        while depth:
            leaf, depth = _next_leaf(boxes, is_open, point, best[p, 1], nodes, gaps, depth)
            if leaf < 0 or not _measure(tiles, leaf, point, best[p, 1], squared):
                continue
            for i in range(_LEAF):
                if squared[i] < best[p, 1]:
                    place = 0 if squared[i] < best[p, 0] else 1
                    found[p, 1], best[p, 1] = found[p, 0], best[p, 0]
                    found[p, place], best[p, place] = members[leaf, i], squared[i]


@kernel
def _count_down(
    boxes: np.ndarray, is_open: np.ndarray, tiles: np.ndarray, points: np.ndarray, limit: float, wanted: np.ndarray
) -> None:
    nodes, gaps, squared = np.zeros(_DEEPEST, np.intp), np.zeros(_DEEPEST), np.zeros(_LEAF)
    for p in range(len(points)):
        point, nodes[0], gaps[0], depth = points[p], 1, 0.0, np.intp(1)
        while depth and wanted[p] > 0:
            leaf, depth = _next_leaf(boxes, is_open, point, limit, nodes, gaps, depth)
            if leaf >= 0:
                wanted[p] -= _measure(tiles, leaf, point, limit, squared)


@kernel
def _flood(
    boxes: np.ndarray,
    is_open: np.ndarray,
    tiles: np.ndarray,
    members: np.ndarray,
    rows: np.ndarray,
    limit: float,
    labels: np.ndarray,
) -> None:
    """Rows leave the tree as they are reached, and emptied nodes close, so dense parts are searched only once."""
    nodes, gaps, squared = np.zeros(_DEEPEST, np.intp), np.zeros(_DEEPEST), np.zeros(_LEAF)
    waiting, label = np.zeros(len(rows), np.intp), -1
    for seed in range(len(rows)):
        if labels[seed] >= 0:
            continue
        label += 1
        labels[seed], waiting[0], count = label, seed, 1
        while count:
            count -= 1
            point, nodes[0], gaps[0], depth = rows[waiting[count]], 1, 0.0, np.intp(1)
            while depth:
                leaf, depth = _next_leaf(boxes, is_open, point, limit, nodes, gaps, depth)
                if leaf < 0 or not _measure(tiles, leaf, point, limit, squared):
                    continue
                node, remains = leaf + len(members), False
                for i in range(_LEAF):
                    row = members[leaf, i]
                    if squared[i] < limit and labels[row] < 0:
                        labels[row], waiting[count] = label, row
                        count += 1
                    remains |= row >= 0 and labels[row] < 0
                while not remains and node:
                    is_open[node], remains = False, is_open[node ^ 1]
                    node //= 2
