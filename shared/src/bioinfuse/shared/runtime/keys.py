"""A step's key: a hash of everything that could change its result."""

import hashlib
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from bioinfuse.shared.runtime.artifacts import Artifact, compute_fingerprint
from bioinfuse.shared.runtime.code_dependencies import find_dependencies, list_imports, list_service_modules
from bioinfuse.shared.runtime.jobs import JobRecord, PlannedStep
from bioinfuse.shared.runtime.plugins import import_plugins
from bioinfuse.shared.runtime.queues import QUEUES


def compute_step_key(
    step: PlannedStep, inputs: Mapping[str, Artifact], versions: Mapping[str, str], job: JobRecord
) -> str:
    def replace_refs_with_digests(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: replace_refs_with_digests(item) for name, item in value.items()}
        if isinstance(value, list):
            return [replace_refs_with_digests(item) for item in value]
        return {"input": inputs[value].digest} if isinstance(value, str) and value in inputs else value

    parameters = replace_refs_with_digests(step.parameters)
    # Owners share no results, since a result's lineage names its first owner's files.
    return compute_fingerprint([step.task, parameters, versions, job.id if step.external else job.owner])


@cache
def read_libraries(queue: str) -> dict[str, str]:
    """Return the installed versions of Python and of the libraries that the queue's service requires."""
    versions, extras = {"python": platform.python_version()}, [QUEUES[queue]]
    requirements = [
        match
        for requirement in metadata.requires("bioinfuse") or []
        if (match := re.fullmatch(r"""([\w.-]+)(?:\[(.*)\])?.*extra == ['"](.*)['"]""", requirement))
    ]
    # The runtime's libraries move bytes, and cannot change a result.
    runtime = {match[1] for match in requirements if match[3] == "runtime"}
    for extra in extras:
        for name, included, _ in (match.groups("") for match in requirements if match[3] == extra):
            if name == "bioinfuse":
                extras += included.split(",")
            elif name not in runtime:
                with suppress(metadata.PackageNotFoundError):
                    versions[name] = metadata.version(name)
    return dict(sorted(versions.items()))


def get_versions(task: str, libraries: Mapping[str, str], plugins: str = "") -> dict[str, str]:
    """Return the hash of the code that `task` depends on, and those of `libraries` that it may use."""
    code_hash, unused = _analyze_task(task, plugins)
    return {name: version for name, version in libraries.items() if _get_import_name(name) not in unused} | {
        "code": code_hash
    }


def _get_import_name(distribution: str) -> str:
    return distribution.lower().removeprefix("python-").removesuffix("-cpu").replace("-", "_")


@cache
def _hash_file(path: Path) -> str:
    return f"{path.name} {hashlib.sha256(path.read_bytes()).hexdigest()}"


@cache
def _analyze_task(task: str, plugins: str) -> tuple[str, set[str]]:
    """Return the code hash, and the libraries that only the service's other steps import."""
    service = QUEUES[task.partition(".")[0]]
    plugin_files = tuple(Path(module.__file__ or "") for module in import_plugins(plugins))
    dependencies = find_dependencies(service, task, plugin_files)
    code_hash = compute_fingerprint([dependencies.definitions, sorted(map(_hash_file, dependencies.files))])
    imports = {
        name.partition(".")[0].lower()
        for path in list_service_modules(service)
        for name in list_imports(path)
    }
    return code_hash[:16], imports - dependencies.imports - {
        "numpy",
        "scipy",
    }  # most libraries compute with these
