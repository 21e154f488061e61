"""Which levels of a category are misspellings of others."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property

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


class Speller:
    """Knows the common levels of a category.

    Codes such as A12 and A13 differ by design. So beside a common level that has a common neighbour, or in a column
    where many have one, a slip counts only if it brings in a character that no common level has.
    """

    def __init__(self, levels: Sequence[str], counts: Sequence[int]) -> None:
        self._levels, self._counts = levels, counts
        self.common = [level for level, count in enumerate(counts) if count >= _FEWEST_ROWS]
        self._homes: dict[str, list[int]] = defaultdict(list)
        for level in self.common:
            for key in _deletions(levels[level]):
                self._homes[key].append(level)
        near = {j: self._neighbours(levels[j]) for j in self.common}

        def is_rarer(level: int, other: int) -> bool:
            return self._is_rare_beside(levels[level], counts[level], other)

        crowded = {j for j in self.common if any(not is_rarer(j, k) and not is_rarer(k, j) for k in near[j])}
        self._crowded = crowded if 4 * len(crowded) <= len(self.common) else set(self.common)
        right = (levels[j].casefold() for j in self.common if not any(is_rarer(j, k) for k in near[j][:1]))
        self._alphabet: set[str] = set().union(*right)

    @cached_property
    def _rows_with_word(self) -> Counter[str]:
        rows = Counter[str]()
        for level, count in zip(self._levels, self._counts, strict=True):
            rows.update(dict.fromkeys(_words_in(level), count))
        return rows

    def meant(self, text: str, count: int = 1) -> int:
        """The common level that a text of so many rows is one slip from, or −1."""
        return next((other for other in self._neighbours(text)[:1] if self.may_mean(text, count, other)), -1)

    def may_mean(self, text: str, count: int, other: int) -> bool:
        is_foreign = any(character not in self._alphabet and not character.isdigit() for character in text.casefold())
        if not self._is_rare_beside(text, count, other) or (other in self._crowded and not is_foreign):
            return False
        # A word that other levels have too, as "ak" in ak_hf and ak_pn beside al_hf and al_pn, is meant.
        new = _words_in(text) - _words_in(self._levels[other])
        is_known = bool(new) and all(self._rows_with_word[word] - count >= RECURRING for word in new)
        return not (is_known or _are_fellow_codes(text, self._levels[other]))

    def _neighbours(self, text: str) -> list[int]:
        near = {other for key in _deletions(text) for other in self._homes.get(key, ())}
        slips = (other for other in near if _is_one_slip(text.casefold(), self._levels[other].casefold()))
        return sorted(slips, key=lambda other: (-self._counts[other], other))

    def _is_rare_beside(self, text: str, count: int, other: int) -> bool:
        return (count < RECURRING or len(text) >= _LONG) and count <= max(1, _RARITY * self._counts[other])


def misspellings(levels: list[str], counts: np.ndarray) -> np.ndarray:
    """For each level: the common one that it is a slip of, or −1."""
    meant = np.full(len(levels), -1)
    rare = np.flatnonzero((counts > 0) & (counts <= max(1, _RARITY * counts.max(initial=0)))).tolist()
    if not rare or counts.max() < _FEWEST_ROWS:
        return meant
    speller = Speller(levels, counts.tolist())
    meant[rare] = [speller.meant(levels[level], counts[level]) for level in rare]
    if np.count_nonzero(meant >= 0) >= _PROOF and len(rare) * len(speller.common) <= _MOST_PAIRS:
        right = {levels[k].casefold(): k for k in speller.common if meant[k] < 0 and len(levels[k]) <= _LONGEST}
        for level in (level for level in rare if meant[level] < 0 and counts[level] < _FEWEST_ROWS):
            as_long = [text for text in right if abs(len(text) - len(levels[level])) <= 1]
            for text in get_close_matches(levels[level].casefold(), as_long, 1, _LIKENESS):
                meant[level] = right[text] if speller.may_mean(levels[level], counts[level], right[text]) else -1
    return meant


def _words_in(level: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", level[:_LONGEST].casefold()))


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
