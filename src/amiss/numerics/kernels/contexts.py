"""How well each of many columns of codes predicts one column, each row being left out of its own prediction."""

import numpy as np

from amiss.numerics.compiling import kernel


@kernel
def errors_by_level(codes: np.ndarray, levels: int, values: np.ndarray) -> np.ndarray:
    """For each row of `codes`: the mean squared error of predicting `values` by the mean of their level."""
    errors = np.zeros(len(codes))
    for column in range(len(codes)):
        own, sums, counts = codes[column], np.zeros(levels), np.zeros(levels)
        for i in range(len(values)):
            if own[i] >= 0:
                sums[own[i]] += values[i]
                counts[own[i]] += 1
        for i in range(len(values)):
            others = counts[own[i]] - 1 if own[i] >= 0 else 0
            errors[column] += (values[i] - ((sums[own[i]] - values[i]) / others if others else 0)) ** 2
    return errors / len(values)


@kernel
def likelihoods_by_context(codes: np.ndarray, orders: np.ndarray, states: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each row of `codes`: the log-likelihood of `states`, by their counts in each context shrunk toward `shares`.

    `orders` sort each row of `codes`. A negative code is a context of its own.
    """
    likelihoods, counts = np.zeros(len(codes)), np.zeros(len(shares))
    for column in range(len(codes)):
        own, order, start = codes[column], orders[column], 0
        while start < len(order):
            stop = start + 1
            while stop < len(order) and own[order[stop]] == own[order[start]] >= 0:
                stop += 1
            for at in range(start, stop):
                counts[states[order[at]]] += 1
            for at in range(start, stop):
                state = states[order[at]]
                if counts[state]:
                    likelihoods[column] += counts[state] * np.log((counts[state] - 1 + shares[state]) / (stop - start))
                    counts[state] = 0
            start = stop
    return likelihoods
