"""The format is what the parts declare, and a file holds all that its scores depend on."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pytest

import amiss
import amiss.model
import amiss.watching.checkpoint
from amiss.methods.registry import METHOD_PATHS, method_class
from amiss.runtime.saveable import PARTS, saved_fields
from amiss.storage.archive import packed
from tests.methods.registered import EVERY_METHOD, fitted, related_columns
from tests.storage.test_archive import rewrite


def test_tags_and_fields_are_those_of_the_format():
    """A change here needs a new format version and a migration."""
    list(map(method_class, METHOD_PATHS))
    declared = {tag: " ".join(sorted(saved_fields(cls))) for tag, cls in PARTS.items()}
    assert declared == json.loads(Path(__file__).with_name("format-2-fields.json").read_text())


def parts_in(plain):
    if isinstance(plain, dict) and "part" in plain:
        yield plain
    for item in plain.values() if isinstance(plain, dict) else plain if isinstance(plain, list) else ():
        yield from parts_in(item)


def loaded(model, content, path):
    model.save(path)
    rewrite(path, "content.json", lambda _: json.dumps(content).encode(), sign=True)
    return amiss.load(path)


@pytest.mark.parametrize("path", EVERY_METHOD)
def test_a_field_that_is_absent_or_of_another_type_is_refused_by_name(path, tmp_path):
    content = json.loads(packed(fitted(path))["content.json"])
    every = list(parts_in(content))
    for part in (
        every if "auto." in path else list(parts_in(every[0]["fields"]["scorers"]["dict"][""]["fields"]["method"]))
    ):
        fields = part["fields"]
        for name, value in list(fields.items()):
            del fields[name]
            with pytest.raises(amiss.AmissError, match=re.escape(f"{part['part']}.{name} is absent")):
                loaded(fitted(path), content, tmp_path / "m")
            fields[name] = {"dict": {"a": {"float": "nan"}}}
            if name not in ("init", "groups"):  # parameters that take anything
                with pytest.raises(amiss.AmissError, match="altered"):
                    loaded(fitted(path), content, tmp_path / "m")
            fields[name] = value


@pytest.mark.parametrize("path", [path for path in EVERY_METHOD if "auto." in path])
def test_an_array_of_another_shape_never_reaches_a_kernel(path, tmp_path):
    content = json.loads(packed(fitted(path))["content.json"])
    for part in parts_in(content):
        # Any number of these will do.
        free = {"score-tail": "knots", "states": "edges", "schedule": "open"}.get(part["part"])
        for name, value in part["fields"].items():
            if isinstance(value, dict) and value.get("shape", [0])[-1] and name != free:
                value["shape"][-1] -= 1
                with pytest.raises(amiss.AmissError, match="altered"):
                    loaded(fitted(path), content, tmp_path / "m")
                value["shape"][-1] += 1


@pytest.mark.parametrize(
    ("path", "field"),
    [("Distance", "knee_"), ("Distance", "floor_"), ("Forecast", "steepness"), ("Forecast", "level_weight")],
)
def test_constants_of_the_score_come_from_the_file(path, field, tmp_path):
    model, rows = fitted(next(own for own in METHOD_PATHS if own.endswith(path))), 1.5 * related_columns(200, seed=1)
    content = json.loads(packed(model)["content.json"])
    next(part for part in parts_in(content) if field in part["fields"])["fields"][field] /= 2
    assert not np.allclose(
        loaded(model, content, tmp_path / "m").scan(rows).rows["score"], model.scan(rows).rows["score"]
    )


def test_no_kernel_has_a_tuned_constant_of_its_own():
    """It would rescore saved models when it changed. Those allowed only guard against rounding and slow numbers."""
    named = {
        node.targets[0].id
        for file in Path(amiss.__file__).parent.rglob("kernels/*.py")
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.Assign) and re.search(r"\d\.\d|\de-?\d|\d / ", ast.unparse(node.value))
    }
    assert named == {"_TINY", "_WORN"}
