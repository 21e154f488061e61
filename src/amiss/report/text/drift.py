from amiss.report.text.layout import aligned, page
from amiss.report.text.reading import problem_lines, reading_lines
from amiss.report.words import Summary, short

_MOST_COLUMNS = 10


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
