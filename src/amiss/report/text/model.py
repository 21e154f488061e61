"""What a model learned."""

from amiss.report.text.layout import aligned, page
from amiss.report.text.reading import column_lines, problem_lines, reading_lines, set_aside_lines
from amiss.report.words import Summary, counted, percent, printable, short, some_of

_MOST_CENTRE_COLUMNS = 6
_MOST_CENTRES = 12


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
