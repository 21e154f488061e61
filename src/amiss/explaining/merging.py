"""Summaries of the blocks of a large input, merged into one."""

from typing import Any

Summary = dict[str, Any]

_MOST_PROBLEMS = 1000


def merged_reading(earlier: Summary, later: Summary) -> Summary:
    if not earlier:
        return later
    spans = [summary["time"] for summary in (earlier, later) if summary["time"] and summary["time"]["first"]]
    time = {"first": min(s["first"] for s in spans), "last": max(s["last"] for s in spans)} if spans else None
    problems = earlier["problems"]
    problems = problems + [
        problem for problem in later["problems"][: _MOST_PROBLEMS - len(problems)] if problem not in problems
    ]
    notes = list(dict.fromkeys(earlier["notes"] + later["notes"]))
    return earlier | {"rows": earlier["rows"] + later["rows"], "time": time, "problems": problems, "notes": notes}
