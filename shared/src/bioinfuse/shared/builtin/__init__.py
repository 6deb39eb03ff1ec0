"""The files that ship with bioinfuse: `NAME.ext`, or the model directory `NAME`, is `builtin:NAME`."""

from difflib import get_close_matches
from pathlib import Path

from bioinfuse.shared.errors import InputError


def list_builtin_files() -> dict[str, Path]:
    files = sorted(Path(__file__).parent.iterdir())
    return {file.name.split(".")[0]: file for file in files if file.name[0].islower()}


def get_builtin_path(name: str) -> Path:
    files = list_builtin_files()
    if name not in files:
        choices = ", ".join(f"builtin:{choice}" for choice in get_close_matches(name, files) or files)
        raise InputError(f"There is no builtin:{name}. Try one of {choices}.")
    return files[name]
