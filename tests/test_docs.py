"""Runs the README's and the docs' snippets in the demo's folder. Blocks marked `text` need more than that."""

import os
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

from amiss.cli import app
from amiss.runtime.saveable import PARTS
from amiss.samples import write_samples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def without_example_parts():
    yield
    for tag in [tag for tag, part in PARTS.items() if not part.__module__.startswith("amiss.")]:
        del PARTS[tag]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, cli, without_example_parts):
    write_samples(Path())
    names = {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else []:
            words = shlex.split(line, comments=True)
            if words[0] == "amiss":
                assert cli(*words[1:]).status == 0, line
            elif "|" in words:
                path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
                subprocess.run(line, shell=True, check=True, capture_output=True, env=os.environ | {"PATH": path})
            else:
                assert_exists(words)


def assert_exists(words):
    """Setting up, the benchmarks and the examples are too slow for here; the examples have tests of their own."""
    match words:
        case ["make", target]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text()
        case ["python", "-m", module, *_]:
            assert find_spec(module)
        case ["python", script, *_]:
            assert (ROOT / script).is_file()
        case _:
            assert words[:2] == ["pip", "install"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_has_every_command_and_flag():
    reference = (ROOT / "docs" / "reference.md").read_text()
    for name, command in typer.main.get_command(app).commands.items():
        for word in (f"amiss {name}", *(flag for option in command.params for flag in option.opts if flag[0] == "-")):
            assert word in reference
