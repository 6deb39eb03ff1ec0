"""The contract of every `ColumnType`."""

import numpy as np
import pytest

from bioinfuse.shared.cohort import COLUMN_TYPES, Mapping, read_cohort
from bioinfuse.trainer.cohort.encoding import FeatureLayout
from tests.support.cohorts import write_columns

CELLS = {
    "number": ["1.5", "<2", "7", "1.50", "NA"],
    "category": ["red", "green", "blue", "RED", "NA"],
    "code": ["HP:0000001", "HP:0000002", "HP:0000003", "hp_0000001", "NA"],
    "code_list": ["HP:0000001;HP:0000002", "HP:0000002", "HP:0000003", "HP:0000002, HP:0000001", "NA"],
}


def list_row_nodes(cohort):
    sets = cohort.code_sets.get("a")
    nodes = COLUMN_TYPES[cohort.mapping.columns["a"].type].list_nodes(cohort.mapping.columns["a"], sets)
    indices = [
        sets.get_indices(row) if sets else [level] * (level >= 0)
        for row, (level,) in enumerate(cohort.levels.tolist())
    ]
    return [{nodes[index] for index in row} for row in indices]


@pytest.mark.parametrize("name", COLUMN_TYPES)
def test_equal_cells_share_nodes_in_any_table_and_missing_cells_have_none(tmp_path, name):
    mapping = Mapping(
        outcome={"column": "y", "positive": "1", "negative": "0"}, columns={"a": {"type": name}}
    )
    cohort = read_cohort(write_columns(tmp_path / "t.csv", {"a": CELLS[name], "y": np.ones(5)}), mapping)
    nodes = list_row_nodes(cohort)
    assert nodes[0] == nodes[3] != nodes[2]
    assert nodes[4] == set()
    other = read_cohort(write_columns(tmp_path / "o.csv", {"a": CELLS[name][2:3], "y": [1]}), cohort.mapping)
    assert list_row_nodes(other) == nodes[2:3]
    assert (
        COLUMN_TYPES[name].has_codes
        == bool(cohort.code_sets)
        != bool(FeatureLayout.from_mapping(cohort.mapping).encoded_columns)
    )
