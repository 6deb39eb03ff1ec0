"""Saves and loads a model directory: JSON, safetensors, and the classifier's own file.

Format 1 has a binary outcome and no codes. Format 2 adds `task`, `code_blocks` and the code tensors.
"""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save
lazy from scipy import sparse

from bioinfuse.shared.cohort import Mapping
from bioinfuse.shared.cohort.findings import Findings
from bioinfuse.shared.contracts.model_marker import ModelMarker, read_marker, write_marker
from bioinfuse.shared.errors import InputError
from bioinfuse.trainer.cohort.classifiers import CLASSIFIERS
from bioinfuse.trainer.cohort.code_features import CodeBlock, CodeEncoder, CodeExpander
from bioinfuse.trainer.cohort.encoding import Encoder, FeatureLayout
from bioinfuse.trainer.cohort.features import FeatureTransform
from bioinfuse.trainer.cohort.model import Model, ModelConfig
from bioinfuse.trainer.cohort.tasks import TASKS

FAMILY, FORMAT = "cohort", 2
INTENDED_USE = (
    "For research only. Not a medical device, and not for diagnosis or any decision about a patient."
)
# Tensor name in `features.safetensors` → attribute name.
_ENCODER_TENSORS = {
    "centres": "means",
    "scales": "scales",
    "lowest": "minimums",
    "highest": "maximums",
    "loadings": "loadings",
}
_FEATURE_TENSORS = {
    "kept": "passthrough_indices",
    "projection": "projection",
    "centroids": "centroids",
    "typical_distances": "mean_distances",
    "code_indices": "code_indices",
    "code_projection": "code_projection",
}


class _ModelCard(BaseModel):
    intended_use: str = INTENDED_USE
    cell: ModelConfig  # the key's name is part of model format 1
    threshold: float | None = None  # format 1 has only this of `task`
    task: dict[str, Any] = {}
    code_blocks: list[CodeBlock] = []


def save_model(model: Model, directory: Path) -> None:
    directory.mkdir()
    # A new patient outside the plausible range gets a warning in the prediction instead of an error.
    columns = {
        name: column.model_copy(update={"range": None}) for name, column in model.mapping.columns.items()
    }
    task = model.task.model_dump()
    card = _ModelCard(
        cell=model.config,
        threshold=task.pop("threshold", None),
        task=task,
        code_blocks=model.features.code_encoder.blocks,
    )
    documents = {
        "model.json": card.model_dump_json(indent=None if card.code_blocks else 1),
        "mapping.json": model.mapping.model_copy(update={"columns": columns}).model_dump_json(indent=1),
        "findings.json": model.findings.model_dump_json(exclude_defaults=True),
    }
    for name, document in documents.items():
        (directory / name).write_text(document, encoding="utf-8")
    arrays = {name: getattr(model.encoder, attribute) for name, attribute in _ENCODER_TENSORS.items()}
    arrays |= {name: getattr(model.features, attribute) for name, attribute in _FEATURE_TENSORS.items()}
    (directory / "features.safetensors").write_bytes(
        save({n: np.ascontiguousarray(a) for n, a in arrays.items()})
    )
    model.classifier.save(directory)
    write_marker(directory, ModelMarker(family=FAMILY, format=FORMAT, inputs=_describe_inputs(model)))


def load_model_mapping(directory: Path) -> Mapping:
    read_marker(directory, FAMILY, FORMAT)
    try:
        return Mapping.model_validate_json((directory / "mapping.json").read_bytes())
    except OSError, ValidationError:
        raise InputError(
            f"{directory.name}: the model's mapping.json is absent or damaged. Download it again."
        ) from None


def load_model(directory: Path) -> Model:
    mapping = load_model_mapping(directory)
    try:
        card = _ModelCard.model_validate_json((directory / "model.json").read_bytes())
        task = TASKS[mapping.outcome.type].model_validate(card.task | {"threshold": card.threshold})
        findings = Findings.model_validate_json((directory / "findings.json").read_bytes())
        arrays = load((directory / "features.safetensors").read_bytes())
        encoder = Encoder(FeatureLayout.from_mapping(mapping), *(arrays[name] for name in _ENCODER_TENSORS))
        expander = CodeExpander(findings.hierarchy if card.cell.features == "knowledge" else None)
        features = FeatureTransform(
            **{attribute: arrays[name] for name, attribute in _FEATURE_TENSORS.items() if name in arrays},
            code_encoder=CodeEncoder(expander, card.code_blocks),
        )
        classifier = CLASSIFIERS[card.cell.classifier].load(directory, task.width)
        codes = sparse.csr_array((1, features.code_encoder.width)) if card.code_blocks else None
        classifier.predict_scores(
            features.transform(np.zeros((1, len(encoder.layout.encoded_columns))) * encoder.scales, codes)
        )
    except (OSError, LookupError, TypeError, ValueError, ValidationError, SafetensorError) as error:
        raise InputError(
            f"{directory.name}: the model is incomplete or damaged ({type(error).__name__}). "
            "Download it again."
        ) from None
    return Model(card.cell, task, mapping, findings, encoder, features, classifier)


def _describe_inputs(model: Model) -> list[dict[str, Any]]:
    """Return the input form's fields. Examples are training means and modes, never a patient's row."""
    inputs, layout = [], model.encoder.layout
    for index, (name, column) in enumerate(model.mapping.columns.items()):
        means = model.encoder.means[(layout.column_indices == index) & ~layout.is_missing_indicator]
        label = model.mapping.get_label(name) + (f" ({column.unit})" if column.unit else "")
        field: dict[str, Any] = {"name": name, "type": column.type, "label": label}
        if column.type == "number":
            field["example"] = float(f"{means[0]:.2g}")
        elif column.type == "category":
            field |= {"values": list(column.values), "example": list(column.values)[means.argmax()]}
        else:
            blocks = [block for block in model.features.code_encoder.blocks if block.column == name]
            field["example"] = blocks[0].terms[int(np.argmin(blocks[0].weights))] if blocks else ""
        inputs.append(field)
    return inputs
