"""Import scispaCy, downloading its pinned wheel into the cache if it is not installed.

It cannot be a declared dependency, because its metadata excludes current Python and NumPy releases. The
modules used here are pure Python and import only spaCy and pysbd.
"""

import subprocess
import sys
import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from zipfile import ZipFile

from filelock import FileLock

from bioinfuse.shared.errors import UserFacingError
from bioinfuse.shared.runtime.settings import Settings

VERSION = "0.6.2"
WHEEL_SHA256 = "4a4d38948c95e7233a31bc42751336f4fda0da3a554dd5f29197a2d2eef42452"
PIP_OPTIONS = ("--no-deps", "--ignore-requires-python", "--only-binary=:all:")


@cache
def import_scispacy(module_name: str) -> ModuleType:
    """Return the module `scispacy.<module_name>`."""
    if find_spec("scispacy") is None:
        sys.path.append(str(fetch_wheel()))
    import_pysbd()
    return import_module(f"scispacy.{module_name}")


def import_pysbd() -> None:
    """Import pysbd without its SyntaxWarnings. Call before creating a spaCy pipeline, which imports it."""
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        import_module("pysbd")


def fetch_wheel() -> Path:
    """Return the cache directory of the unpacked wheel. pip applies the user's index configuration."""
    directory = Settings().cache / "wheels" / f"scispacy-{VERSION}"
    if directory.exists():
        return directory
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{directory}.lock"), TemporaryDirectory(dir=directory.parent) as download_directory:
        if not directory.exists():
            with ZipFile(_download_wheel(Path(download_directory))) as wheel:
                wheel.extractall(unpacked := Path(download_directory, "unpacked"))
            unpacked.rename(directory)
    return directory


def _download_wheel(directory: Path) -> Path:
    requirements = directory / "requirements.txt"
    requirements.write_text(f"scispacy=={VERSION} --hash=sha256:{WHEEL_SHA256}\n", encoding="utf-8")
    command = [sys.executable, "-m", "pip", "download", *PIP_OPTIONS, "--no-input", "--require-hashes"]
    result = subprocess.run(
        [*command, "-r", requirements, "-d", directory], capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        raise UserFacingError(
            f"Could not download scispaCy {VERSION}: {' '.join(result.stderr.split())[-500:]} Install it "
            f"where the text-miner runs: pip install {' '.join(PIP_OPTIONS[:2])} scispacy=={VERSION}"
        )
    return next(directory.glob("*.whl"))
