"""`shared.neural` and its benchmark must run on a GPU host with Python 3.12 and no bioinfuse installation."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
SHARED = ROOT / "shared/src/bioinfuse/shared"
MODULE_PATHS = [
    *sorted((SHARED / "neural").glob("*.py")),
    *(SHARED / name for name in ("__init__.py", "errors.py")),
    *(ROOT / "benchmarks" / name for name in ("__init__.py", "harness.py", "train.py")),
]
# huggingface_hub and safetensors are dependencies of transformers.
LIBRARIES = {"accelerate", "huggingface_hub", "numpy", "pyarrow", "safetensors", "torch", "transformers"}
PROJECT_MODULES = ("bioinfuse.shared.neural", "bioinfuse.shared.errors", "benchmarks.harness")

for_each_module = pytest.mark.parametrize("path", MODULE_PATHS, ids=lambda path: str(path.relative_to(ROOT)))


def find_forward_references(tree):
    """Yield annotation names that refer to the enclosing or a later class: a NameError before Python 3.14."""
    class_ends = {node.name: node.end_lineno for node in tree.body if isinstance(node, ast.ClassDef)}
    for node in ast.walk(tree):
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            for name in ast.walk(annotation):
                if isinstance(name, ast.Name) and name.lineno <= class_ends.get(name.id, 0):
                    yield name.id


def test_forward_reference_is_detected():
    assert list(find_forward_references(ast.parse("class Node:\n    parent: Node | None"))) == ["Node"]


@for_each_module
def test_module_is_valid_python_3_12(path):
    tree = ast.parse(path.read_bytes(), feature_version=(3, 12))
    assert not list(find_forward_references(tree))


@for_each_module
def test_module_imports_only_available_libraries(path):
    statements = ast.parse(path.read_bytes()).body
    modules = {node.module for node in statements if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in statements if isinstance(node, ast.Import) for alias in node.names}
    packages = {name.partition(".")[0] for name in modules if not name.startswith(PROJECT_MODULES)}
    assert packages <= LIBRARIES | sys.stdlib_module_names
