"""Where rows thin out, and are too few to teach the trees: at the end of a curve, or the edge of a population."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from amiss.methods.table.cells.misfits import FEWEST_ON_END
from amiss.numerics.gaps import RECURRING, SHORT
from amiss.numerics.kernels.cell_evidence import ORDINARY

MOST_FRINGES = 12
_FAR = ORDINARY * SHORT
# A population has this many times the rows of the valley beside it, and is so much denser than at its edge.
_VALLEY = 2
# How often the last row of a population lies farther out than is allowed for.
_CHANCE = 0.01

_Stretch = tuple[float, float, float]


def fringes_along(given: np.ndarray, target: np.ndarray, predicted: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Stretches like those of `misfits_along`. The `residuals` are in the errors that are allowed for so far."""
    found, known = np.zeros((MOST_FRINGES, 3), np.float32), np.count_nonzero(~np.isnan(given))
    if known < 2 * RECURRING or residuals.max() <= _FAR:
        return found
    given, target, errors, residuals = np.array([given, target, target - predicted, residuals])[
        :, np.argsort(given)[:known]
    ]
    ends = (_bend(given[::way], target[::way], errors[::way], residuals[::way]) for way in (1, -1))
    for stretch, own in zip(found, chain(*ends, _overlaps(given, target, errors, residuals)), strict=False):
        stretch[:] = *sorted(own[:2]), own[2]
    return found


def _bend(given: np.ndarray, target: np.ndarray, errors: np.ndarray, residuals: np.ndarray) -> Iterator[_Stretch]:
    """A curve may leave its prediction at the start of `given`: the errors there are of one sign, and fall inward."""
    if (at_limit := given == given[0]).sum() >= FEWEST_ON_END:
        # The rows at a floor or a cap lie beyond all others. Those with a placeholder, such as 0, lie among them.
        own, others = target[at_limit], target[~at_limit]
        is_limit = own.max() <= others.min(initial=np.inf) or own.min() >= others.max()
        if is_limit and np.median(residuals[at_limit]) > ORDINARY:
            yield given[0], given[0], SHORT * float(np.median(np.abs(errors[at_limit])))
        given, errors, residuals = given[~at_limit], errors[~at_limit], residuals[~at_limit]
        if len(given) < 2 * RECURRING or given[0] == given[FEWEST_ON_END - 1]:
            return
    noise = ORDINARY * np.median(np.abs(errors))
    errors = errors[: len(errors) // 4] * np.sign(errors[0])
    falling = np.minimum.accumulate(errors)
    count = int(np.r_[(falling > 0) & (errors < falling + noise), False].argmin())
    if count < FEWEST_ON_END or residuals[:count].max() <= _FAR:
        return
    # No row vouches for itself: each may be off by only so much more than the next.
    size = min(errors[0], SHORT * errors[1], SHORT**2 * errors[2])
    for _ in range(MOST_FRINGES // 3):
        after = int(np.count_nonzero(falling[:count] > size / SHORT))
        yield given[0], given[min(after, count - 1)], size
        if after == count or (size := falling[after]) <= noise:
            return


def _overlaps(given: np.ndarray, target: np.ndarray, errors: np.ndarray, residuals: np.ndarray) -> Iterator[_Stretch]:
    """The last rows of one population lie where another is expected, but no gap parts them from their fellows."""
    is_far = residuals > _FAR
    far = np.flatnonzero(is_far & (errors != 0))
    for row in far[np.argsort(-residuals[far], kind="stable")[:RECURRING]]:
        # In quarters of the way from the row's value to its prediction.
        quarters = np.rint((target[row] - target) * (4 / errors[row]))
        fellows, *between = (int(np.count_nonzero(~is_far & (quarters == k))) for k in range(4))
        if fellows < max(RECURRING, _VALLEY * min(between)):
            continue
        steps, others = (given[own & (quarters == 0)] - given[row] for own in (~is_far, is_far))
        steps = steps[np.abs(steps).argsort(kind="stable")]
        rank = 1 + np.count_nonzero((others * steps[0] > 0) & (np.abs(others) < abs(steps[0])))
        # The next ten show whether the population thins out, and how fast. At a step it just ends.
        span, middle = abs(steps[RECURRING - 1]) - abs(steps[0]), np.ptp(np.abs(steps[[fellows // 4, fellows // 2]]))
        thins_out = span / RECURRING > _VALLEY * middle / (fellows / 4)
        if (
            thins_out
            and rank <= RECURRING
            and abs(steps[0]) < span * np.log(rank / _CHANCE) / np.log1p(RECURRING / rank)
        ):
            yield given[row], given[row] + steps[0], abs(errors[row])
