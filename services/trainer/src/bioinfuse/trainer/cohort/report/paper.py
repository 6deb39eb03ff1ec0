"""The figures that Llugiqi, Ekaputra and Sabou published for the Cleveland table, for comparison."""

import csv
from pathlib import Path

import numpy as np

from bioinfuse.shared.builtin import get_builtin_path
from bioinfuse.shared.cohort import Cohort, read_cohort, read_mapping

CITATION = (
    "Llugiqi, Ekaputra and Sabou, “Leveraging Knowledge Graphs for Enhancing Machine Learning-based "
    "Heart Disease Prediction”"
)
CLEVELAND_ROWS, CLEVELAND_COLUMNS = 303, 13
# Table 1: logical axioms, classes, object properties, data properties.
GRAPHS = {"small": (4637, 29, 6, 10), "extended": (6682, 1664, 6, 10), "snomed": (1963, 80, 24, 10)}


def is_cleveland(cohort: Cohort) -> bool:
    """Return whether `cohort` has the paper's patients, outcome and columns, in any order of rows."""
    if (
        len(cohort) != CLEVELAND_ROWS
        or len(cohort.mapping.columns) != CLEVELAND_COLUMNS
        or cohort.mapping.outcome.type != "binary"
    ):
        return False
    cleveland = read_cohort(
        get_builtin_path("cleveland"), read_mapping(get_builtin_path("heart")), outcomes=True
    )
    if cohort.mapping.columns.keys() != cleveland.mapping.columns.keys():
        return False

    def list_patients(table: Cohort) -> list[list[float]]:
        indices = [list(table.mapping.columns).index(name) for name in ("age", "trestbps", "chol", "thalach")]
        return sorted(np.column_stack([table.numbers[:, indices], table.outcomes]).tolist())

    return list_patients(cohort) == list_patients(cleveland)


def load_published_scores() -> dict[tuple[str, str, str], tuple[float, float]]:
    """Return Table 3: accuracy and F2 by ontology, feature set and classifier."""
    lines = Path(__file__).with_name("paper_scores.csv").read_text(encoding="utf-8").splitlines()
    return {
        (row["ontology"], row["features"], row["classifier"]): (float(row["accuracy"]), float(row["f2"]))
        for row in csv.DictReader(lines)
    }
