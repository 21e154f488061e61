"""The commands that repeat a run, as lines."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from amiss.methods.contract import Method
from amiss.options import Settings
from amiss.scoring.fitted import Fitted


def model_commands(model: Fitted, job: str, source: str, asked: Mapping[str, Any]) -> list[str]:
    """The command lines that repeat a use of this model."""
    reference = {"reference": model.source} if model.known_normal and "walk_forward" not in asked else {}
    saved = {"model": model._loaded_as} if model._loaded_as else {}
    options = _model_options(model.settings, model.every_scorer[0].own_method)
    return commands(job, source, {**reference, **asked, **saved}, options)


def _model_options(settings: Settings, method: Method) -> dict[str, Any]:
    """As keywords: what differs from the defaults, and always the method and the seed."""
    defaults, unset = asdict(Settings()), type(method)().get_params()
    changed = {name: value for name, value in asdict(settings).items() if value != defaults[name]}
    implied = unset | {name: changed[name] for name in ("window", "seed", "device") if name in changed}
    parameters = {
        name: value.tolist() if isinstance(value, np.ndarray) else value
        for name, value in method.get_params().items()
        if repr(value) not in (repr(unset[name]), repr(implied[name]))
    }
    return {"method": method.name, "parameters": parameters, **changed, "seed": settings.seed}


def commands(job: str, source: str, asked: Mapping[str, Any], fitted: Mapping[str, Any] | None = None) -> list[str]:
    """`fitted` are the options that made the model."""
    if "model" not in asked:
        return [_line([job, source], {**(fitted or {}), **asked})]
    own = {keyword: value for keyword, value in asked.items() if keyword != "reference"}
    making = _line(["fit", str(asked.get("reference", "NORMAL"))], {**(fitted or {}), "out": asked["model"]})
    return [f"# {making}", _line([job, source], own)]


def _line(start: list[str], options: Mapping[str, Any]) -> str:
    words = ["amiss", *start]
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if keyword == "time" and isinstance(value, bool):
            words.append("--ordered" if value else "--no-time")
        elif keyword == "parameters":
            words += [word for key, own in (value or {}).items() for word in ("--set", f"{key}={_spelled(own)}")]
        elif keyword == "ordinal":
            words += [word for key, levels in (value or {}).items() for word in (flag, f"{key}={','.join(levels)}")]
        elif isinstance(value, list | tuple):
            words += [word for each in value for word in (flag, str(each))]
        elif value is not None:
            words += [flag] if value is True else [flag, str(value)]
    return shlex.join(words)


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)
