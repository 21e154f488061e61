import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import amiss

ROOT = Path(amiss.__file__).parent
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in ROOT.rglob("*.py")
}
TREES = {module: ast.parse(file.read_text()) for module, file in FILES.items() if module != "__init__"}
# From the top down, as in docs/architecture.md. No package imports another of its own line.
LAYERS = [
    "__main__",
    "cli",
    "scikit_learn spark evaluation watching samples",
    "api",
    "model",
    "findings drift streaming",
    "fitting report",
    "explaining storage",
    "scoring",
    "columns",
    "methods",
    "calibration",
    "numerics reading",
    "options",
    "runtime",
    "errors version",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def imported(tree):
    """The modules of amiss, however and wherever they are imported; for type checking too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.removeprefix("amiss.") for alias in node.names if alias.name.startswith("amiss."))
        elif isinstance(node, ast.ImportFrom) and (node.level or node.module.partition(".")[0] == "amiss"):
            assert not node.level, "imports are absolute"
            for alias in node.names:
                if (module := f"{node.module}.{alias.name}".removeprefix("amiss.")) in FILES:
                    yield module
                else:
                    home = (
                        getattr(import_module("amiss"), alias.name).__module__
                        if node.module == "amiss"
                        else node.module
                    )
                    yield home.removeprefix("amiss.")


def upward(module, tree):
    own, others = module.partition(".")[0], {name.partition(".")[0] for name in imported(tree)}
    return {other for other in others - {own} if DEPTH[other] <= DEPTH[own]}


def test_imports_point_down():
    assert {module: found for module, tree in TREES.items() if (found := upward(module, tree))} == {}


@pytest.mark.parametrize(
    "line",
    [
        "from amiss import model",
        "from amiss import Model",
        "import amiss.model",
        "if TYPE_CHECKING: from amiss.model import Model",
    ],
)
def test_an_upward_import_is_caught_in_any_form(line):
    assert upward("scoring.scorer", ast.parse(line)) == {"model"}


def test_no_import_cycle():
    TopologicalSorter({module: set(imported(tree)) for module, tree in TREES.items()}).prepare()


def test_few_loose_modules():
    assert len(list(ROOT.glob("*.py"))) <= 8


def test_a_name_has_one_job():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        if FILES[module].stem != "__init__":
            homes[f"{FILES[module].stem}.py"].append(module)
        for node in tree.body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                homes[node.name].append(module)
    # A command, or its Spark version, does the job of the function that it is named after.
    shared = {
        name: found for name, found in homes.items() if sum(not m.startswith(("cli.", "spark.")) for m in found) > 1
    }
    assert shared == {}
