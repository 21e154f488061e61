"""Which of a file's first rows names the columns, and at which the data starts."""

import re
from itertools import pairwise

from amiss.reading.names import folded
from amiss.reading.text.body import Body, Row, filled
from amiss.reading.values.kinds import NUMBER, TIME, WORD, kind_of

_MOST_HEADER_ROWS = 4
_MOST_KEYS = 60
_IS_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|\S{0,8}[/°%²³]\S{0,8}|(?:deg|yyyy|dd|hh|mm)\b.*|deg[ctfk]|units?|[-$€£¥]"
    r"|[kmµ]?(?:[gmsvwjl]|pa|bar|wh|hz)|hpa|psi|rpm|pp[mb]|sec|min|kva|db|lux|m3|volts?|amps?|eur|usd|yr|mo|dy|hr|mn"
).fullmatch


def find_header(rows: list[Row], body: Body, needed: list[str]) -> tuple[int | None, int]:
    """The index of the header, if there is one, and that of the first row of data."""
    header = next((at for at, row in enumerate(rows) if has_names(as_names(row, body), needed)), None)
    if header is None and not body.usual_values:
        return _among_words(rows, body)
    start = _first_sure_row(rows, body, 0 if header is None else header + 1)
    if header is None:
        header = _above(rows, body, start)
        if start < len(rows) and _has_values_as_names(rows, body, start, header is not None):
            header = start
    if header is not None:
        return header, next((at for at in range(header + 1, len(rows)) if not is_units(rows[at], body)), len(rows))
    while start and len(rows[start - 1]) == body.width and _may_be_data(rows[start - 1], body):
        start -= 1
    return None, start


def as_names(row: Row, body: Body) -> Row:
    """Without the # of a header that is written as a comment."""
    first = row[0].lstrip("#").strip()
    if not row[0].startswith("#") or first.startswith("of "):
        return row
    return [first, *row[1:]] if first else row[1:] if len(row) > body.width else row


def has_names(row: Row, needed: list[str]) -> bool:
    return 0 < len(needed) <= len(row) and set(map(folded, needed)) <= set(map(folded, row))


def is_units(row: Row, body: Body) -> bool:
    """Or anything else that may lie between the header and the data."""
    if not filled(row) or body.is_comment(row) or not "".join(row).strip("-=+ "):
        return True
    fits, misfits = body.fit(row)
    words = [cell.strip() for cell in row if kind_of(cell) == WORD]
    return not fits and misfits > 0 and len(row) > body.width / 2 and (misfits > 1 or any(map(_IS_UNIT, words)))


def _may_be_data(row: Row, body: Body) -> bool:
    fits, misfits = body.fit(row)
    is_blank_in_values = filled(row) > 1 or (len(row) == 1 and filled(row) == 1)
    return not body.is_comment(row) and not row[0].endswith(":") and not misfits and (fits > 0 or is_blank_in_values)


def _first_sure_row(rows: list[Row], body: Body, first: int) -> int:
    # Settings like `Serial,123` can look like data. A blank line and then a header show that they are not.
    for at in range(first + 1, min(_MOST_KEYS, len(rows) - 1)):
        if not filled(rows[at - 1]) and _may_be_header(rows[at], body) and body.is_surely_data(rows[at + 1]):
            if rows[at] not in rows[:at] and sum(map(body.is_surely_data, rows[:at])) < len(rows) - at:
                first = at
            break
    return next((at for at in range(first, len(rows)) if body.is_surely_data(rows[at])), len(rows))


def _may_be_header(row: Row, body: Body) -> bool:
    names = as_names(row, body)
    if body.is_comment(row) and not body.width - 1 <= len(names) <= body.width:
        return False
    fits, misfits = body.fit(names)
    used = sum(map(bool, body.kinds))
    is_wide = filled(names) > used / 2 or (filled(names) == used - 1 > 0 and not names[0].strip())
    return misfits > 0 and misfits >= fits and is_wide and not names[0].rstrip().endswith(":")


def _above(rows: list[Row], body: Body, start: int) -> int | None:
    """Of the rows just above the data, the one with the most names that are distinct and are not units."""
    candidates: list[int] = []
    for at in reversed(range(start)):
        if _may_be_header(rows[at], body):
            candidates.append(at)
        elif candidates and not filled(rows[at]):
            break
    candidates = [at for at in candidates if at > candidates[0] - _MOST_HEADER_ROWS]
    plain = [at for at in candidates if not body.is_comment(rows[at]) or rows[at][0].strip() == "#"]
    plain = [at for at in plain if sum(_IS_UNIT(cell.strip()) is not None for cell in rows[at]) <= filled(rows[at]) / 2]
    if body.width == 1:
        # Any remark fits one column, so only a single word in a comment is taken for its name.
        candidates = [at for at in candidates if not body.is_comment(rows[at]) or " " not in rows[at][0].strip("# ")]

    def merit(at: int) -> int:
        names = {cell.strip() for cell in as_names(rows[at], body)[: body.width]}
        return sum(kind_of(name) == WORD and not _IS_UNIT(name) for name in names) + len(names - {""})

    # Of two equals the upper is the header, unless it may be a comment, or a setting and its value.
    lower_first = body.width <= 2 or any(body.is_comment(rows[at]) for at in plain or candidates)
    return max(sorted(plain or candidates, reverse=lower_first), key=merit, default=None)


def _has_values_as_names(rows: list[Row], body: Body, at: int, has_other: bool) -> bool:
    """Years, wavelengths or 0, 1, 2 as the names of columns."""
    if at + 1 >= len(rows):
        return False
    first, second = (_numbers_in(row, body) for row in rows[at : at + 2])
    rises, next_rises = (len(row) > 1 and all(a < b for a, b in pairwise(row)) for row in (first, second))
    if rises and all(1800 < value < 2200 and value % 1 == 0 for value in first):
        return not any(1800 < value < 2200 for value in second[:1] + second[-1:]) or not next_rises
    if has_other:
        return False
    starts_with_name = body.kinds[0] in (NUMBER, TIME) and kind_of(rows[at][0]) == WORD
    if starts_with_name and (rises or all(value % 1 == 0 for value in first)):
        return True
    is_even = rises and len({round(b - a, 9) for a, b in pairwise(first)}) == 1
    counts = first[:2] == [0, 1] and "." not in "".join(rows[at]) and any(value % 1 for value in second)
    return is_even and (counts or (len(first) > 4 and not next_rises))


def _numbers_in(row: Row, body: Body) -> list[float]:
    cells = (cell.strip().replace(",", ".") for cell, kind in zip(row, body.kinds, strict=False) if kind == NUMBER)
    return [float(cell) for cell in cells if re.fullmatch(r"-?\d{1,15}(?:\.\d+)?", cell)]


def _among_words(rows: list[Row], body: Body) -> tuple[int | None, int]:
    """Without numbers or times to go by, the first full row is the header, unless its cells come again below."""
    used = sum(map(bool, body.kinds))
    full = [at for at, row in enumerate(rows) if filled(row) > used / 2 and not body.is_comment(row)]
    if not full:
        return None, len(rows)
    first, below = rows[full[0]], [rows[at] for at in full[1:] if rows[at] != rows[full[0]] or body.width == 1]
    again = sum(any(row[j : j + 1] == [cell] for row in below) for j, cell in enumerate(first) if cell.strip())
    if again <= filled(first) / 2:
        return full[0], full[0] + 1
    above = full[0] - 1
    is_named = above >= 0 and body.width > 1 and len(as_names(rows[above], body)) == filled(rows[above]) == body.width
    return above if is_named else None, full[0]
