"""What a scan found."""

from amiss.report.text.layout import aligned, page
from amiss.report.text.model import centre_lines, method_lines
from amiss.report.text.reading import problem_lines, reading_lines, set_aside_lines
from amiss.report.words import Summary, counted, percent, printable, short, when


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
            *(when(finding[key]) if key == "time" else short(finding[key]) for key in places),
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
        [when(event["start"]), when(event["end"]), *(short(event[key]) for key in extra), _account(event)]
        for event in summary["events"]
    )
    more = summary["event_count"] - len(summary["events"])
    rest = [f"  (and {counted(more, 'lesser event')}; --events writes them all)"] if more else []
    return aligned([*(("from", "to") if summary["time"] else ("from row", "to row")), *extra, "why"], rows) + rest
