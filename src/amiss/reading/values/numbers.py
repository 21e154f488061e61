"""Numbers as people write them: 1.234,5 and $1,234.50, 12 %, (7) and 7-."""

import re

import polars as pl

OTHER_MARK = {".": ",", ",": "."}
EXACT_UP_TO = 2**53
"""Beyond this, neighbouring whole numbers are the same float."""

_SIGN = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪%‰]|EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč|°[CF]?)"
_SPACER = "[ '’\u00a0\u202f\u2009]"
_DIGITS = rf"(?:(?:\d{{1,3}}(?:(?:[.,]|{_SPACER})\d{{2,3}})*(?:[.,]|{_SPACER})\d{{3}}|\d+)(?:[.,]\d+|\.)?|[.,]\d+)"
_NUMBER = re.compile(
    rf"(?:{_SIGN}\s?)?[-+−–(]?\s?(?:{_SIGN}\s?)?{_DIGITS}(?:[eE][-+−]?\d+)?(?:\s?{_SIGN})?[-)]?(?:\s?{_SIGN})?"
    r"|[-+]?(?i:inf|infinity)"
)
_UNDRESSING = (
    (rf"\s*{_SIGN}\s*", ""),
    ("[−–]", "-"),
    (r"^\((.*)\)$", "-${1}"),
    (r"^(.*\d)\s?-$", "-${1}"),
    (r"^([-+])\s", "${1}"),
    (rf"{_SPACER}(\d\d\d)\b", "${1}"),
)
_END = r"(?:[^\d.,]|$)"


def looks_like_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def to_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Int64 if every number is written as a whole one, else Float64. Null where a cell is no number."""
    bare = _bare(text, mark)
    numbers = bare.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        dressed = (numbers.is_null() & text.is_not_null()).arg_true()
        cells = pl.lit(text.gather(dressed)).str.replace_all("[²³¹½¼¾]", "?").str.normalize("NFKC").str.strip_chars()
        for pattern, replacement in _UNDRESSING:
            cells = cells.str.replace_all(pattern, replacement)
        bare = bare.clone().scatter(dressed, _bare(pl.select(cells).to_series(), mark))
        numbers = bare.cast(pl.Float64, strict=False)
    numbers = numbers.fill_nan(None)
    if (numbers == numbers.floor()).all():
        whole = bare.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == numbers.null_count() else numbers
    return numbers


def decimal_mark(numbers: pl.Series) -> str:
    """The mark that these cells prove, or "" if none does: 1,234 could be either."""
    votes = {mark: int(numbers.str.contains(_proof_of(mark)).sum()) for mark in OTHER_MARK}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else ""


def doubtful_mark(numbers: pl.Series) -> str:
    """Of cells that prove no decimal mark: the mark that they have all the same, if any."""
    return next((mark for mark in ",." if numbers.str.contains(rf"\d\{mark}\d").any()), "")


def groups_thousands(numbers: pl.Series, mark: str) -> bool:
    """What keeps the zero of 1,250 as a decimal would not write 776 without any."""
    small = numbers.filter(numbers.str.contains(r"^[1-9]\d{0,2}$"))
    return small.n_unique() > 1 and numbers.str.contains(rf"\{mark}\d\d0$").any()


def lone_groups(text: pl.Series, mark: str) -> pl.Series:
    """Which cells are like 20.141 where the decimal mark is a comma: thousands, or a fraction in the other style."""
    return text.str.contains(rf"^[^\d.,]*[1-9]\d{{0,2}}\{OTHER_MARK[mark]}\d{{3}}[^\d.,]*$").fill_null(False)


def are_long_ids(text: pl.Series, numbers: pl.Series) -> bool:
    """Whether `numbers` are floats only because `text` has too many digits, and not for a few wild values."""
    if not numbers.dtype.is_float() or not (is_long := numbers.abs() > EXACT_UP_TO).any():
        return False
    if not text.filter(numbers.is_not_null()).str.contains(r"^\s*[-+]?\d+\s*$").all():
        return False
    long = text.filter(is_long)
    return len(long) > numbers.count() / 2 or 1 < long.n_unique() < len(long)


def exactly(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """`numbers`; or if a float has lost digits of any, all as text in the way that a whole number is printed."""
    if not numbers.dtype.is_float() or not (numbers.abs() > EXACT_UP_TO).any():
        return numbers
    digits = text.str.strip_chars().str.replace(r"^\+?(-?)0*(\d+)(?:\.0*)?$", "${1}${2}")
    return digits.set(numbers.is_null(), None)


def _proof_of(mark: str) -> str:
    point, other = f"\\{mark}", f"\\{OTHER_MARK[mark]}"
    not_a_group_before = rf"(?:(?:^|[^\d.,])0?|\d{{4}}|\d{_SPACER}\d{{3}}){point}\d"
    not_a_group_after = rf"{point}(?:\d\d?|\d{{4,}}){_END}|{point}\d+[eE]"
    return rf"{not_a_group_before}|{not_a_group_after}|{other}\d{{2,3}}[.,]\d"


def _bare(text: pl.Series, mark: str) -> pl.Series:
    """Without thousands separators, and with a decimal point."""
    other = OTHER_MARK[mark]
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}(?:\{other}\d{{2,3}})*\{other}\d{{3}}(?:\{mark}\d*)?$")
    if grouped.any():
        text = text.str.replace_all(other, "", literal=True).zip_with(grouped, text)
    return text.str.replace(",", ".", literal=True) if mark == "," else text
