"""What the rows of data in a file look like, to tell them from the titles, headers and footers around them."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import Self

from amiss.reading.values.kinds import BLANK, TIME, VALUES, WORD, kind_of

Row = list[str]

TOTALS = r"(?i)^\s*(?:(?:grand |sub-? ?)?totals?|totale|totaal|sum|summe|gesamt|insgesamt|average|avg|mean)\b\W*$"
_IS_TOTAL = re.compile(TOTALS).match
# These can be names too: Max, Total Energies.
_IS_SUMMARY = re.compile(
    r"(?i)(?:(?:grand )?totals? .*|.* total|min(?:imum)?|max(?:imum)?|median|count|st\w?\.? ?(?:dev)?)\W*$"
).match
_MOST_CELLS = 10_000


@dataclass
class Body:
    kinds: list[str]
    """Of each column."""
    usual_values: float = 0
    """How many numbers and times a row has."""
    has_comments: bool = True
    """Whether a line that starts with # is a comment, and not an order number or a colour."""

    @classmethod
    def of(cls, rows: list[Row]) -> Self:
        hashed = [row for row in rows[len(rows) // 2 :] if row[0].startswith("#") and len(row) == len(rows[-1]) > 1]
        has_comments = len(hashed) <= len(rows) / 4 or not any(kind_of(cell) in VALUES for cell in hashed[-1])
        rows = [row for row in rows if filled(row) and not (has_comments and is_comment(row))] or [[""]]
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda width: (widths[width] > 1, widths[width] * min(width, 4), width))
        rows = [row for row in rows if len(row) == width]
        fullest = max(map(filled, rows[len(rows) // 2 :]))
        rows = [row for row in rows if filled(row) >= fullest / 2]
        rows = rows[len(rows) // 2 :][: max(5, _MOST_CELLS // width)]
        cells = [list(map(kind_of, row)) for row in rows]
        counts = [Counter(filter(None, column)) for column in zip(*cells, strict=True)]
        kinds = [max(count, key=lambda kind: (count[kind], kind != WORD), default=BLANK) for count in counts]
        usual = median(sum(kind in VALUES for kind in row) for row in cells)
        return cls(kinds, min(usual, sum(kind in VALUES for kind in kinds)), has_comments)

    @property
    def width(self) -> int:
        return len(self.kinds)

    def fit(self, row: Row) -> tuple[int, int]:
        """In the columns of numbers and times: how many cells are such, and how many are something else."""
        found = [(kind_of(cell), kind) for cell, kind in zip(row, self.kinds, strict=False) if kind in VALUES]
        fits = sum(seen == kind for seen, kind in found)
        return fits, sum(seen != BLANK for seen, _ in found) - fits

    def is_comment(self, row: Row) -> bool:
        if not (self.has_comments and is_comment(row)):
            return False
        fits, misfits = self.fit(row)
        return not (self.kinds[0] == WORD and len(row) == self.width and fits and not misfits)

    def is_surely_data(self, row: Row) -> bool:
        if self.is_comment(row) or row[0].rstrip().endswith(":") or len(row) < self.width / 2:
            return False
        fits, misfits = self.fit(row)
        return fits > misfits and fits >= self.usual_values / 2 and (len(row) >= self.width or fits > 1)

    def footer_start(self, rows: list[Row]) -> int:
        """`rows` are the last of a file. From the one returned on, they are totals, notes or blank."""
        labels = Counter(_label(row) for row in rows)
        start = len(rows)
        while start > 1 and self._is_footer(rows[start - 1], _label(rows[start - 2]), labels):
            start -= 1
        return start

    def _is_footer(self, row: Row, above: str, labels: Counter[str]) -> bool:
        label, after_blank = _label(row), not above
        if not label or self.is_comment(row):
            return True
        is_set_off = after_blank or self.kinds[0] in VALUES or _IS_TOTAL(above) or _IS_SUMMARY(above)
        if (_IS_TOTAL(label) or (_IS_SUMMARY(label) and is_set_off)) and labels[label] == 1 and self.usual_values:
            return True
        if self.width == 1:
            return self.kinds[0] in VALUES and kind_of(label) == WORD and (after_blank or " " in label)
        if kind_of(label) != WORD:
            return filled(row) == 1 and not label.strip("-=_*") and len(label) > 3
        fits, _ = self.fit(row)
        is_note = after_blank or ":" in label or label.count(" ") > 2 or self.kinds[0] in VALUES
        if filled(row) == 1:
            return is_note or len(row) == 1
        is_short = len(row) < self.width or filled(row) <= self.width / 2
        return (is_note and is_short and fits <= 1) or (self.kinds[0] == TIME and not fits)


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def is_comment(row: Row) -> bool:
    return row[0].startswith("#") and (row[0].strip("#") == "" or kind_of(row[0]) != BLANK)


def _label(row: Row) -> str:
    return next((cell.strip("\0\x1a \t") for cell in row if cell.strip("\0\x1a \t")), "")
