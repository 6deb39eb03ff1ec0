"""The IRIs of a cohort's nodes, which the graph builder writes and the trainer looks up."""

from urllib.parse import quote

COHORT = "https://w3id.org/bioinfuse/cohort/"


def get_patient_iri(row: int) -> str:
    """Return the IRI of the patient at the zero-based index `row`."""
    return f"{COHORT}patient/{row + 1}"


def get_column_iri(column: str) -> str:
    return f"{COHORT}column/{quote(column, safe='')}"


def get_value_iri(column: str, value: str) -> str:
    """Return the IRI of a category or bin. The same `value` in two columns gives two IRIs."""
    return f"{COHORT}value/{quote(column, safe='')}/{quote(value, safe='')}"
