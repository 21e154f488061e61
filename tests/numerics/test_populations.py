import numpy as np
import pytest

from amiss.numerics.populations import populations


def sizes(rows):
    return sorted(map(len, populations(rows, np.ones(rows.shape[1], bool), np.random.default_rng(0))))


@pytest.mark.parametrize("shape", [(50, 200), (1000, 1), (1000, 6)])
@pytest.mark.parametrize("draw", ["standard_normal", "random", "standard_exponential"])
def test_one_cloud_is_one_population(shape, draw):
    assert sizes(getattr(np.random.default_rng(1), draw)(shape)) == [shape[0]]


@pytest.mark.parametrize(("counts", "expected"), [([600, 300, 100], [100, 300, 600]), ([960, 40], [1000])])
def test_only_large_groups_count(counts, expected):
    offsets = np.repeat(12 * np.eye(4)[: len(counts)], counts, axis=0)
    assert sizes(np.random.default_rng(1).normal(size=offsets.shape) + offsets) == expected
