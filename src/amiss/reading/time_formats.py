"""The strptime format of one written time."""

import re
from functools import cache

_MONTH = r"(?P<B>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})\.?"
_WEEKDAY = r"(?:(?P<A>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}),? )?"
_YEAR = r"(?:(?P<Y>\d{4})|(?P<y>\d\d))"
_DAY, _M = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>\d\d?)"
_MARK, _AGAIN = r"(?P<mark>[-/.]) ?", r"(?P=mark) ?"
_CLOCK = r"(?P<H>\d\d?)(?:[:.h-]?(?P<M>\d\d)(?:[:.-]?(?P<S>\d\d)(?P<f>[.,]\d+)?)?)?(?: ?(?P<p>[ap]\.?m\.?))?"
_ZONE = r"(?: ?(?:utc|gmt)?(?P<z>[-+]\d\d(?::?\d\d)?)| ?(?P<utc>z|utc|gmt)| [a-z]{2,4}t)?"
_OF_DAY = rf"(?:(?:[T_:-]|,? +|,| - | at ){_CLOCK}{_ZONE})?"
_DATES_OF_ANY_ORDER = (
    rf"(?P<Y>\d{{4}}){_MARK}{_M}{_AGAIN}{_DAY}{_OF_DAY}",
    rf"{_DAY}\.?[-/ ]?{_MONTH}[-/ ,]{{0,2}}{_YEAR}{_OF_DAY}",
    rf"{_MONTH}[-/ ]+{_DAY}[-/ ,]{{1,2}}{_YEAR}{_OF_DAY}",
    rf"(?P<Y>\d{{4}})[-/ ]{_MONTH}(?:[-/ ]{_DAY}{_OF_DAY})?",
    rf"{_MONTH} +{_DAY} {_CLOCK}{_ZONE} (?P<Y>\d{{4}})",
    rf"(?P<Y>\d{{4}})(?P<m>\d\d)(?P<d>\d\d)[T_ :-]{_CLOCK}{_ZONE}",
    r"(?P<Y>(?:1[89]|2[01])\d\d)[-/M](?P<m>[01]\d)",
    r"(?P<m>[01]?\d)/(?P<Y>(?:19|20)\d\d)",
    rf"{_MONTH}[-/ ]{_YEAR}",
)
_DATES = {
    "dmy": rf"{_DAY}{_MARK}{_M}{_AGAIN}{_YEAR}{_OF_DAY}",
    "mdy": rf"{_M}{_MARK}{_DAY}{_AGAIN}{_YEAR}{_OF_DAY}",
    "ymd": rf"(?P<y>\d\d){_MARK}{_M}{_AGAIN}{_DAY}{_OF_DAY}",
}
_TIME_OF_DAY = rf"(?=\d\d?(?::\d\d|\.\d\d\.\d\d)){_CLOCK}"
_DIRECTIVES = {name: f"%{name}" for name in "AYyBmdHMSp"} | {"f": "%.f", "z": "%#z"}
_INTERVAL_END = re.compile(r"(?<=^.{10})([^/]*)/(?:\d{4}-|P).*")

ORDERS = tuple(_DATES)
CLOCK = "clock"
QUARTER = r"((?:19|20)\d\d)[- ]?Q"


def looks_like_time(cell: str) -> bool:
    cell = _INTERVAL_END.sub(r"\1", cell)
    return _any_time().fullmatch(cell) is not None


def needs_order(cell: str) -> bool:
    """Whether the cell alone does not say which of its numbers is the day."""
    return re.match(r"(?:[A-Za-z]{3,9},? )?\d\d?[-/.] ?\d\d?[-/.]|\d\d?:", cell) is not None


def format_of(cell: str, order: str) -> str | None:
    if (found := _match(cell, order)) is None:
        return None
    parts = [(*found.span(name), name) for name, text in found.groupdict().items() if text and name in _DIRECTIVES]
    written, at = "", 0
    for start, end, name in sorted(parts):
        written += cell[at:start] + ("%I" if name == "H" and found["p"] else _DIRECTIVES[name])
        at = end
    return written + cell[at:]


def offset_of(cell: str, order: str) -> int | None:
    """Minutes ahead of UTC, if the cell says."""
    found = _match(_INTERVAL_END.sub(r"\1", cell), order)
    parts = found.groupdict() if found else {}
    if not (zone := parts.get("z")):
        return 0 if parts.get("utc") else None
    return (60 * int(zone[1:3]) + int(zone[3:].lstrip(":") or 0)) * (-1 if zone[0] == "-" else 1)


def _match(cell: str, order: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(cell) for pattern in _patterns(order))), None)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


def _patterns(order: str) -> "map[re.Pattern[str]]":
    """Compiled one by one, since the first nearly always matches."""
    if order == CLOCK:
        return map(_compiled, [_TIME_OF_DAY])
    return map(_compiled, (_WEEKDAY + date for date in (*([_DATES[order]] if order else []), *_DATES_OF_ANY_ORDER)))


@cache
def _any_time() -> re.Pattern[str]:
    dates = "|".join(date.replace(_OF_DAY, "") for date in (*_DATES_OF_ANY_ORDER, _DATES["dmy"]))
    pattern = f"{_WEEKDAY}(?:{dates}){_OF_DAY}|{_TIME_OF_DAY}|{QUARTER}[1-4]".replace("(?P=mark)", "[-/.]")
    return _compiled(re.sub(r"\(\?P<\w+>", "(?:", pattern))
