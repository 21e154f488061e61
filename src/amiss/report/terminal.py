"""Summaries as plain text that fits a terminal."""

import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterable

from amiss.report.words import DIFFERS_THROUGHOUT, Summary, counted, percent, printable, short, some_of, when

_MOST_PROBLEMS = 3
_MOST_CENTRE_COLUMNS = 6
_MOST_CENTRES = 12
_MOST_COLUMNS = 10
_MOST_LABELS = 4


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


def model_text(summary: Summary) -> str:
    kind = "series" if summary["series"] else "table"
    each = f", one for each {summary['by']}" if summary["by"] else ""
    head = f"A model of a {kind}{each}, at a false-alarm rate of {percent(summary['false_alarm_rate'])}."
    method = summary["method"]
    return page([head, *method_lines(method, summary["reference"]), *set_aside_lines(summary)], centre_lines(method))


def fit_text(summary: Summary) -> str:
    return page([*reading_lines(summary), *problem_lines(summary)], model_text(summary).splitlines())


def model_inspection_text(summary: Summary) -> str:
    return page(model_text(summary).splitlines(), column_lines(summary))


def method_lines(method: Summary, reference: bool) -> list[str]:
    if not method["models"]:
        return []
    facts = [_fact(name, fact) for name, fact in method["learned"].items() if fact and _is_brief(fact)]
    line = f"Method {method['name']}" + (f" ({', '.join(facts)})" if facts else "")
    if method["models"] > 1:
        line += f", {method['models']:,} models"
    sample = f"a sample of {method['fitted_rows']:,} of " if method["fitted_rows"] < method["training_rows"] else ""
    line += f", fitted on {sample}{method['training_rows']:,} {'normal rows' if reference else 'rows, no reference'}"
    if wild := method["wild_values"]:
        line += f"; {counted(sum(wild.values()), 'wild value')} in {some_of(list(wild))} left out of the fit"
    if left_out := method["left_out"]:
        line += f"; {counted(left_out, 'row')} that clearly stood apart left out of the reference"
    return [line + "."]


def _is_brief(fact: object) -> bool:
    return isinstance(fact, int | float | str) or (isinstance(fact, list) and isinstance(fact[0], str))


def _fact(name: str, fact: object) -> str:
    if isinstance(fact, list):
        fact = " and ".join(fact)
    return f"{name.replace('_', ' ').replace('wcss', 'WCSS')}: {f'{fact:,.7g}' if isinstance(fact, float) else fact}"


def centre_lines(method: Summary) -> list[str]:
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


def scan_text(summary: Summary) -> str:
    listing = _events(summary) if summary.get("events") else _findings(summary)
    learned = [*method_lines(summary["method"], summary["reference"]), *centre_lines(summary["method"])]
    return page(
        [*reading_lines(summary), *set_aside_lines(summary), *problem_lines(summary)],
        learned,
        _verdict(summary),
        listing,
    )


def _verdict(summary: Summary) -> list[str]:
    chance = summary["expected_by_chance"]
    by_chance = "less than 1" if chance < 1 else f"about {chance:,.0f}"
    verdict, flagged = summary["verdict"].capitalize(), f"{counted(summary['flagged'], 'row')} flagged"
    if summary["flagged"] and summary["verdict"] != "unusual":
        verdict, flagged = "Nothing clear", f"{counted(summary['flagged'], 'row')} worth a look"
    if summary.get("event_count"):
        flagged += f", in {counted(summary['event_count'], 'event')}"
    rate = percent(summary["false_alarm_rate"])
    line = f"{verdict}: {flagged}; chance alone would give {by_chance} (false-alarm rate {rate})."
    if clear := summary["clear"]:
        line += f" {counted(clear, 'row')} {'is' if clear == 1 else 'are'} clear."
    elif summary["verdict"] == "unusual":
        line += " No single row is clear."
    unjudged = summary["not_judged"]
    line += f" {unjudged:,} rows had too little history to judge." if unjudged > 1 else ""
    return [line, *[DIFFERS_THROUGHOUT] * summary["differs_throughout"]]


def _findings(summary: Summary) -> list[str]:
    findings = summary["findings"]
    if not findings:
        return []
    places = [key for key in ("row", "line", "time", "group", "cluster") if key in findings[0]]
    ids = list(findings[0]["ids"])[:1]
    rows = (
        [
            *(when(finding[key]) if key == "time" else short(finding[key]) for key in places),
            *(short(finding["ids"][name], 20) for name in ids),
            f"{finding['score']:.5g}",
            f"{finding['p_value']:.1g}",
            finding["severity"] or "no",
            finding["reason"] + (f" ({finding['copies']:,} identical rows)" if finding["copies"] > 1 else ""),
        ]
        for finding in findings
    )
    return aligned([*places, *(printable(short(name, 20)) for name in ids), "score", "p", "flag", "why"], rows)


def _account(event: Summary) -> str:
    lead = event.get("warning_lead_rows")
    return event["reason"] + (f" (warned {counted(lead, 'row')} before)" if lead else "")


def _events(summary: Summary) -> list[str]:
    extra = [key for key in ("group", "severity", "kind") if key in summary["events"][0]]
    rows = (
        [when(event["start"]), when(event["end"]), *(short(event[key]) for key in extra), _account(event)]
        for event in summary["events"]
    )
    more = summary["event_count"] - len(summary["events"])
    rest = [f"  (and {counted(more, 'lesser event')}; --events writes them all)"] if more else []
    return aligned([*(("from", "to") if summary["time"] else ("from row", "to row")), *extra, "why"], rows) + rest


def drift_verdict(summary: Summary) -> str:
    if not summary["drifted"]:
        return "No drift: the model suits this data."
    if summary["error_rose"]:
        return "Drifted: the model fits this data worse than normal data. Fit again if the change is expected."
    return "Drifted: some columns have moved, though the model's error has not clearly risen."


def drift_text(summary: Summary) -> str:
    evidence = f"Clearest shift: p = {summary['p_value']:.1g}, effect size {summary['effect_size']:.2f} (0.2 counts)."
    names = {"training": "training rows", "held_out": "held-out normal rows", "new": "this data"}
    rows = [[names[key], f"{error:.4g}"] for key, error in summary["errors"].items() if error is not None]
    errors = [*aligned(["error on", summary["error_kind"]], rows), f"The error ratio is {summary['error_ratio']:.3g}."]
    if summary["overfitted"]:
        errors.append("The model is overfitted: it fits its training rows much better than other normal rows.")
    moved = summary["moved"]
    table = aligned(
        ["column", "effect", "change"],
        ([short(m["column"]), f"{m['effect_size']:.2f}", m["change"]] for m in moved[:_MOST_COLUMNS]),
    )
    if len(moved) > _MOST_COLUMNS:
        table.append(f"  (and {len(moved) - _MOST_COLUMNS} more; --json lists them)")
    head = [*reading_lines(summary), *problem_lines(summary)]
    return page(head, [drift_verdict(summary), evidence], errors, table if moved else [])


def evaluation_text(summary: Summary) -> str:
    """The methods are listed by average precision, best first."""
    results = summary["methods"]
    header = ["method", "ROC-AUC", "avg precision", "precision", "recall", "false alarms"]
    header += ["events caught", "delay (rows)"] * summary["series"] + ["seconds"]
    return page(
        [*reading_lines(summary), *problem_lines(summary), *_setting(summary)],
        aligned(header, (_measure_cells(result, summary["series"]) for result in best_first(summary))),
        [f"{result['method']} could not run: {result['problem']}" for result in results if result["problem"]],
    )


def best_first(summary: Summary) -> list[Summary]:
    """The results of the methods that could run."""
    ran = (result for result in summary["methods"] if not result["problem"])
    return sorted(ran, key=lambda result: -result["average_precision"])


def _setting(summary: Summary) -> list[str]:
    normal = ", ".join(repr(short(label)) for label in summary["normal"][:_MOST_LABELS])
    share = summary["anomalies"] / summary["labelled"]
    labels = f"Normal is {normal}; the other labels mark {counted(summary['anomalies'], 'row')} ({percent(share)})"
    if unlabelled := summary["rows"] - summary["labelled"]:
        labels += f"; {counted(unlabelled, 'row')} without a label left out of the measures"
    against = "Against normal rows" if summary["reference"] else "Without a reference"
    return [
        labels + ".",
        f"{against}, flagging at a false-alarm rate of {percent(summary['false_alarm_rate'])}. "
        f"Guessing gives ROC-AUC 0.5 and average precision {share:.3f}.",
    ]


def _measure_cells(result: Summary, series: bool) -> list[str]:
    cells = [
        result["method"],
        f"{result['roc_auc']:.3f}",
        f"{result['average_precision']:.3f}",
        f"{result['precision']:.3f}" if result["flagged"] else "-",
        f"{result['recall']:.3f}",
        percent(result["false_alarm_rate"]),
    ]
    if series:
        delay = "-" if result["delay"] is None else f"{result['delay']:,.1f}"
        cells += [f"{result['events_caught']:,} of {result['events']:,}", delay]
    return [*cells, f"{result['seconds']:.2f}"]
