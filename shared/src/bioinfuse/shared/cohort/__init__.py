"""The mapping schema, and the reader that parses a patient table into a `Cohort`."""

from bioinfuse.shared.cohort.column_types import COLUMN_TYPES, MISSING
from bioinfuse.shared.cohort.nodes import COHORT, get_column_iri, get_patient_iri, get_value_iri
from bioinfuse.shared.cohort.reader import Cohort, read_cohort
from bioinfuse.shared.cohort.schema import Column, Mapping, Outcome, Value, read_mapping

__all__ = [
    "COHORT",
    "COLUMN_TYPES",
    "MISSING",
    "Cohort",
    "Column",
    "Mapping",
    "Outcome",
    "Value",
    "get_column_iri",
    "get_patient_iri",
    "get_value_iri",
    "read_cohort",
    "read_mapping",
]
