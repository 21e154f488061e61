"""Options that several commands share. Each group turns its flags into the library's keywords."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

from amiss.errors import AmissError
from amiss.methods.registry import METHOD_NAMES
from amiss.options import BINARY_CODES, CATEGORICAL_CODES, DEVICES, READING_KEYWORDS, SCALES

if TYPE_CHECKING:
    from amiss.model import Model

Keywords = dict[str, Any]
Command = Callable[..., Any]

Files = Annotated[list[str], Argument(metavar="FILE...", help="The data; - reads standard input.")]
AsJson = Annotated[bool, Option("--json", help="Print the summary as one JSON object.")]
Reference = Annotated[list[str] | None, Option(metavar="NORMAL...", help="Files known to be normal, to judge against.")]
Report = Annotated[Path | None, Option(metavar="F.html", help="Write a one-page report that opens offline.")]
ModelFile = Annotated[Path | None, Option("--model", metavar="M.amiss", help="A saved model to judge against.")]


def _option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


def reading(
    sheet: Annotated[str | None, _option("NAME", "A workbook's sheet; by default the fullest.")] = None,
    query: Annotated[str | None, _option("SQL", "What to read from a database.")] = None,
    encoding: Annotated[str | None, _option("NAME", "The text encoding, if not UTF-8, UTF-16 or cp1252.")] = None,
    date_order: Annotated[str | None, _option("ORDER", "dmy, mdy or ymd, where dates are ambiguous.")] = None,
    decimal: Annotated[str | None, _option("MARK", "The decimal mark, . or , where numbers are ambiguous.")] = None,
) -> Keywords:
    return {"sheet": sheet, "query": query, "encoding": encoding, "date_order": date_order, "decimal": decimal}


def roles(
    time: Annotated[str | None, _option("COLUMN", "A series, by this column.")] = None,
    ordered: Annotated[bool, Option("--ordered", help="A series, in row order.")] = False,
    no_time: Annotated[bool, Option("--no-time", help="A plain table, whatever dates it has.")] = False,
    timezone: Annotated[str | None, _option("ZONE", "Where a series was recorded, like Europe/Berlin.")] = None,
    by: Annotated[str | None, _option("COLUMN", "One model for each machine, site or person.")] = None,
    columns: Annotated[list[str] | None, _option("A,B", "Score these columns and no others.")] = None,
    ignore: Annotated[list[str] | None, _option("A,B", "Do not score these columns.")] = None,
    ordinal: Annotated[list[str] | None, _option("COLUMN=LOW,MID,HIGH", "An ordered category.")] = None,
) -> Keywords:
    if (time is not None) + ordered + no_time > 1:
        raise AmissError("--time, --ordered and --no-time contradict each other. Give one.")
    orders = {name: levels.split(",") for name, levels in _pairs("--ordinal", ordinal).items()}
    return {
        "time": ordered if ordered or no_time else time,
        "timezone": timezone,
        "by": by,
        "columns": columns,
        "ignore": ignore,
        "ordinal": orders or None,
    }


def modelling(
    method: Annotated[str | None, _option("NAME", f"{', '.join(METHOD_NAMES)}. By default auto.")] = None,
    parameters: Annotated[list[str] | None, _option("KEY=VALUE", "A parameter of the method.", "--set")] = None,
    false_alarm_rate: Annotated[
        float | None,
        _option("R", "Share of normal rows that may be flagged: 0.01 with a reference, else 0.001."),
    ] = None,
    scale: Annotated[str | None, _option("HOW", f"{', '.join(SCALES)}.")] = None,
    categorical: Annotated[str | None, _option("HOW", f"{', '.join(CATEGORICAL_CODES)}.")] = None,
    binary: Annotated[str | None, _option("HOW", f"{', '.join(BINARY_CODES)}.")] = None,
    window: Annotated[int | None, _option("ROWS", "Judge a series by windows of this many rows.")] = None,
    seed: Annotated[int | None, _option("N", "Covers every random choice. By default 0.")] = None,
    device: Annotated[str | None, _option("WHERE", f"{', '.join(DEVICES)}.")] = None,
) -> Keywords:
    values = {key: _value(text) for key, text in _pairs("--set", parameters).items()}
    return {
        "method": method,
        "parameters": values or None,
        "false_alarm_rate": false_alarm_rate,
        "scale": scale,
        "categorical": categorical,
        "binary": binary,
        "window": window,
        "seed": seed,
        "device": device,
    }


def with_options(*groups: Callable[..., Keywords]) -> Callable[[Command], Command]:
    """Adds the groups' flags to a command, which gets those that were given as its `keywords`."""

    def decorate(command: Command) -> Command:
        own = {name: p for name, p in inspect.signature(command).parameters.items() if name != "keywords"}
        # A command's own option replaces a group's of the same name.
        flags = {g: {n: p for n, p in inspect.signature(g).parameters.items() if n not in own} for g in groups}

        @functools.wraps(command)
        def run(**given: Any) -> Any:
            keywords: Keywords = {}
            for group, names in flags.items():
                keywords |= group(**{name: given.pop(name) for name in names})
            return command(keywords={k: v for k, v in keywords.items() if v is not None}, **given)

        every = [*own.values(), *(flag for group in flags.values() for flag in group.values())]
        run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return run

    return decorate


class WithReferences(TyperCommand):
    """`--reference a.csv b.csv` names two files, as a shell's `normal*.csv` does. The files before it are the data."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [option for option in self.params if isinstance(option, TyperOption) and not option.is_flag]
        takes_value = {flag for option in options for flag in option.opts}
        before, adjoining, later = list[int](), list[int](), list[int]()
        files, words = before, iter(enumerate(args))
        for at, word in words:
            if word == "--":
                later += [at for at, _ in words] * (not before)
            elif word.startswith("-") and word != "-":
                files = adjoining if word.partition("=")[0] == "--reference" else before if files is before else later
                if word in takes_value:
                    next(words, None)
            else:
                files.append(at)
        if not before and not later and len(adjoining) == 1:
            adjoining = []  # as in `--reference normal.csv today.csv`
        if (before and later) or (adjoining and not before and not later):
            doubtful = args[(later or adjoining)[-1]]
            raise AmissError(f"{doubtful!r} could be data or normal data. Name the data first, then --reference.")
        spelled = [f"--reference={word}" if at in adjoining else word for at, word in enumerate(args)]
        return super().parse_args(ctx, spelled)


def for_saved_model(model: "Model", keywords: Keywords) -> Keywords:
    """The keywords that a fitted model takes. Any other flag may only repeat what the model holds."""
    schema = model.schema
    scored = {column.name for column in schema.features}
    time = next((column.name for column in schema.with_role("time")), schema.series)
    held = vars(model.settings) | {"method": model.summary()["method"]["name"], "by": schema.by, "time": time}
    taken = {name: value for name, value in keywords.items() if name in (*READING_KEYWORDS, "false_alarm_rate")}
    for name in keywords.keys() - taken.keys():
        given = keywords[name]
        if name == "ignore" and scored.isdisjoint([*given, *",".join(given).split(",")]):
            continue
        if given != held.get(name) and (name, given) != ("time", schema.series):
            flag = "--set" if name == "parameters" else f"--{name.replace('_', '-')}"
            raise AmissError(f"A saved model has its own settings. Leave out {flag}, or fit again.")
    return taken


def _pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    for text in given or ():
        if "=" not in text:
            raise AmissError(f"{flag} {text!r} has no value. Write it as NAME=VALUE.")
    return dict(text.split("=", 1) for text in given or ())


def _value(text: str) -> Any:
    spelled = {"none": "null", "true": "true", "false": "false"}.get(text.lower(), text)
    for form in (spelled, f"0{text}" if text.startswith(".") else f"[{text.strip('()')}]"):
        try:
            return json.loads(form)
        except ValueError:
            continue
    return text
