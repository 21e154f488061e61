from amiss.report.text.layout import aligned, page
from amiss.report.text.reading import problem_lines, reading_lines
from amiss.report.words import Summary, counted, percent, short

_MOST_LABELS = 4


def evaluation_text(summary: Summary) -> str:
    """The methods are listed by average precision, best first."""
    results = summary["methods"]
    header = ["method", "ROC-AUC", "avg precision", "precision", "recall", "false alarms"]
    header += ["events caught", "delay (rows)"] * summary["series"] + ["seconds"]
    return page(
        [*reading_lines(summary), *problem_lines(summary), *_setting(summary)],
        aligned(header, (_cells(result, summary["series"]) for result in best_first(summary))),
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


def _cells(result: Summary, series: bool) -> list[str]:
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
