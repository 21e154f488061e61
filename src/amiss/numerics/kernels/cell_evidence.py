"""The scoring of `Cells`: each cell's surprise, given the rest of its row."""

import numpy as np

from amiss.numerics.compiling import kernel, part
from amiss.numerics.kernels.surprises import surprise_of
from amiss.numerics.kernels.trees import add_trees

# A column's form. A number's value is (f(x) − CENTRE) / SPREAD, where f(x) is x, or asinh(x / UNIT) if there is one.
IS_NUMBER, CENTRE, SPREAD, UNIT, MODE, HAS_ZEROS, HAS_NEGATIVES, GRAIN, LOW, HIGH, MEDIAN, WIDTH, LEVELS = range(13)
# The values between two populations, and their surprise.
VOID_LOW, VOID_HIGH, VOID_SURPRISE = range(13, 16)
FORM_FIELDS = 16
# A number's state. A category's is BLANK, or 1 + its level; UNKNOWN is a level that was never seen.
UNKNOWN, BLANK, AT_MODE, AT_ZERO, BELOW_ZERO, MEASURED = range(-1, 5)
# What a number's prediction holds besides its slopes, and what each level of a category adds to it.
INTERCEPT, LEAST_ERROR, LOG_ERROR, EXTRAPOLATION, PLAIN_ERROR = range(5)
LOWER, MIDDLE, UPPER, VARIANCE, LOG_SPREAD, TYPICAL = range(6)
# What is known of each context of a state, and of each state.
USUAL, ROWS, DIVERSITY = range(3)
TOTAL, EXCEPTIONS, MEANT, MISSPELT = range(4)
# The planes of `details`.
RESIDUAL, DISTANCE, EXPECTED, CONTEXT, PREDICTED = PLANES = range(5)

TILE, LARGEST = 256, 10**15
# A residual of up to so many errors needs no excuse.
ORDINARY = 2


@kernel
def describe_cells(
    cells: np.ndarray, first: int, forms: np.ndarray, values: np.ndarray, states: np.ndarray, count: int
) -> None:
    """Fill `values` (NaN for a blank or a category) and `states`, for `count` rows from `first` on."""
    for j in range(len(cells)):
        form, own = forms[j], cells[j, first : first + count]
        for i in range(count):
            cell, value, state = own[i], np.nan, BLANK
            if not form[IS_NUMBER]:
                state = BLANK if np.isnan(cell) else int(cell) + 1 if 0 <= cell < form[LEVELS] else UNKNOWN
            elif np.isfinite(cell):
                state = AT_MODE if cell == form[MODE] else AT_ZERO if cell == 0 and form[HAS_ZEROS] else MEASURED
                if cell < 0 and form[HAS_NEGATIVES]:
                    cell, state = -cell, min(state, BELOW_ZERO)
                if form[UNIT] and cell:
                    size = min(abs(cell) / form[UNIT], float(LARGEST) ** 8)
                    cell = np.sign(cell) * np.log(size + np.sqrt(size * size + 1))
                value = min(max((cell - form[CENTRE]) / form[SPREAD], -LARGEST), LARGEST)
            values[j, i], states[j, i] = value, state


@part
def _in_units(value: float, state: int, form: np.ndarray) -> float:
    plain = value * form[SPREAD] + form[CENTRE]
    plain = form[UNIT] * np.sinh(min(max(plain, -200), 200)) if form[UNIT] else plain
    return -plain if state == BELOW_ZERO else plain


@part
def _bin_of(value: float, edges: np.ndarray) -> int:
    code = 1
    for edge in edges:
        code += value > edge
    return code if value == value else BLANK


@part
def _misfit_at(given: float, stretches: np.ndarray, error: float) -> float:
    """The error, widened where the context lies in a stretch in which the trees are known to be off."""
    for k in range(len(stretches)):
        if stretches[k, 0] <= given <= stretches[k, 1]:
            error = max(error, stretches[k, 2] / ORDINARY)
    return error


@kernel
def context_codes(values: np.ndarray, states: np.ndarray, forms: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A number's bin, or a category's state."""
    codes = states.copy()
    for j in range(len(values)):
        for i in range(values.shape[1] if forms[j, IS_NUMBER] else 0):
            codes[j, i] = _bin_of(values[j, i], edges[j])
    return codes


@kernel
def _judge_numbers(
    j: int, cells: np.ndarray, values: np.ndarray, states: np.ndarray, forms: np.ndarray, numbers: tuple,
    work: np.ndarray, features: np.ndarray, evidence: np.ndarray, details: np.ndarray, first: int,
) -> None:  # fmt: skip
    inputs, slopes, terms, categories, first_level, effects, asked, limits, leaves, tails = numbers[:-2]
    main_context, misfits = numbers[-2:]
    count, form, own, slots = len(cells), forms[j], values[j], inputs.shape[1]
    predicted, variance, log_error, beyond = work[0], work[1], work[2], work[3]
    for i in range(count):
        predicted[i], variance[i], log_error[i], beyond[i] = terms[j, INTERCEPT], 0, terms[j, LOG_ERROR], 0
    for slot in range(slots):
        if inputs[j, slot] >= 0:
            given, feature, slope = values[inputs[j, slot]], features[slot], slopes[j, slot]
            low, high = np.float32(forms[inputs[j, slot], LOW]), np.float32(forms[inputs[j, slot], HIGH])
            for i in range(count):
                blank = given[i] != given[i]
                value = np.float32(0) if blank else given[i]
                feature[i] = np.float32(-np.inf) if blank else value
                predicted[i] += slope * value
                variance[i] += slope * slope * blank
                beyond[i] += slope * (value - min(max(value, low), high))
    for i in range(count):
        features[slots, i] = predicted[i]
    for slot in range(categories.shape[1]):
        for i in range(count if categories[j, slot] >= 0 else 0):
            effect = effects[first_level[j, slot] + 1 + states[categories[j, slot], i]]
            # A fitted row is left out of its level's median, which then lies on its other side.
            predicted[i] += effect[LOWER] if own[i] - predicted[i] >= effect[MIDDLE] else effect[UPPER]
            variance[i] += effect[VARIANCE]
            log_error[i] += effect[LOG_SPREAD]
            features[slots, i] += effect[MIDDLE]
            features[slots + 1 + slot, i] = effect[MIDDLE]
    add_trees(features, asked[j, 0], limits[j, 0], leaves[j, 0], count, predicted)
    add_trees(features, asked[j, 1], limits[j, 1], leaves[j, 1], count, log_error)
    for i in range(count):
        # To predict far outside the column's range is to extrapolate too.
        outside = max(predicted[i] - form[HIGH], form[LOW] - predicted[i]) - (form[HIGH] - form[LOW]) / 2
        beyond[i] = max(abs(beyond[i]), outside)
    for i in range(count):
        if states[j, i] < BELOW_ZERO:
            if details.size:
                details[EXPECTED, j, first + i] = _in_units(np.float64(predicted[i]), np.int32(MEASURED), form)
            continue
        grain = form[GRAIN] / form[SPREAD] / (np.sqrt(form[UNIT] ** 2 + cells[i] ** 2) if form[UNIT] else 1)
        error = max(np.exp(log_error[i]), terms[j, LEAST_ERROR], grain / 2)
        error = np.sqrt(error**2 + variance[i] + (terms[j, EXTRAPOLATION] * beyond[i]) ** 2)
        residual = abs(np.float64(own[i]) - predicted[i]) / error
        if residual > ORDINARY:
            excused = residual
            if main_context[j] >= 0:
                excused = min(excused, residual * error / _misfit_at(values[main_context[j], i], misfits[j], error))
            if terms[j, PLAIN_ERROR]:
                off = abs(cells[i] - _in_units(np.float64(predicted[i]), states[j, i], form))
                excused = min(excused, off / terms[j, PLAIN_ERROR])
            residual = max(excused, ORDINARY)
        plain = abs(cells[i]) if states[j, i] == BELOW_ZERO else cells[i]
        distance = min(max((plain - form[MEDIAN]) / form[WIDTH], -LARGEST), LARGEST)
        in_context, alone = surprise_of(residual, tails[j, 0]), surprise_of(abs(distance), tails[j, 1 + (distance < 0)])
        alone = max(alone, form[VOID_SURPRISE] * (form[VOID_LOW] < own[i] < form[VOID_HIGH]))
        evidence[i] = max(in_context, alone)
        if details.size:
            details[RESIDUAL, j, first + i], details[DISTANCE, j, first + i] = residual, distance
            details[PREDICTED, j, first + i] = _in_units(np.float64(predicted[i]), states[j, i], form)
            # A number that is itself far out, or that leaves the cell looking ordinary, is no guide. A level is.
            guided = 2 * in_context > alone and beyond[i] < 1
            expected, context = (np.float64(predicted[i]), main_context[j]) if guided else (0.0, -1)
            main = main_context[j]
            for slot in range(categories.shape[1] if main >= 0 and (guided or not forms[main, IS_NUMBER]) else 0):
                if categories[j, slot] == main:
                    # "Usually so much for this level" must be true of the level itself.
                    typical = effects[first_level[j, slot] + 1 + states[main, i], TYPICAL]
                    is_near = abs(typical - predicted[i]) < max(abs(own[i] - predicted[i]) / 2, error)
                    expected, context = (np.float64(typical), main) if is_near else (expected, -1)
                    break
            due = cells[i] if context >= 0 and expected == own[i] else _in_units(expected, states[j, i], form)
            details[EXPECTED, j, first + i], details[CONTEXT, j, first + i] = due, context


@kernel
def _judge_states(
    j: int, count: int, values: np.ndarray, states: np.ndarray, forms: np.ndarray, tables: tuple,
    evidence: np.ndarray, details: np.ndarray, first: int,
) -> None:  # fmt: skip
    context_of, edges, first_context, contexts, first_state, known, first_pair, pairs, pair_rows, own_row = tables
    given, form, width = context_of[j], forms[j], first_state[j + 1] - first_state[j]
    for i in range(count if first_pair[j + 1] > first_pair[j] else 0):
        state, surprise, explained_by = states[j, i], 0.0, -1
        if state == UNKNOWN:
            continue
        code = (
            0 if given < 0 else _bin_of(values[given, i], edges[given]) if forms[given, IS_NUMBER] else states[given, i]
        )
        context, level = contexts[first_context[j] + 1 + code], known[first_state[j] + state]
        expected = int(context[USUAL])
        if state != expected and context[ROWS] > own_row:
            key, low, high = code * width + state, first_pair[j], first_pair[j + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if pairs[middle] <= key else (low, middle)
            rows = max((pair_rows[low] if pairs[low] == key else 0) + 1 - own_row, 1)
            exceptional = max(level[EXCEPTIONS] - own_row, 0) / max(level[TOTAL] - own_row, 1)
            chance = rows / (context[ROWS] + 1 - own_row) * max(context[DIVERSITY], exceptional)
            if given >= 0 and forms[given, IS_NUMBER] and code > BLANK:
                # A limit in the context, as between two age groups, falls within a bin.
                for beside in (code - 1, code + 1):
                    if BLANK < beside <= edges.shape[1] + 1 and contexts[first_context[j] + 1 + beside, USUAL] == state:
                        chance = max(chance, 1 / (context[ROWS] + 1))
            surprise, explained_by = -np.log(min(chance, 1)), given
        if level[MISSPELT]:
            surprise, expected, explained_by = surprise + level[MISSPELT], int(level[MEANT]), j
        if details.size and (surprise > evidence[i] or state < BELOW_ZERO or not form[IS_NUMBER]):
            usual = (np.nan if expected <= BLANK else expected - 1) if not form[IS_NUMBER] else np.nan
            if form[IS_NUMBER] and expected > BLANK:
                usual = (
                    form[MODE] if expected == AT_MODE else 0 if expected == AT_ZERO else _in_units(0, expected, form)
                )
            if form[IS_NUMBER] and expected == MEASURED and state < BELOW_ZERO:
                usual = details[EXPECTED, j, first + i]  # its prediction
            details[EXPECTED, j, first + i], details[CONTEXT, j, first + i] = usual, explained_by
        evidence[i] = max(evidence[i], surprise)


@kernel
def judge_cells(
    cells: np.ndarray, forms: np.ndarray, numbers: tuple, tables: tuple, evidence: np.ndarray, details: np.ndarray
) -> None:
    """Fill `evidence`, which is zeroed, and `details` unless it is empty. Further columns are only context."""
    size = min(TILE, cells.shape[1])
    values, states = np.empty((len(cells), size), np.float32), np.empty((len(cells), size), np.int32)
    work = np.empty((4, size), np.float32)
    features = np.zeros((numbers[0].shape[1] + 1 + numbers[3].shape[1], size), np.float32)
    for first in range(0, cells.shape[1], TILE):
        count = min(TILE, cells.shape[1] - first)
        describe_cells(cells, first, forms, values, states, count)
        for j in range(len(evidence)):
            own = evidence[j, first : first + count]
            if forms[j, IS_NUMBER]:
                rows = cells[j, first : first + count]
                _judge_numbers(j, rows, values, states, forms, numbers, work, features, own, details, first)
            _judge_states(j, count, values, states, forms, tables, own, details, first)
