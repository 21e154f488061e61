import ast
from pathlib import Path

import amiss

# From the top down, as in docs/architecture.md. What is not listed lies below them all.
LAYERS = [
    "__main__",
    "cli",
    "detector spark evaluation watching samples",
    "scanning inspection",
    "fitting",
    "model",
    "findings drift streaming",
    "large",
    "report",
    "explaining",
    "storage",
    "scoring",
    "calibration",
    "columns",
    "methods",
    "accelerating clustering neural populations soft_scale",
    "kernels",
    "reading",
]


def depth(module):
    return next((number for number, layer in enumerate(LAYERS) if module in layer.split()), len(LAYERS))


def imports_at_run_time(node):
    if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("amiss."):
        yield node.module.split(".")[1]
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_at_run_time(child)


def test_imports_point_one_way():
    root = Path(amiss.__file__).parent
    upward = {
        (str(file.relative_to(root)), imported)
        for file in root.rglob("*.py")
        for imported in imports_at_run_time(ast.parse(file.read_text()))
        if file != root / "__init__.py" and depth(imported) < depth(file.relative_to(root).with_suffix("").parts[0])
    }
    assert not upward
