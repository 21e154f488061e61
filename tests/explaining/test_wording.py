import numpy as np
import pytest

from amiss.columns.schema import Column
from amiss.explaining.reasons import cell_phrases


@pytest.mark.parametrize(
    ("observed", "expected", "phrase"),
    [
        (9400, 120.31, "amount 9,400, expected about 120"),
        (-0.5, 0.012345, "amount -0.5, expected about 0.0123"),
        (1e9 + 7.25, 1e9 + 1.234, "amount 1,000,000,007.2, expected about 1,000,000,001.2"),
        (9e-13, 1.234e-13, "amount 9e-13, expected about 1.23e-13"),
        (49, 3e-12, "amount 49, expected about 0"),
        (1234567, 20, "amount 1,234,567, expected about 20"),
        (5, np.nan, "amount 5"),
    ],
)
def test_numbers_show_the_digits_that_matter(observed, expected, phrase):
    column, cells = Column("amount", "number", "feature", ""), np.array([[observed], [expected]], float)
    assert cell_phrases(column, *cells, np.zeros(1, np.int8), None, True)[0] == phrase
