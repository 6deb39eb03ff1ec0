"""Prints the job reference, `docs/jobs.md`, from the specs' schemas."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bioinfuse.gateway import canvases
from bioinfuse.gateway.plan import KINDS
from bioinfuse.shared.runtime.plugins import import_submodules

FILES = {
    "one": "file",
    "table": "file or directory",
    "many": "files",
    "named": "named files",
    "folder": "model directory",
    "model": "hub name or model",
}
TYPES = {"string": "text", "boolean": "true or false", "integer": "whole number", "object": "mapping"}


def render_reference() -> str:
    import_submodules(canvases)
    lines = [Path(__file__).with_name("reference.md").read_text(encoding="utf-8")]
    for kind, (spec, _) in sorted(KINDS.items()):
        if spec.__module__.startswith("bioinfuse."):
            schema = spec.model_json_schema()
            lines += [
                f"## `{kind}`\n",
                f"{inspect.getdoc(spec)}\n",
                "| Field | Takes | Default | Meaning |",
                "|---|---|---|---|",
            ]
            lines += [*_render_rows(schema, schema.get("$defs", {})), ""]
    return "\n".join(lines)


def _render_rows(schema: dict[str, Any], definitions: dict[str, Any], prefix: str = "") -> Iterator[str]:
    required = schema.get("required", [])
    for name, field in sorted(
        schema["properties"].items(), key=lambda item: (item[0] not in required, "x-file" not in str(item[1]))
    ):
        if not prefix and name in ("kind", "seed"):
            continue
        default = field.get("default")
        default_text = (
            ""
            if default in (None, [], {}) or "$ref" in field
            else f"`{json.dumps(default).replace(chr(34), '')}`"
        )
        description = field.get("description", "").replace("|", r"\|").replace("\n", " ")
        default_text = "required" if name in required else default_text
        yield f"| `{prefix}{name}` | {_describe_type(field, definitions)} | {default_text} | {description} |"
        for inner in (field, field.get("items", {}), *field.get("anyOf", [])):
            if "properties" in (nested := _resolve_reference(inner, definitions)):
                yield from _render_rows(nested, definitions, f"{prefix}{name}.")


def _resolve_reference(field: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    return dict(definitions[field["$ref"].rpartition("/")[2]]) if "$ref" in field else field


def _describe_type(field: dict[str, Any], definitions: dict[str, Any]) -> str:
    field = _resolve_reference(field, definitions)
    if "x-file" in field and {"type": "boolean"} in field.get("anyOf", []):
        return f"true, false or {FILES[field['x-file']]}"
    if "x-file" in field:
        return (
            "list of " * (field["x-file"] == "model" and field.get("type") == "array")
            + FILES[field["x-file"]]
        )
    if "anyOf" in field:
        return " or ".join(
            dict.fromkeys(
                _describe_type(option, definitions)
                for option in field["anyOf"]
                if option.get("type") != "null"
            )
        )
    if "enum" in field or "const" in field:
        return ", ".join(f"`{choice}`" for choice in field.get("enum", [field.get("const")]))
    if field.get("type") == "array":
        return f"list of {_describe_type(field.get('items', {}), definitions)}"
    bounds = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "to", "exclusiveMaximum": "below"}
    kind = field.get("type", "value")
    return " ".join(
        [TYPES.get(kind, kind), *(f"{word} {field[key]:,}" for key, word in bounds.items() if key in field)]
    )


if __name__ == "__main__":
    print(render_reference(), end="")
