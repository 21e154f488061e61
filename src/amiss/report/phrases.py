"""The page's sentences, for a reader who must decide what to do."""

import math
import re
from datetime import datetime
from typing import Any

from amiss.explaining.summary import NOTHING_UNUSUAL
from amiss.report.words import DIFFERS_THROUGHOUT, Summary, counted, short

_CLEARLY_MORE = 5
_KINDS = {"outage": "Outage", "stuck": "Stuck sensor", "new group": "Not in the model"}


def headline(summary: Summary) -> str:
    count, noun = (summary["event_count"], "period") if summary["series"] else (summary["flagged"], "row")
    if summary["verdict"] == NOTHING_UNUSUAL:
        return f"Nothing clear; {counted(count, noun)} worth a look" if summary["flagged"] else "Nothing unusual"
    return counted(count, f"unusual {noun}")


def verdict_sentences(summary: Summary) -> str:
    against = "the data known to be normal" if summary["reference"] else "the rest of the data"
    flagged, rows, chance = summary["flagged"], summary["rows"], summary["expected_by_chance"]
    by_chance = "fewer than one" if chance < 1 else f"about {chance:,.0f}"
    if not flagged:
        return f"None of the {rows:,} rows stands out from {against}."
    if summary["verdict"] == NOTHING_UNUSUAL:
        return (
            f"{flagged:,} of {rows:,} rows crossed the limit. Chance can explain that: it gives {by_chance} on average."
        )
    text = f"{flagged:,} of {rows:,} rows {'stands' if flagged == 1 else 'stand'} out from {against}."
    text += f" Chance alone would give {by_chance}"
    text += ", but none as far out as the worst." if summary["clear"] and flagged < _CLEARLY_MORE * chance else "."
    if 0 < summary["clear"] < flagged:
        text += f" {summary['clear']:,} {'is' if summary['clear'] == 1 else 'are'} clear."
    for worst in summary.get("events", [])[:1]:
        text += f" The {'worst ' * (summary['event_count'] > 1)}period is {period(worst, summary)}"
        text += f", mainly in {short(worst['columns'][0], 60)}." if worst["columns"] else "."
    return f"{text} {DIFFERS_THROUGHOUT}" if summary["differs_throughout"] else text


def may_be_chance(finding: Summary, place: int, summary: Summary) -> bool:
    """Whether chance would give over a fifth as many rows this far out, where it gives a good part of all flags."""
    few = summary["flagged"] < _CLEARLY_MORE * summary["expected_by_chance"]
    return few and finding["p_value"] * summary["rows"] > place / _CLEARLY_MORE


def rounded(number: float, digits: int = 4) -> str:
    return f"{float(f'{number:.{digits}g}'):,.10g}"


def period(event: Summary, summary: Summary) -> str:
    if summary["time"] is None:
        first, last = event["start_row"], event["end_row"]
        return f"row {first:,}" if first == last else f"rows {first:,} to {last:,}"
    start, end = event["start"], event["end"]
    if not isinstance(start, str) or not isinstance(end, str):
        name = next(short(column["name"]) for column in summary["columns"] if column["role"] == "time")
        return f"{name} {span(start, end)}"
    return span(start, end)


def span(start: Any, end: Any) -> str:
    """Times are ISO text or plain numbers. The date is said once where both ends share it."""
    if not isinstance(start, str) or not isinstance(end, str):
        return " to ".join(dict.fromkeys(f"{time:.12g}" for time in (start, end) if time is not None))
    first, last = (datetime.fromisoformat(time) for time in (start, end))
    days = [f"{time.day} {time:%b %Y}" for time in (first, last)]
    clocks = [f"{time:%H:%M:%S.%f}".rstrip("0").rstrip(".") for time in (first, last)]
    if all(re.fullmatch(r"\d\d:\d\d:00", clock) for clock in clocks):
        clocks = [clock[:5] for clock in clocks]
    if clocks == ["00:00", "00:00"]:
        return " to ".join(dict.fromkeys(days))
    if days[0] == days[1]:
        return f"{days[0]}, {' to '.join(dict.fromkeys(clocks))}"
    return f"{days[0]}, {clocks[0]} to {days[1]}, {clocks[1]}"


def rarity(p_value: float) -> str:
    """How often a normal row scores this high."""
    if p_value < 1e-6:
        return "rarer than 1 in a million normal rows"
    return "common in normal rows" if p_value > 0.2 else f"as rare as 1 in {rounded(1 / p_value, 2)} normal rows"


def kind(event: Summary) -> str:
    return _KINDS.get(event["kind"], "" if event["kind"] == "anomaly" else event["kind"].capitalize())


def percent_along(at: float) -> float:
    """Where to draw a value whose normal range runs from 0 to 1: the middle 40%, then ever more slowly outwards."""
    inside = min(max(at, 0), 1)
    return round(30 + 40 * inside + 27 * math.tanh((at - inside) * 40 / 27 / 2), 1)
