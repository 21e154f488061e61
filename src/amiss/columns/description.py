"""How a table was read, as plain data: the start of every summary, and all of `inspect`."""

from collections import defaultdict
from typing import Any

from amiss.columns.recording import Recording
from amiss.columns.schema import Schema
from amiss.reading.table import MOST_PROBLEMS


def describe_reading(recording: Recording, schema: Schema) -> dict[str, Any]:
    table = recording.table
    return {
        "source": table.name,
        "rows": len(table),
        "series": schema.series,
        "time": _time_span(recording),
        "by": schema.by,
        "columns": describe_columns(schema),
        "notes": [*table.notes, *_sentinel_notes(schema)],
        "problems": [problem._asdict() for problem in table.problems],
    }


def merged_reading(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Of two parts of a large input."""
    if not earlier:
        return later
    spans = [summary["time"] for summary in (earlier, later) if summary["time"] and summary["time"]["first"]]
    time = {"first": min(s["first"] for s in spans), "last": max(s["last"] for s in spans)} if spans else None
    problems = earlier["problems"]
    problems = problems + [
        problem for problem in later["problems"][: MOST_PROBLEMS - len(problems)] if problem not in problems
    ]
    notes = list(dict.fromkeys(earlier["notes"] + later["notes"]))
    return earlier | {"rows": earlier["rows"] + later["rows"], "time": time, "problems": problems, "notes": notes}


def describe_columns(schema: Schema) -> list[dict[str, Any]]:
    shown = ("name", "type", "role", "reason", "missing")
    return [{key: getattr(column, key) for key in shown} for column in schema.columns]


def plain_time(time: Any) -> Any:
    return time.isoformat() if hasattr(time, "isoformat") else time


def _sentinel_notes(schema: Schema) -> list[str]:
    columns = defaultdict(list)
    for column in schema.columns:
        for code in column.sentinels:
            columns[code].append(column.name)
    places = {code: names[0] if len(names) == 1 else f"{len(names):,} columns" for code, names in columns.items()}
    return [f"{code:.7g} means missing in {place}" for code, place in places.items()]


def _time_span(recording: Recording) -> dict[str, Any] | None:
    if recording.time is None:
        return None
    return {"first": plain_time(recording.time.min()), "last": plain_time(recording.time.max())}
