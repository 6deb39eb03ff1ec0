"""Reads a job file, and finds the files that its fields name."""

import glob
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from bioinfuse.client.errors import Refused

MAX_BYTES = 2 * 2**20
MAX_YAML_NODES = 200_000
# Web pages and word processors put these where YAML needs a plain space: in the indentation, or after ":" or
# "-".
_MISPLACED_SPACE = re.compile(r"^(?:[ -]*|[^#\n:]*: *)[\u00a0\u2002-\u200b\u202f\u3000]", re.M)


class _Loader(yaml.SafeLoader):
    """Rejects duplicate keys, of which PyYAML would silently keep the last."""

    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases can multiply a small file into a huge job, so count the nodes as they will be expanded."""
        pending, node_count = [node], 0
        while pending:
            children = current.value if isinstance(current := pending.pop(), yaml.CollectionNode) else []
            pending += [
                item for child in children for item in (child if isinstance(child, tuple) else [child])
            ]
            node_count += 1 + len(children) + (len(current.value) // 100 if not children else 0)
            if node_count > MAX_YAML_NODES:
                raise ValueError(
                    f"with its aliases (*name) expanded, it exceeds the limit of {MAX_YAML_NODES:,} values"
                )
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f'"{key.value}" is given twice', problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# Only JSON's literals are resolved. YAML 1.1 would read `no` as false, 010 as 8 and 1:3 as 63.
_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern in {
    "null": "(?i:null)|~|",
    "bool": "(?i:true|false)",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)\.[0-9]+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f'"{key}" is given twice')
        mapping[key] = value
    return mapping


def read_job_file(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Refused(f"{path} is over 2 MB, the limit for a job file. It should only name its data.")
        data = path.read_bytes()
        text = data.decode(errors="replace")
        if match := _MISPLACED_SPACE.search(text):
            raise Refused(
                f"{path}, line {text.count(chr(10), 0, match.end()) + 1}: found a non-breaking space "
                f"(U+{ord(match[0][-1]):04X}). Replace it with a plain space."
            )
        is_json = path.suffix.lower() == ".json"
        spec = (
            json.loads(data, object_pairs_hook=_reject_duplicate_keys)
            if is_json
            else yaml.load(data, _Loader)
        )
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refused(f"{path}{line}: {error.problem}. A job file is YAML, indented with spaces.") from None
    except yaml.reader.ReaderError, UnicodeError:
        raise Refused(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise Refused(f"{path}: {error}.") from None
    if not isinstance(spec, dict):
        raise Refused(f"{path} is not a job. A job file has lines such as `kind: cohort-study`.")
    return spec


def get_file_fields(schema: dict[str, Any]) -> dict[str, str]:
    """The fields of a kind that take files, each with its shape: one, many, named, directory or model."""
    return {
        name: option["x-file"]
        for name, field in schema["properties"].items()
        for option in (field, *field.get("anyOf", []))
        if "x-file" in option
    }


def is_reference(value: object) -> bool:
    """Return whether `value` is a reference that the gateway resolves, such as `builtin:heart`."""
    return isinstance(value, str) and value.startswith(("artifact:", "builtin:", "job:", "kegg:"))


def locate_file(name: str | Path, base: Path) -> Path:
    path = base / Path(name).expanduser()
    if not path.exists():
        raise Refused(f"there is no file {path}." + (" Download it first." if "://" in str(name) else ""))
    return path


def expand_paths(name: str | Path, base: Path) -> list[Path]:
    """Expand a file name, glob pattern or directory to a sorted list of files."""
    path = base / Path(name).expanduser()
    if path.exists() or not glob.has_magic(str(name)):
        matches = [locate_file(name, base)]
    else:
        pattern = str(Path(name).expanduser())
        matches = [base / match for match in sorted(glob.glob(pattern, root_dir=base, recursive=True))]  # noqa: PTH207
    files = list(dict.fromkeys(file for match in matches for file in list_visible_files(match)))
    if not files:
        raise Refused(f"no file matches {path}.")
    return files


def list_visible_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not child.name.startswith((".", "~$")) and child.name not in (
            "Thumbs.db",
            "desktop.ini",
            "__MACOSX",
        ):
            yield from list_visible_files(child)
