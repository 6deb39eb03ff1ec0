"""Finds the source files and libraries that a step's function depends on, without importing them.

In the module that implements the step, only the definitions and imports that the function refers to count.
Any module that it imports counts whole, with everything that module imports.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

_IMPORT = re.compile(r"^[ \t]*(?:lazy )?(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.M)
_IMPLEMENTS = re.compile(r"^@implements\((?:\w+\.)*(\w+)\)", re.M)


@dataclass(frozen=True)
class Dependencies:
    definitions: str  # the source of the step's function and of the definitions that it uses in its module
    files: frozenset[Path]  # modules and their data files
    imports: frozenset[str]  # top-level names of third-party packages


@cache
def _read_source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def _find_module(name: str) -> Path | None:
    for root in import_module("bioinfuse").__path__ if name.startswith("bioinfuse.") else ():
        base = Path(root, *name.split(".")[1:])
        for path in (base / "__init__.py", base.with_suffix(".py")):
            if path.is_file():
                return path
    return None


@cache
def list_service_modules(service: str) -> list[Path]:
    packages = (_find_module(f"bioinfuse.{name}") for name in (service.replace("-", "_"), "shared"))
    return sorted(path for package in packages if package for path in package.parent.rglob("*.py"))


def _parse_imports(source: str) -> Iterator[str]:
    for package, names, module in _IMPORT.findall(source):
        if not package.startswith("bioinfuse."):
            yield package or module
            continue
        # `from package import name` is either a submodule or a name that the package itself defines.
        for name in re.findall(r"(\w+)(?: as \w+)?", names.partition("#")[0] if names[:1] != "(" else names):
            yield f"{package}.{name}" if _find_module(f"{package}.{name}") else package


@cache
def list_imports(path: Path) -> frozenset[str]:
    return frozenset(_parse_imports(_read_source(path)))


def _list_data_files(path: Path, source: str) -> Iterable[Path]:
    """A module that refers to its own location reads the files beside it, and the directories of data
    there.
    """
    for sibling in path.parent.iterdir() if "__file__" in source else ():
        if sibling.is_file() and sibling.suffix not in (".py", ".typed"):
            yield sibling
        elif sibling.is_dir() and sibling.name != "__pycache__" and not (sibling / "__init__.py").exists():
            yield from filter(Path.is_file, sibling.rglob("*"))


def _select_definitions(path: Path, contract: str) -> str:
    """Return the top-level statements that the contract's function needs, with one import for each name."""
    source = _read_source(path)
    lines, statements, pending = source.splitlines(), dict[str, list[tuple[str, ast.AST | None]]](), []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
            for alias in node.names:
                statements[(alias.asname or alias.name).partition(".")[0]] = [
                    (f"{prefix} {alias.name}", None)
                ]
            continue
        first_line = min(item.lineno for item in (node, *getattr(node, "decorator_list", ())))
        text = "\n".join(lines[first_line - 1 : node.end_lineno])
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        else:  # an assignment, or a statement that may modify any object that it mentions
            targets = [item for item in ast.walk(node) if isinstance(item, ast.Name)]
            names = [item.id for item in [t for t in targets if isinstance(t.ctx, ast.Store)] or targets]
        for name in names:
            statements.setdefault(name, []).append((text, node))
        if contract in _IMPLEMENTS.findall(text):
            pending += names
    selected: list[str] = []
    while pending:
        for text, definition in statements.pop(pending.pop(), ()):
            selected.append(text)
            pending += (
                [item.id for item in ast.walk(definition) if isinstance(item, ast.Name)] if definition else []
            )
    return "\n".join(selected)


@cache
def _index_implementations(service: str) -> dict[str, tuple[Path, str]]:
    return {
        contract.lower(): (path, contract)
        for path in list_service_modules(service)
        for contract in _IMPLEMENTS.findall(_read_source(path))
    }


@cache
def find_dependencies(service: str, task: str, plugin_files: tuple[Path, ...] = ()) -> Dependencies:
    """A step that is not implemented in `service` comes from a plugin, and depends on all of
    `plugin_files`.
    """
    definitions, files, imports = "", set[Path](), set[str]()
    if implementation := _index_implementations(service).get(task.partition(".")[2].replace("-", "")):
        definitions = _select_definitions(*implementation)
        files.update(_list_data_files(implementation[0], definitions))
        pending = list(_parse_imports(definitions))
    else:
        files.update(plugin_files)
        pending = [name for path in plugin_files for name in list_imports(path)]
    while pending:
        name = pending.pop()
        if (path := _find_module(name)) is None:
            imports.add(name.partition(".")[0].lower())
        elif path not in files:
            files.update([path, *_list_data_files(path, _read_source(path))])
            pending += list_imports(path)
    return Dependencies(definitions, frozenset(files), frozenset(imports))
