import numpy as np
import pytest

from amiss.columns.spelling import misspellings


def found(counts):
    levels = list(counts)
    meant = misspellings(levels, np.array(list(counts.values())))
    return {level: levels[other] for level, other in zip(levels, meant, strict=True) if other >= 0}


@pytest.mark.parametrize("slip", ["nroth", "nrth", "norrth", "nqrth", "nortg"])
def test_one_slip_of_a_common_level(slip):
    assert found({"north": 100, "south": 100, slip: 1, "abroad": 1}) == {slip: "north"}


@pytest.mark.parametrize(
    "counts",
    [
        {"line 12": 500, "line 13": 1},
        {"GasA": 2000, "GasW": 5},
        {"Type A": 500, "Type E": 2},
        {"Iran": 900, "Iraq": 20},
        {"AL": 500, "AK": 1},
        {"536379": 30, "C536379": 1},
        {"bake": 100, "cake": 100, "lake": 100, "lace": 1},
        {"north": 30, "nroth": 9},
        {
            f"{state}_{code}": count
            for state, count in (("al", 40), ("ak", 1))
            for code in ("hf-2", *(f"{a}{a}-{a}" for a in "bcdefghijmn"))
        },
    ],
)
def test_levels_that_differ_by_design(counts):
    assert not found(counts)


def test_among_codes_only_a_foreign_character_is_a_slip():
    assert found({"35007": 50, "35008": 50, "35009": 1, "35x07": 1}) == {"35x07": "35007"}


def test_several_slips_count_only_in_a_column_that_has_single_ones():
    assert not found({"heart attack": 200, "hearx axxack": 1})
    assert (
        len(found({"heart attack": 200, "hearx axxack": 1, "hart attack": 1, "heart atack": 2, "heart attakc": 1})) == 4
    )
