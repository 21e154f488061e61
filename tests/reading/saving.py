"""Writes one table in the many ways that people save it."""

import gzip
import random
from datetime import datetime, timedelta

import polars as pl

TIME_FORMATS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M",
    "%d.%m.%Y %H:%M",
    "%d/%m/%y %H:%M:%S",
    "%m/%d/%Y %I:%M %p",
    "%d-%b-%Y %H:%M",
    "%B %d, %Y %H:%M",
    "%Y/%m/%d %H",
]


def clean_table(seed, rows=40):
    rng = random.Random(seed)
    start = datetime(2021, rng.randint(1, 12), rng.randint(1, 28))
    return pl.DataFrame(
        {
            "time": [start + timedelta(hours=3 * row) for row in range(rows)],
            "place": [rng.choice(["Zürich", "Oslo", "San José"]) for _ in range(rows)],
            "amount": [round(rng.uniform(-5000, 90_000), 2) for _ in range(rows)],
            "count": [rng.randint(0, 3000) for _ in range(rows)],
            "share": [None if rng.random() < 0.1 else round(rng.uniform(0, 99), 1) for _ in range(rows)],
        }
    )


def saved_somehow(table, seed):
    """The bytes, the line of each row, and whether there is a header."""
    rng = random.Random(seed)
    separator, mark = rng.choice([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", "."), (" ", ".")])
    group = rng.choice(["", "", " ", "'", "." if mark == "," else ","])
    money = rng.choice(["{}", "{}", "${}", "{} €"])
    negative = rng.choice(["-{}", "-{}", "({})", "{}-"])
    missing = rng.choice(["?", "n/a", "***", "NA", "NaN"] + [""] * (separator != " "))
    time_format, percent = rng.choice(TIME_FORMATS), rng.choice(["", "%"])
    quote_all, trailing = rng.random() < 0.2, separator * (rng.random() < 0.2)

    def number(value, decimals):
        return f"{value:,.{decimals}f}".translate({ord(","): group, ord("."): mark})

    def line(cells):
        return separator.join(f'"{cell}"' if quote_all or separator in cell else cell for cell in cells) + trailing

    has_header = rng.random() < 0.85
    lines = rng.choice([[], [], ["Monthly report", ""], ["# exported by a logger", "# version 2, build 7"]]).copy()
    if has_header:
        lines.append("# " * (rng.random() < 0.15 and not quote_all) + line(table.columns))
        lines += [line(["UTC", "-", "EUR", "1/h", "%"])] * (rng.random() < 0.2)
    numbers = []
    for time, place, amount, count, share in table.iter_rows():
        amount = (negative if amount < 0 else "{}").format(money.format(number(abs(amount), 2)))
        share = missing if share is None else number(share, 1) + percent
        lines.append(line([time.strftime(time_format), place, amount, number(count, 0), share]))
        numbers.append(len(lines))
        lines += [rng.choice(["", separator * 4, "# restarted"])] * (rng.random() < 0.01)
    lines += rng.choice([[], [], [line(["Total", "-", "123", "456", "7"])], ["", "Source: the plant's own records"]])
    text = rng.choice(["\n", "\r\n", "\r"]).join([*lines, ""][: len(lines) + rng.randint(0, 1)])
    data = text.encode(rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"]))
    return gzip.compress(data) if rng.random() < 0.2 else data, numbers, has_header
