"""How a table was read."""

from collections import defaultdict

from amiss.report.text.layout import aligned, page
from amiss.report.words import Summary, counted, short, some_of, when

_MOST_PROBLEMS = 3


def inspection_text(summary: Summary) -> str:
    return page(reading_lines(summary), column_lines(summary), problem_lines(summary, 20))


def reading_lines(summary: Summary) -> list[str]:
    scored = sum(column["role"] == "feature" for column in summary["columns"])
    line = f"Read {summary['source']}: {counted(summary['rows'], 'row')}, {counted(scored, 'column')} to score"
    if summary["time"]:
        line += f", from {when(summary['time']['first'])} to {when(summary['time']['last'])}"
    elif summary["series"]:
        line += ", in time order"
    if summary["by"]:
        line += f", by {summary['by']}"
    notes = "; ".join(summary["notes"])
    return [line + ".", *([f"Noted: {notes}."] if notes else [])]


def problem_lines(summary: Summary, most: int = _MOST_PROBLEMS) -> list[str]:
    problems = summary["problems"]
    lines = [(f"Line {p['line']}: " if p["line"] else "Problem: ") + p["message"] for p in problems[:most]]
    if len(problems) > most:
        lines.append(f"And {counted(len(problems) - most, 'more problem')}; --json lists them.")
    return lines


def set_aside_lines(summary: Summary) -> list[str]:
    by_reason = defaultdict(list)
    for column in summary["columns"]:
        if column["role"] not in ("feature", "time", "group"):
            by_reason[column["reason"]].append(column["name"])
    parts = [f"{some_of(names)} ({reason})" for reason, names in by_reason.items()]
    return [f"Not scored: {'; '.join(parts)}."] if parts else []


def column_lines(summary: Summary) -> list[str]:
    rows = ([short(c["name"]), c["type"], c["role"], f"{c['missing']:,}", c["reason"]] for c in summary["columns"])
    return aligned(["column", "type", "role", "missing", "why"], rows)
