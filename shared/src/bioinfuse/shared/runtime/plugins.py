"""Imports the modules that register job kinds and steps, including those in `BIOINFUSE_PLUGINS`."""

import pkgutil
from importlib import import_module
from types import ModuleType


def import_submodules(package: ModuleType) -> None:
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")


def import_plugins(names: str) -> list[ModuleType]:
    return [import_module(name.strip()) for name in names.split(",") if name.strip()]
