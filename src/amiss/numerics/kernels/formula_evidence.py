"""The surprise of a row that breaks a sum or a product which the other rows keep."""

import numpy as np

from amiss.numerics.compiling import kernel, part
from amiss.numerics.kernels.cell_evidence import CONTEXT, EXPECTED, GRAIN, LARGEST
from amiss.numerics.kernels.surprises import START, surprise_of

# A formula's terms. The CONSTANT and its members times their weights add up to zero; for a product, in logarithms.
IS_PRODUCT, CONSTANT, PLAIN_ERROR, RELATIVE_ERROR = range(4)
# Where a column, unless it is −1, lies in a range, the error is so many times wider.
EXCEPTED, EXCEPTED_LOW, EXCEPTED_HIGH, WIDENING = range(4, 8)
BLANK_CELL = -1e300


@part
def _term(cell: float, is_product: float) -> float:
    return np.log(max(abs(cell), 1e-300)) if is_product else min(max(cell, -1e300), 1e300)


@part
def _solved(cell: float, weight: float, excess: float, is_product: float) -> float:
    """What a member must be for the formula to hold, given by how much the weighted terms now exceed zero."""
    term = _term(cell, is_product) - excess / weight
    return np.exp(min(term, 690)) * (-1 if cell < 0 else 1) if is_product else term


@kernel
def judge_formulas(
    cells: np.ndarray, forms: np.ndarray, members: np.ndarray, weights: np.ndarray, terms: np.ndarray,
    tails: np.ndarray, evidence: np.ndarray, details: np.ndarray,
) -> None:  # fmt: skip
    """Add to the `evidence` of every member of a broken formula, and in `details` expect what would mend it."""
    for f in range(len(members)):
        own, is_product, count = members[f], terms[f, IS_PRODUCT], 0
        while count < len(own) and own[count] >= 0:
            count += 1
        for i in range(cells.shape[1] if count else 0):
            excess, is_known, zeros = terms[f, CONSTANT], True, 0
            for slot in range(count):
                is_known &= np.isfinite(cells[own[slot], i])
                zeros += cells[own[slot], i] == 0
                excess += weights[f, slot] * _term(cells[own[slot], i], is_product)
            if not is_known or not np.isfinite(excess) or (is_product and zeros > 1):
                continue
            result = cells[own[0], i]
            due = _solved(result, weights[f, 0], excess, is_product)
            error = max(terms[f, PLAIN_ERROR], terms[f, RELATIVE_ERROR] * min(abs(due), abs(result)))
            if terms[f, EXCEPTED] >= 0:
                given = cells[int(terms[f, EXCEPTED]), i]
                if terms[f, EXCEPTED_LOW] <= (BLANK_CELL if np.isnan(given) else given) <= terms[f, EXCEPTED_HIGH]:
                    error *= terms[f, WIDENING]
            size = min(abs(result - due) / error, LARGEST)
            if not size > tails[f, START]:
                continue
            for slot in range(count):
                j = own[slot]
                surprise = surprise_of(size, tails[f])
                if details.size and 2 * surprise > evidence[j, i]:
                    due = _solved(cells[j, i], weights[f, slot], excess, is_product)
                    details[EXPECTED, j, i] = np.rint(due) if forms[j, GRAIN] == 1 else due
                    details[CONTEXT, j, i] = own[1 - slot] if count == 2 else -1
                evidence[j, i] += surprise
