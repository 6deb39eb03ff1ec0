"""The files that pass between a study's steps."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file
lazy import pyarrow.parquet as pq
lazy from scipy import sparse

from bioinfuse.shared.cohort import Cohort, Mapping
from bioinfuse.shared.cohort.cells import Categorical
from bioinfuse.shared.cohort.codes import CodeSets
from bioinfuse.trainer.cohort.features import NodeVectors
from bioinfuse.trainer.cohort.model import ModelConfig
from bioinfuse.trainer.cohort.validation import FoldResult

_ARRAYS = ("numbers", "levels", "outcomes", "times", "groups")


def _save_parts(directory: Path, fields: Any, arrays: dict[str, np.ndarray]) -> None:
    directory.mkdir(parents=True)
    (directory / "fields.json").write_text(json.dumps(fields), encoding="utf-8")
    save_file(
        {name: np.ascontiguousarray(array) for name, array in arrays.items()},
        directory / "arrays.safetensors",
    )


def _load_parts(directory: Path) -> tuple[Any, dict[str, Any]]:
    return json.loads((directory / "fields.json").read_bytes()), load_file(directory / "arrays.safetensors")


def save_cohort(directory: Path, cohort: Cohort) -> None:
    arrays = {name: getattr(cohort, name) for name in _ARRAYS}
    for name, sets in cohort.code_sets.items():
        arrays |= {f"indices {name}": sets.matrix.indices, f"offsets {name}": sets.matrix.indptr}
    arrays |= {f"attribute {name}": cells.indices for name, cells in cohort.attributes.items()}
    fields = {
        "source": cohort.source,
        "mapping": cohort.mapping.model_dump(exclude_defaults=True),
        "vocabularies": {name: sets.vocabulary for name, sets in cohort.code_sets.items()},
        "attributes": {name: cells.names for name, cells in cohort.attributes.items()},
        "notes": cohort.notes,
        "source_row_count": cohort.source_row_count,
    }
    _save_parts(directory, fields, arrays)


def load_cohort(directory: Path) -> Cohort:
    fields, arrays = _load_parts(directory)
    code_sets = {}
    for name, vocabulary in fields["vocabularies"].items():
        indices, offsets = arrays[f"indices {name}"], arrays[f"offsets {name}"]
        matrix = sparse.csr_array(
            (np.ones(len(indices), np.float32), indices, offsets), (len(offsets) - 1, len(vocabulary))
        )
        code_sets[name] = CodeSets(vocabulary, matrix)
    return Cohort(
        fields["source"],
        Mapping.model_validate(fields["mapping"]),
        **{name: arrays[name] for name in _ARRAYS},
        code_sets=code_sets,
        attributes={
            name: Categorical(names, arrays[f"attribute {name}"])
            for name, names in fields["attributes"].items()
        },
        notes=tuple(fields["notes"]),
        source_row_count=fields["source_row_count"],
    )


def save_folds(directory: Path, folds: Sequence[FoldResult]) -> None:
    arrays: dict[str, np.ndarray] = {}
    for index, fold in enumerate(folds):
        arrays[f"{index} rows"] = fold.rows
        arrays |= {f"{index} selected {name}": values for name, values in fold.records.items()}
        arrays |= {f"{index} baseline {name}": values for name, values in fold.baseline_records.items()}
    _save_parts(
        directory,
        [(f.repeat, f.fold, f.config_scores, f.selected, list(f.records), f.predictions) for f in folds],
        arrays,
    )


def load_folds(directory: Path) -> list[FoldResult]:
    fields, arrays = _load_parts(directory)
    return [
        FoldResult(
            repeat,
            fold,
            [(ModelConfig(*config), scores) for config, scores in config_scores],
            ModelConfig(*selected),
            arrays[f"{index} rows"],
            {name: arrays[f"{index} selected {name}"] for name in names},
            {name: arrays[f"{index} baseline {name}"] for name in names},
            predictions,
        )
        for index, (repeat, fold, config_scores, selected, names, predictions) in enumerate(fields)
    ]


def read_vectors(path: Path) -> NodeVectors:
    """Read `embeddings.parquet`."""
    table = pq.ParquetFile(path).read()
    vectors = table["vector"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    return NodeVectors({node: row for row, node in enumerate(table["node"].to_pylist())}, vectors)
