"""Summaries as plain text for a terminal. Users' text is escaped, and never read as markup."""

import re
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

Summary = dict[str, Any]

# Control characters, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_PROBLEMS = 3
_MOST_NAMES = 4
_MOST_CENTRE_COLUMNS = 6
_MOST_CENTRES = 12


def printable(text: object) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def scan_text(summary: Summary) -> str:
    listing = _events(summary) if summary.get("events") else _findings(summary)
    learned = [*_method(summary["method"], summary["reference"]), *_centres(summary["method"])]
    return page(
        [*reading_lines(summary), *_set_aside(summary), *problem_lines(summary)],
        learned,
        _verdict(summary),
        listing,
    )


def inspection_text(summary: Summary) -> str:
    return page(reading_lines(summary), _columns(summary), problem_lines(summary, 20))


def model_text(summary: Summary) -> str:
    kind = "series" if summary["series"] else "table"
    each = f", one for each {summary['by']}" if summary["by"] else ""
    head = f"A model of a {kind}{each}, at a false-alarm rate of {percent(summary['false_alarm_rate'])}."
    method = summary["method"]
    return page([head, *_method(method, summary["reference"]), *_set_aside(summary)], _centres(method))


def fit_text(summary: Summary) -> str:
    return page([*reading_lines(summary), *problem_lines(summary)], model_text(summary).splitlines())


def model_inspection_text(summary: Summary) -> str:
    return page(model_text(summary).splitlines(), _columns(summary))


def aligned(header: list[str], rows: Iterable[Iterable[object]]) -> list[str]:
    """A table whose last column may run on."""
    cells = [header, *([printable("" if cell is None else cell) for cell in row] for row in rows)]
    widths = [max(len(row[j]) for row in cells) for j in range(len(header))]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def page(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(_fitted(printable(line)) for line in lines) for lines in paragraphs if lines)


def _fitted(line: str) -> str:
    """Wrapped to the terminal; a table's line continues under its last column."""
    width = shutil.get_terminal_size((120, 24)).columns
    last_column = line.rfind("  ") + 2 if line.startswith("  ") else 2
    return textwrap.fill(line, width, subsequent_indent=" " * min(last_column, width // 2), break_on_hyphens=False)


def counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def short(text: object, most: int = 32) -> str:
    text = str(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(short, names[:_MOST_NAMES])) + more


def _when(time: object) -> str:
    return re.sub(r"(?<=\d\d:\d\d):00(?![.\d])", "", str(time).replace("T", " "), count=1)


def reading_lines(summary: Summary) -> list[str]:
    scored = sum(column["role"] == "feature" for column in summary["columns"])
    line = f"Read {summary['source']}: {counted(summary['rows'], 'row')}, {counted(scored, 'column')} to score"
    if summary["time"]:
        line += f", from {_when(summary['time']['first'])} to {_when(summary['time']['last'])}"
    elif summary["series"]:
        line += ", in time order"
    if summary["by"]:
        line += f", by {summary['by']}"
    notes = "; ".join(summary["notes"])
    return [line + ".", *([f"Noted: {notes}."] if notes else [])]


def _set_aside(summary: Summary) -> list[str]:
    by_reason = defaultdict(list)
    for column in summary["columns"]:
        if column["role"] not in ("feature", "time", "group"):
            by_reason[column["reason"]].append(column["name"])
    parts = [f"{_some(names)} ({reason})" for reason, names in by_reason.items()]
    return [f"Not scored: {'; '.join(parts)}."] if parts else []


def _columns(summary: Summary) -> list[str]:
    rows = ([short(c["name"]), c["type"], c["role"], f"{c['missing']:,}", c["reason"]] for c in summary["columns"])
    return aligned(["column", "type", "role", "missing", "why"], rows)


def problem_lines(summary: Summary, most: int = _MOST_PROBLEMS) -> list[str]:
    problems = summary["problems"]
    lines = [(f"Line {p['line']}: " if p["line"] else "Problem: ") + p["message"] for p in problems[:most]]
    if len(problems) > most:
        lines.append(f"And {counted(len(problems) - most, 'more problem')}; --json lists them.")
    return lines


def _method(method: Summary, reference: bool) -> list[str]:
    if not method["models"]:
        return []
    facts = [_fact(name, fact) for name, fact in method["learned"].items() if fact and _is_brief(fact)]
    line = f"Method {method['name']}" + (f" ({', '.join(facts)})" if facts else "")
    if method["models"] > 1:
        line += f", {method['models']:,} models"
    sample = f"a sample of {method['fitted_rows']:,} of " if method["fitted_rows"] < method["training_rows"] else ""
    line += f", fitted on {sample}{method['training_rows']:,} {'normal rows' if reference else 'rows, no reference'}"
    if wild := method["wild_values"]:
        line += f"; {counted(sum(wild.values()), 'wild value')} in {_some(list(wild))} left out of the fit"
    return [line + "."]


def _is_brief(fact: object) -> bool:
    return isinstance(fact, int | float | str) or (isinstance(fact, list) and isinstance(fact[0], str))


def _fact(name: str, fact: object) -> str:
    if isinstance(fact, list):
        fact = " and ".join(fact)
    return f"{name.replace('_', ' ').replace('wcss', 'WCSS')}: {f'{fact:,.7g}' if isinstance(fact, float) else fact}"


def _centres(method: Summary) -> list[str]:
    learned = method.get("learned", {})
    if "centres" not in learned:
        return []
    names = list(learned["centres"][0])
    shown = names[:_MOST_CENTRE_COLUMNS]
    rows = (
        [
            number,
            f"{size:,}",
            *(f"{v:,.4g}" if isinstance(v := centre[n], float) else short(v, 14) for n in shown),
        ]
        for number, (size, centre) in enumerate(zip(learned["sizes"], learned["centres"], strict=True))
    )
    table = aligned(["cluster", "rows", *(printable(short(name, 14)) for name in shown)], rows)
    cut = len(names) > len(shown) or len(table) > _MOST_CENTRES + 1
    return table[: _MOST_CENTRES + 1] + ["  (--json has every centre in full)"] * cut


def _verdict(summary: Summary) -> list[str]:
    chance = summary["expected_by_chance"]
    by_chance = "less than 1" if chance < 1 else f"about {chance:,.0f}"
    flagged = f"{counted(summary['flagged'], 'row')} flagged"
    if summary.get("event_count"):
        flagged += f", in {counted(summary['event_count'], 'event')}"
    line = (
        f"{summary['verdict'].capitalize()}: {flagged}; chance alone would give {by_chance} "
        f"(false-alarm rate {percent(summary['false_alarm_rate'])})."
    )
    if summary["verdict"] == "unusual" and summary["flagged"] < 1.5 * chance:
        line += " The worst, though, are far beyond chance."
    unjudged = summary["not_judged"]
    return [line + (f" {unjudged:,} rows had too little history to judge." if unjudged > 1 else "")]


def _findings(summary: Summary) -> list[str]:
    findings = summary["findings"]
    if not findings:
        return []
    places = [key for key in ("row", "line", "time", "group", "cluster") if key in findings[0]]
    ids = list(findings[0]["ids"])[:1]
    rows = (
        [
            *(_when(finding[key]) if key == "time" else short(finding[key]) for key in places),
            *(short(finding["ids"][name], 20) for name in ids),
            f"{finding['score']:.5g}",
            f"{finding['p_value']:.1g}",
            "yes" if finding["is_anomaly"] else "no",
            finding["reason"] + (f" ({finding['copies']:,} identical rows)" if finding["copies"] > 1 else ""),
        ]
        for finding in findings
    )
    return aligned([*places, *(printable(short(name, 20)) for name in ids), "score", "p", "flag", "why"], rows)


def _account(event: Summary) -> str:
    lead = event.get("warning_lead_rows")
    return event["reason"] + (f" (warned {counted(lead, 'row')} before)" if lead else "")


def _events(summary: Summary) -> list[str]:
    extra = [key for key in ("group", "kind") if key in summary["events"][0]]
    rows = (
        [_when(event["start"]), _when(event["end"]), *(short(event[key]) for key in extra), _account(event)]
        for event in summary["events"]
    )
    more = summary["event_count"] - len(summary["events"])
    rest = [f"  (and {counted(more, 'lesser event')}; --events writes them all)"] if more else []
    return aligned([*(("from", "to") if summary["time"] else ("from row", "to row")), *extra, "why"], rows) + rest
