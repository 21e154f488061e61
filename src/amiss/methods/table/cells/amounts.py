"""Predicts a number from the rest of its row, and how far off that prediction usually is.

The prediction is a robust regression on a few other numbers, plus the median of what is left for the row's level of
a few categories, plus boosted trees for whatever is curved.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np

from amiss.methods.table.cells.boosting import Booster, Trees, usual_size
from amiss.methods.table.cells.forms import Described
from amiss.methods.table.cells.fringes import MOST_FRINGES
from amiss.methods.table.cells.levels import ENOUGH_ROWS, LEAST_SHARE_OF_ERROR, MOST_CATEGORIES, Levels
from amiss.methods.table.cells.misfits import MOST_MISFITS, misfits_along
from amiss.numerics.gaps import RECURRING
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.kernels.contexts import errors_by_level
from amiss.runtime.saveable import saved
from amiss.runtime.threads import in_parallel

_INPUTS = 6
_ROWS_FOR_TREES = 200
_BINS, _UNACCOUNTED = 16, 0.3
# In the column's own spreads: no prediction is trusted beyond this.
_LEAST_ERROR = 0.01
# The error of a prediction grows by this share of how far it extrapolates.
_EXTRAPOLATION = 0.3
# Of the median amount.
_MOST_PLAIN_ERROR = 0.02
_FAR_LARGER = 2


class _Prediction(NamedTuple):
    inputs: np.ndarray
    slopes: np.ndarray
    terms: np.ndarray
    categories: np.ndarray
    effects: list[np.ndarray]
    trees: tuple[Trees, Trees]
    main_context: int
    misfits: np.ndarray


@saved("amounts")
class Amounts:
    """Every column's prediction. Unused inputs and categories are −1."""

    inputs: Annotated[np.ndarray, "judged × inputs", np.int64]
    slopes: Annotated[np.ndarray, "judged × inputs", np.float32]
    terms: Annotated[np.ndarray, "judged × 5"]
    categories: Annotated[np.ndarray, "judged × categories", np.int64]
    first_level: Annotated[np.ndarray, "judged × categories", np.int64]
    effects: Annotated[np.ndarray, "levels × 6", np.float32]
    asked: Annotated[np.ndarray, "judged × 2 × trees × 4", np.int32]
    limits: Annotated[np.ndarray, "judged × 2 × trees × 4", np.float32]
    leaves: Annotated[np.ndarray, "judged × 2 × trees × 16", np.float32]
    """Each column has trees for its value, then trees for the logarithm of its error."""
    tails: Annotated[np.ndarray, "judged × 3 × 6"]
    """Of the residual over its error, and of the plain distance above the median and below."""
    main_context: Annotated[np.ndarray, "judged", np.int64]
    misfits: Annotated[np.ndarray, "judged × stretches × 3", np.float32]
    """Along the main context, if it is a number. The last are its fringes."""

    @classmethod
    def learn(cls, rows: Described, families: np.ndarray, judged: int, whole: "Amounts | None") -> Self:
        """Numbers of one family do not predict each other. A calibration fold keeps the inputs of the `whole`."""
        bounds = rows.forms[:, [[fields.LOW], [fields.HIGH]]].swapaxes(0, 1).astype(np.float32)
        soft = np.arcsinh(np.nan_to_num(rows.values).clip(*bounds) / 3)
        found = in_parallel(
            lambda j: _predict(rows, soft, families, j, whole), range(judged), 10 * rows.values.shape[1]
        )
        inputs, slopes, terms, categories, effects, trees, main, misfits = zip(*found, strict=True)
        tables = [table for own in effects for table in own]
        firsts = np.cumsum([0, *map(len, tables)])[:-1].reshape(judged, -1)
        asked, limits, leaves = (np.array([[own[field] for own in pair] for pair in trees]) for field in range(3))
        arrays = (np.array(inputs), np.array(slopes, np.float32), np.array(terms), np.array(categories), firsts)
        levels = np.concatenate(tables, dtype=np.float32)
        return cls(*arrays, levels, asked, limits, leaves, np.ones((judged, 3, 6)), np.array(main), np.array(misfits))

    def is_sound(self, forms: np.ndarray) -> bool:
        """The kernel trusts every index."""
        used = self.categories >= 0
        if max(self.inputs.max(), self.categories.max(), self.main_context.max()) >= len(forms):
            return False
        own, firsts = forms[self.categories[used]], self.first_level[used]
        return bool(
            (own[:, fields.LEVELS] >= own[:, fields.IS_NUMBER].astype(bool) * fields.MEASURED).all()
            and ((firsts >= 0) & (firsts + own[:, fields.LEVELS] + 2 <= len(self.effects))).all()
            and self.asked.max() <= self.inputs.shape[1] + self.categories.shape[1]
            and (self.asked.min(axis=3) >= np.minimum(self.asked[..., 0], 0)).all()
        )


def _predict(rows: Described, soft: np.ndarray, families: np.ndarray, j: int, whole: Amounts | None) -> _Prediction:
    inputs, slopes, categories = np.full(_INPUTS, -1), np.zeros(_INPUTS), np.full(MOST_CATEGORIES, -1)
    terms, effects = np.array([0, _LEAST_ERROR, 0, _EXTRAPOLATION, 0]), [np.zeros((0, 6))] * MOST_CATEGORIES
    misfits = np.zeros((MOST_MISFITS + MOST_FRINGES, 3), np.float32)
    own = np.flatnonzero((rows.states[j] >= fields.BELOW_ZERO) & bool(rows.forms[j, fields.IS_NUMBER]))
    if len(own) < 2 * RECURRING:
        return _Prediction(inputs, slopes, terms, categories, effects, (Trees.none(), Trees.none()), -1, misfits)
    others, target = rows.contexts[rows.contexts != j], rows.values[j, own].astype(np.float64)
    numbers, kinds = others[rows.forms[others, fields.IS_NUMBER] > 0], others[rows.has_states[others]]
    numbers = numbers[families[numbers] != families[j]]
    if whole:
        chosen, related = whole.inputs[j, whole.inputs[j] >= 0], int(np.count_nonzero(whole.slopes[j]))
    else:
        best, related = _best_inputs(soft.take(own[:ENOUGH_ROWS], axis=1)[numbers], target[:ENOUGH_ROWS])
        chosen = numbers[best]
    inputs[: len(chosen)] = chosen
    given = rows.values[chosen][:, own]
    linear = np.r_[np.nan_to_num(given[:related]), np.ones((1, len(own)))]

    weights = _robust_slopes(linear, target)
    levels = Levels(rows, own, kinds)
    for _ in range(2):
        left = levels.fitted_to(target - weights @ linear)
        if not levels.columns or not related:
            break
        weights = _robust_slopes(linear, left + weights @ linear)
    else:
        left = levels.fitted_to(target - weights @ linear)
    slopes[:related], terms[fields.INTERCEPT] = weights[:-1], weights[-1]
    categories[: len(levels.columns)] = levels.columns

    features = np.zeros((_INPUTS + 1 + MOST_CATEGORIES, len(own)), np.float32)
    features[: len(chosen)] = np.where(np.isnan(given), -np.inf, given)
    middles = levels.of_rows(fields.MIDDLE)
    features[_INPUTS], features[_INPUTS + 1 :][: len(middles)] = weights @ linear + middles.sum(axis=0), middles
    used = np.r_[: len(chosen), _INPUTS : _INPUTS + 1 + len(middles)]
    booster = Booster(features, used) if len(used) > 1 and len(own) >= _ROWS_FOR_TREES else None
    trees = booster.of_residuals(left, _LEAST_ERROR) if booster else Trees.none()
    curved, fitted = left, booster.values(trees) if booster else np.zeros(len(own))
    left = curved - fitted
    predicted = target - left

    # The error that is expected of a rare level or a blank input is allowed for when scoring, and must not count twice.
    variances = levels.of_rows(fields.VARIANCE).sum(axis=0) + weights[:-1] ** 2 @ np.isnan(given[:related])
    left /= np.sqrt(1 + variances / max(usual_size(left), _LEAST_ERROR) ** 2)
    usual = max(usual_size(left), _LEAST_ERROR)
    terms[[fields.LEAST_ERROR, fields.LOG_ERROR]] = max(LEAST_SHARE_OF_ERROR * usual, _LEAST_ERROR), np.log(usual)
    terms[fields.PLAIN_ERROR] = _plain_error(rows.forms[j], target, predicted, rows.rules)
    sizes = levels.over_their_spread(np.abs(left) / usual)
    levels.learn_typical(target)
    effects[: len(levels.tables)] = levels.tables
    contexts = np.r_[chosen, levels.columns].astype(int)
    main = whole.main_context[j] if whole else _main_context(rows, own, contexts, predicted, usual)
    error_trees = booster.of_log_sizes(sizes) if booster else Trees.none()
    if fitted.any() and main >= 0 and rows.forms[main, fields.IS_NUMBER]:
        misfits[:MOST_MISFITS] = misfits_along(rows.values[main, own], curved, fitted, _LEAST_ERROR)
    return _Prediction(inputs, slopes, terms, categories, effects, (trees, error_trees), main, misfits)


def _plain_error(form: np.ndarray, target: np.ndarray, predicted: np.ndarray, may_be_even: bool) -> float:
    """The error of the smallest skewed amounts, in their own units. It does not shrink as they near zero."""
    if not form[fields.UNIT]:
        return 0.0
    rising = predicted.argsort(kind="stable")
    logarithms = np.array([target[rising], predicted[rising]]) * form[fields.SPREAD] + form[fields.CENTRE]
    values, due = np.sinh(logarithms.clip(-200, 200))
    errors, unit, quarter = np.abs(values - due), float(form[fields.UNIT]), max(RECURRING, len(target) // 4)
    (small, least), (large, most) = (np.median([due[at], errors[at]], axis=1) for at in np.s_[:quarter, -quarter:])
    # A column that is skewed only by its context has errors that do not grow with it.
    is_even = may_be_even and large > _FAR_LARGER * small > 0 and most < least * np.cbrt(large / small)
    smallest = float(np.median(errors[: max(RECURRING, len(target) // 50)])) * unit
    smallest = min(smallest, _MOST_PLAIN_ERROR * float(form[fields.MEDIAN]))
    return max(smallest, float(min(least, most)) * unit) if is_even else smallest


def _main_context(rows: Described, own: np.ndarray, used: np.ndarray, predicted: np.ndarray, error: float) -> int:
    """The column that alone accounts for nearly all of a prediction that matters, for a reason to name; or −1."""
    own, predicted = own[:ENOUGH_ROWS], predicted[:ENOUGH_ROWS]
    predicted = predicted.clip(*np.quantile(predicted, [0.01, 0.99]))
    if not len(used) or predicted.std() < error / 2:
        return -1
    codes = rows.states[used][:, own]
    for place in np.flatnonzero(rows.forms[used, fields.IS_NUMBER]):
        values = np.nan_to_num(rows.values[used[place], own])
        codes[place] = np.sort(values)[:: -(-len(own) // _BINS)].searchsorted(values)
    errors = errors_by_level(codes, int(codes.max()) + 1, predicted - predicted.mean())
    return int(used[errors.argmin()]) if errors.min() < _UNACCOUNTED * predicted.var() else -1


def _best_inputs(given: np.ndarray, target: np.ndarray) -> tuple[list[int], int]:
    """Some of the `given` columns, and how many of those, the first, are linearly related to the target.

    These come by forward selection. The others are the likeliest to matter in a curved way, or to the error's size.
    """
    if not len(given):
        return [], 0
    both = np.r_[given, np.arcsinh(target[None] / 3)]
    both -= both.mean(axis=1, keepdims=True)
    bent = np.abs(both)
    bent -= bent.mean(axis=1, keepdims=True)
    squares, bent_squares = (np.einsum("ij,ij->i", own, own) for own in (both, bent))
    least, targets = 1e-3 * squares + 1e-30, np.c_[both[-1], bent[-1]]
    merits = np.maximum(
        *((own @ targets) ** 2 / (sums + least)[:, None] for own, sums in ((both, squares), (bent, bent_squares)))
    ).max(axis=1)
    # Each column's product with the target, and with itself, less what the chosen ones account for.
    shared, factors, chosen = both @ both[-1], np.zeros((0, len(both))), list[int]()
    while len(chosen) < min(_INPUTS, len(given)):
        gains = (shared**2 / (squares + least))[:-1]
        best = int(gains.argmax())
        if gains[best] <= squares[-1] * (8 + 2 * np.log(len(given))) / len(target) or best in chosen:
            break
        chosen.append(best)
        factor = (both @ both[best] - factors[:, best] @ factors) / np.sqrt(squares[best] + least[best])
        shared, squares, factors = shared - factor * factor[-1], squares - factor**2, np.r_[factors, factor[None]]
    rest = [k for k in np.argsort(-merits[:-1], kind="stable").tolist() if k not in chosen]
    return [*chosen, *rest][:_INPUTS], len(chosen)


def _robust_slopes(linear: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Reweighted least squares, starting from the rows that are ordinary in every term."""
    linear, target = linear[:, :ENOUGH_ROWS].clip(-1e4, 1e4), target[:ENOUGH_ROWS].clip(-1e4, 1e4)
    weights = 1 / (1 + (np.maximum(np.abs(linear).max(axis=0), np.abs(target)) / 3) ** 2) ** 2
    for _ in range(4):
        weighted = linear * weights
        slopes = np.linalg.solve(weighted @ linear.T + 1e-6 * weights.sum() * np.eye(len(linear)), weighted @ target)
        left = target - slopes @ linear
        weights = 1 / (1 + (left / (3 * max(np.median(np.abs(left)), _LEAST_ERROR))) ** 2) ** 2
        weights /= 1 + (np.abs(linear).max(axis=0) / 10) ** 2
    return slopes
