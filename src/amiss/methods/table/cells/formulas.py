"""Exact sums and products among numbers, such as total = quantity × price.

Trees follow such a relation only roughly, and would blame clean rows for it. And a wrong price whose total was worked
out from it keeps the formula, so the members must also be judged without each other.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, Self

import numpy as np

from amiss.methods.table.cells.forms import Described
from amiss.methods.table.cells.misfits import FEWEST_ON_END
from amiss.numerics.gaps import LARGEST_CLUMP, RECURRING
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.kernels.formula_evidence import BLANK_CELL, EXCEPTED
from amiss.numerics.kernels.surprises import APART
from amiss.numerics.tails import fit_tail
from amiss.runtime.saveable import saved

_MOST_MEMBERS = 7
_ROWS_SEARCHED, _ROWS_TRIED = 1000, 20_000
# In the result's spreads: what a search may leave unexplained, and then the formula.
_PROMISING, _EXACT = 0.15, 0.01
# No formula is trusted to more digits than this.
_RELATIVE_ERROR = 1e-3
# In errors of rounding, and as a share of the rows.
_BROKEN, _MOST_NORMAL = 5, 0.01
_BINS = 24
_LARGEST = 1e100


class _Formula(NamedTuple):
    members: np.ndarray
    weights: np.ndarray
    terms: np.ndarray
    tail: np.ndarray


@saved("formulas")
class Formulas:
    members: Annotated[np.ndarray, "formulas × members", np.int64]
    """The result first. Unused places are −1."""
    weights: Annotated[np.ndarray, "formulas × members"]
    terms: Annotated[np.ndarray, "formulas × 8"]
    tails: Annotated[np.ndarray, "formulas × 6"]

    @classmethod
    def learn(cls, cells: np.ndarray, rows: Described) -> Self:
        """Among the first columns of `rows`, of which these are the `cells`."""
        found = list(_formulas(cells, rows))
        members, weights = np.full((len(found), _MOST_MEMBERS), -1), np.zeros((len(found), _MOST_MEMBERS))
        for place, own in enumerate(found):
            members[place, : len(own.members)], weights[place, : len(own.members)] = own.members, own.weights
        terms, tails = [own.terms for own in found], [own.tail for own in found]
        return cls(members, weights, np.reshape(terms, (-1, 8)), np.reshape(tails, (-1, 6)))

    def is_sound(self, judged: int) -> bool:
        """The kernel trusts every index."""
        return bool((self.members < judged).all() and (self.terms[:, EXCEPTED] < judged).all())

    def families(self, columns: int) -> np.ndarray:
        """A number for each column, which is the same for those that formulas link."""
        families = np.arange(columns)
        for own in self.members:
            families[np.isin(families, families[own[own >= 0]])] = families[own[0]]
        return families


def _formulas(cells: np.ndarray, rows: Described) -> Iterator[_Formula]:
    """A result is a member of no later formula, so that none follows from the others."""
    numbers = np.flatnonzero(rows.forms[: len(cells), fields.IS_NUMBER])
    sample = cells[numbers, :_ROWS_SEARCHED]
    if len(numbers) < 2 or sample.shape[1] < 3 * len(numbers) + 2 * RECURRING:
        return
    products = [_products(_terms(sample, is_product)) for is_product in (False, True)]
    left = np.array([1 / np.linalg.inv(own).diagonal() for own in products])
    left[:, ~np.isnan(rows.forms[numbers, fields.MODE])] = 1  # a column of zeros keeps any formula
    # For each scale: the columns that may still be members. A logarithm has no use for one that is often zero.
    free = np.array([np.isnan(_terms(sample, is_product)).mean(axis=1) < 0.5 for is_product in (False, True)])
    for is_product, j in zip(*np.unravel_index(left.argsort(axis=None, kind="stable"), left.shape), strict=True):
        if left[is_product, j] > _PROMISING**2:
            return
        if free[is_product, j] and (chosen := _members(products[is_product], j, free[is_product])):
            formula = _tried(cells, rows, numbers[chosen], bool(is_product))
            if formula:
                free[:, j] = False
                yield formula


def _terms(cells: np.ndarray, is_product: bool) -> np.ndarray:
    """NaN where there is none."""
    cells = np.where(np.isfinite(cells), cells.clip(-_LARGEST, _LARGEST), np.nan)
    return np.log(np.where(cells != 0, np.abs(cells), np.nan)) if is_product else cells


def _standard(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The terms less their medians and over their spreads, with 0 for a blank; and those medians and spreads."""
    ordered, counts = np.sort(terms), np.count_nonzero(~np.isnan(terms), axis=1)
    places = np.outer(np.maximum(counts - 1, 0), [0, 0.16, 0.5, 0.84, 1]).astype(int)
    lowest, low, middle, high, highest = np.nan_to_num(np.take_along_axis(ordered, places, axis=1)).T
    spreads = np.maximum(np.where(high > low, high - low, highest - lowest) / 2, 1e-100)
    return np.nan_to_num((terms - middle[:, None]) / spreads[:, None]), middle, spreads


def _products(terms: np.ndarray) -> np.ndarray:
    """Correlations in which rows that break a relation count for little (Tyler's estimator)."""
    rows = np.r_[_standard(terms)[0], np.ones((1, terms.shape[1]))]
    rows /= np.abs(rows).max(axis=0)
    for _ in range(3):
        scatter = rows @ rows.T
        scatter += np.diag(1e-8 * scatter.diagonal() + 1e-30)
        rows /= np.linalg.norm(np.linalg.inv(np.linalg.cholesky(scatter)) @ rows, axis=0)
    scatter = rows @ rows.T
    scatter = scatter[:-1, :-1] - np.outer(scatter[-1, :-1], scatter[-1, :-1]) / scatter[-1, -1]
    sizes = np.sqrt(np.maximum(scatter.diagonal(), 1e-30))
    scatter /= np.outer(sizes, sizes)
    np.fill_diagonal(scatter, 1 + 1e-8)
    return scatter


def _members(products: np.ndarray, j: int, free: np.ndarray) -> list[int]:
    """The result `j` and the fewest others that explain it, by forward selection and then pruning; or none."""

    def left(others: list[int]) -> float:
        return float(1 / np.linalg.inv(products[np.ix_([j, *others], [j, *others])])[0, 0])

    shared, squares, factors = products[j].copy(), products.diagonal().copy(), np.zeros((0, len(products)))
    chosen, open_ = list[int](), free & (np.arange(len(free)) != j)
    while len(chosen) < _MOST_MEMBERS - 1 and open_.any():
        best = int(np.where(open_, shared**2 / np.maximum(squares, 1e-8), -1).argmax())
        factor = (products[best] - factors[:, best] @ factors) / np.sqrt(max(squares[best], 1e-8))
        shared, squares, factors = shared - factor * factor[j], squares - factor**2, np.r_[factors, factor[None]]
        chosen.append(best)
        open_[best] = False
    if squares[j] > _PROMISING**2:
        return []
    for k in chosen[::-1]:
        if left(fewer := [other for other in chosen if other != k]) < 1.2 * left(chosen) + 1e-7:
            chosen = fewer
    return [j, *chosen] if chosen else []


def _tried(cells: np.ndarray, rows: Described, members: np.ndarray, is_product: bool) -> _Formula | None:
    terms = _terms(cells[members, :_ROWS_TRIED], is_product)
    known = np.flatnonzero(~np.isnan(terms).any(axis=0))
    if 2 * len(known) < terms.shape[1]:
        return None
    standard, _, spreads = _standard(terms[:, known[:_ROWS_SEARCHED]])
    slopes = _exact_slopes(np.r_[standard[1:], np.ones((1, standard.shape[1]))], standard[0])
    # Any few points lie on some plane, but not on one with whole weights.
    fitted = np.r_[-1, slopes[:-1]] * spreads[0] / spreads
    weights = fitted.round()
    if np.abs(fitted - weights).max() > _EXACT or np.count_nonzero(weights) < 2:
        return None
    if not weights.all():
        return _tried(cells, rows, members[weights != 0], is_product)
    constant = -float(np.median(weights @ terms[:, known]))
    if _usual(weights @ terms[:, known] + constant) > _EXACT * spreads[0]:
        return None
    due = terms[0, known] + weights @ terms[:, known] + constant
    results, due = (np.exp(own.clip(max=300)) if is_product else own for own in (terms[0, known], due))
    errors, scales = np.abs(results - due), np.minimum(np.abs(due), np.abs(results))
    # Noise that is more than rounding shows in the smallest results. Such a relation is left to the trees.
    step = max(np.diff(np.unique(np.r_[0, results])).min(initial=_LARGEST), 1 / _LARGEST)
    smallest = scales.argsort(kind="stable")[: max(len(scales) // 10, RECURRING)]
    sizes = errors / np.maximum(step / 2, _RELATIVE_ERROR * scales)
    if _usual(sizes[smallest]) > 1:
        return None
    given, exception = np.nan_to_num(cells[:, known], nan=BLANK_CELL), (-1, 0.0, 0.0, 1.0)
    if found := _exception(given, rows.forms, sizes > _BROKEN):
        within = (given[found[0]] >= found[1]) & (given[found[0]] <= found[2])
        exception = (*found, max(float(np.quantile(sizes[within & (sizes > _BROKEN)], 0.9)), 1))
        sizes[within] /= exception[-1]
    tail, broken = fit_tail(sizes, 2), sizes > _BROKEN
    # A formula is kept or broken outright. One that many rows nearly keep, or break in a reference, is no law.
    normal = np.count_nonzero(broken & (sizes < tail[APART]) if rows.own_row else broken)
    if broken.mean() > LARGEST_CLUMP or normal > _MOST_NORMAL * len(sizes) or _exception(given, rows.forms, broken):
        return None
    # Where it breaks at an end of every member, it has a floor or a cap. Wrong cells are extreme in one.
    ends = np.argsort(given[members], axis=1, kind="stable")
    if (broken[ends[:, :FEWEST_ON_END]].all(axis=1) | broken[ends[:, -FEWEST_ON_END:]].all(axis=1)).all():
        return None
    return _Formula(members, weights, np.array([is_product, constant, step / 2, _RELATIVE_ERROR, *exception]), tail)


def _exact_slopes(given: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Least squares, reweighted until only the rows that lie on the plane count."""
    weights = 1 / (1 + np.abs(np.r_[given, target[None]]).max(axis=0)) ** 2
    leverage = weights
    for _ in range(8):
        weighted = given * weights
        slopes = np.linalg.lstsq(weighted @ given.T, weighted @ target, rcond=None)[0]
        left = target - slopes @ given
        weights = leverage / (1 + (left / (3 * max(np.median(np.abs(left)), 1e-9))).clip(-1e9, 1e9) ** 2) ** 2
    return slopes


def _usual(errors: np.ndarray) -> float:
    """About the standard deviation, whatever a large minority does."""
    return 1.5 * float(np.median(np.abs(errors)))


def _exception(cells: np.ndarray, forms: np.ndarray, broken: np.ndarray) -> tuple[int, float, float] | None:
    """The column and range that account for most `broken` rows, as express delivery does for a surcharge."""
    best, most = None, RECURRING - 1
    for j, own in enumerate(cells if broken.sum() > most else ()):
        edges = np.unique(np.sort(own)[:: -(-len(own) // _BINS)] if forms[j, fields.IS_NUMBER] else own)
        groups = edges.searchsorted(own) + edges.searchsorted(own, "right")  # a value that recurs is a group itself
        breaking = np.bincount(groups, broken)
        within = ((breaking >= RECURRING) & (breaking > (1 - LARGEST_CLUMP) * np.bincount(groups)))[groups]
        if (count := int(np.count_nonzero(within & broken))) > most:
            # The range runs on into the groups at its ends, for as long as the rows break the formula.
            below, above = (own[~broken & side] for side in (own < own[within].min(), own > own[within].max()))
            inner = own[(own > below.max(initial=-np.inf)) & (own < above.min(initial=np.inf))]
            best, most = (j, inner.min(), inner.max()), count
    return best
