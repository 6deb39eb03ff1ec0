"""The marker file that identifies a directory as a bioinfuse model."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bioinfuse.shared.errors import InputError

MARKER = "bioinfuse.json"


class ModelMarker(BaseModel, frozen=True):
    """`family` picks the predictor. `inputs` describes a table's columns, for forms.

    Each input is {"name", "type": "number" | "category", "values"?, "label"?, "example"?}.
    """

    family: str
    format: int
    inputs: list[dict[str, Any]] = []


def write_marker(directory: Path, marker: ModelMarker) -> None:
    (directory / MARKER).write_text(json.dumps(marker.model_dump(), indent=2), encoding="utf-8")


def parse_marker(text: bytes) -> ModelMarker:
    try:
        return ModelMarker.model_validate_json(text)
    except ValidationError:
        raise InputError(f"The model's {MARKER} is damaged. Download the model again.") from None


def read_marker(directory: Path, family: str, newest_format: int) -> ModelMarker:
    """Read the marker, rejecting a model of another `family` or with a format above `newest_format`."""
    if not (directory / MARKER).is_file():
        raise InputError(f"{directory.name} is not a bioinfuse model: it has no {MARKER}.")
    marker = parse_marker((directory / MARKER).read_bytes())
    if marker.family != family:
        raise InputError(f"{directory.name} is a {marker.family} model, and this needs a {family} model.")
    if marker.format > newest_format:
        raise InputError(
            f"{directory.name} has model format {marker.format}; this release reads up to {newest_format}. "
            "Upgrade bioinfuse."
        )
    return marker
