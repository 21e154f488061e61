"""AMISS_SIZE scales every benchmark: 1 is the published size, and 0 is the least that still runs the code."""

import os

_FEWEST_ROWS = 400


def scaled(count, least=1):
    return max(least, round(count * float(os.environ.get("AMISS_SIZE", 1))))


def scaled_rows(count):
    """Enough remain for every method to learn from."""
    return scaled(count, min(round(count), _FEWEST_ROWS))


def some(cases, least=1):
    """The first of the seeds, files or shapes that the same code is repeated on."""
    cases = list(cases)
    return cases[: scaled(len(cases), least)]
