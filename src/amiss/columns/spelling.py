"""Which levels of a category are misspellings of others."""

import re
from collections import defaultdict
from difflib import get_close_matches

import numpy as np

from amiss.numerics.gaps import RECURRING

# Words that are not long, such as Iran and Iraq, are often one letter apart.
_SHORTEST, _LONG, _LONGEST = 4, 8, 200
_FEWEST_ROWS = 5
# A misspelling occurs once, or at most this share as often as what was meant.
_RARITY = 0.05
# So many misspellings show a column to be typed by hand. Then rare levels that are this alike count too.
_PROOF, _LIKENESS = 3, 0.7
_MOST_PAIRS = 50_000
_LONE_CAPITAL = re.compile(r"(?<![A-Z])[A-Z](?![A-Za-z])")


def misspellings(levels: list[str], counts: np.ndarray) -> np.ndarray:
    """For each level: the common one that it is a slip of, or −1.

    Codes such as A12 and A13 differ by design. So beside a common level that has a common neighbour, or in a column
    where many have one, a slip counts only if it brings in a character that no common level has.
    """
    meant = np.full(len(levels), -1)
    rare = np.flatnonzero((counts > 0) & (counts <= max(1, _RARITY * counts.max(initial=0)))).tolist()
    common = np.flatnonzero(counts >= _FEWEST_ROWS).tolist()
    if not rare or not common:
        return meant
    texts, homes = [level.casefold() for level in levels], defaultdict(list)
    for level in common:
        for key in _deletions(levels[level]):
            homes[key].append(level)

    def neighbours(level: int) -> list[int]:
        near = {other for key in _deletions(levels[level]) for other in homes.get(key, ())} - {level}
        return sorted((k for k in near if _is_one_slip(texts[level], texts[k])), key=lambda k: (-counts[k], k))

    def is_rare_beside(level: int, other: int) -> bool:
        may_recur = counts[level] < RECURRING or len(texts[level]) >= _LONG
        return bool(may_recur and counts[level] <= max(1, _RARITY * counts[other]))

    crowded = {j for j in common if any(not is_rare_beside(j, k) and not is_rare_beside(k, j) for k in neighbours(j))}
    crowded = crowded if 4 * len(crowded) <= len(common) else set(common)
    alphabet = set().union(*(texts[j] for j in common if not any(is_rare_beside(j, k) for k in neighbours(j)[:1])))

    def settle(level: int, other: int) -> None:
        is_foreign = any(character not in alphabet and not character.isdigit() for character in texts[level])
        if is_rare_beside(level, other) and (is_foreign or other not in crowded):
            meant[level] = -1 if _are_fellow_codes(levels[level], levels[other]) else other

    for level in rare:
        for other in neighbours(level)[:1]:
            settle(level, other)
    if np.count_nonzero(meant >= 0) >= _PROOF and len(rare) * len(common) <= _MOST_PAIRS:
        right = {texts[level]: level for level in common if meant[level] < 0 and len(texts[level]) <= _LONGEST}
        for level in (level for level in rare if meant[level] < 0 and counts[level] < _FEWEST_ROWS):
            as_long = [text for text in right if abs(len(text) - len(texts[level])) <= 1]
            for text in get_close_matches(texts[level], as_long, 1, _LIKENESS):
                settle(level, right[text])
    return meant


def _deletions(level: str) -> set[str]:
    """Two texts that are one slip apart share one of these. Short codes, such as AL and AK, are all too alike."""
    if not _SHORTEST - level.islower() <= len(level) <= _LONGEST:
        return set()
    level = level.casefold()
    return {level, *(level[:at] + level[at + 1 :] for at in range(len(level)))}


def _is_one_slip(one: str, other: str) -> bool:
    """A letter was added, dropped or changed, or two were swapped."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return max(len(one), len(other)) == 1 or (len(one) == 2 and one == other[::-1])


def _are_fellow_codes(one: str, other: str) -> bool:
    """Only digits differ, or a capital that stands alone, as in "type A" and "GasW", or the C of C536379."""
    if _LONE_CAPITAL.sub("", one) == _LONE_CAPITAL.sub("", other):
        return True
    (one_digits, one_rest), (other_digits, other_rest) = (
        ["".join(c for c in text if c.isdigit() == wanted) for wanted in (True, False)] for text in (one, other)
    )
    return one_rest == other_rest or (one_digits == other_digits and 2 * len(one_digits) > len(one))
