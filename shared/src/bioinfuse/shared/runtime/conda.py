"""Downloads conda-forge packages into the user's cache, without requiring conda."""

import asyncio
import shutil
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from filelock import FileLock

from bioinfuse.shared.errors import UserFacingError
from bioinfuse.shared.runtime.settings import Settings

CHANNEL = "conda-forge"


def fetch_program(package: str, program: str) -> Path:
    """Return `program` from the PATH, or else install `package` with its dependencies."""
    if path_match := shutil.which(program):
        return Path(path_match)

    async def install_package(directory: Path) -> None:
        import rattler

        records = await rattler.solve([CHANNEL], [package], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(
            records, directory, cache_dir=directory.parent / "packages", show_progress=False
        )

    return _populate_cache(package, install_package) / "bin" / program


def fetch_data(package: str, version: str) -> Path:
    """Return the directory of a noarch package, extracted without its dependencies."""

    async def unpack_package(directory: Path) -> None:
        import rattler
        from rattler.package_streaming import download_and_extract

        query_results = await rattler.Gateway().query(
            [CHANNEL], ["noarch"], [f"{package} =={version}"], recursive=False
        )
        record = max(
            (record for records in query_results for record in records),
            key=lambda record: record.build_number,
        )
        await download_and_extract(rattler.Client(), record.url, directory, record.sha256)

    return _populate_cache(f"{package}-{version}", unpack_package)


def _populate_cache(name: str, populate: Callable[[Path], Coroutine[Any, Any, None]]) -> Path:
    directory = Settings().cache / "conda" / name
    complete_marker = directory / ".complete"
    if complete_marker.exists():
        return directory
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.parent / f"{name}.lock"):
        if not complete_marker.exists():
            shutil.rmtree(directory, ignore_errors=True)
            try:
                with ThreadPoolExecutor(1) as executor:  # a notebook's thread already runs an event loop
                    executor.submit(asyncio.run, populate(directory)).result()
            except Exception as error:
                raise UserFacingError(f"Could not fetch {name} from {CHANNEL}: {error}") from error
            complete_marker.touch()
    return directory
