"""The schema of `findings.json`: the ontology's terms, risks and concepts for a mapping's columns."""

from pydantic import BaseModel

from bioinfuse.shared.cohort.hierarchy import TermHierarchy


class Finding(BaseModel, frozen=True):
    """The term linked to a column, a category or a bin. `term` is empty if there is none."""

    term: str = ""
    label: str = ""
    risk: float = 0  # from -3 (strongly lowers the outcome's risk) to 3; for a number, as it grows
    reason: str = ""
    concepts: list[str] = []  # the term, its ancestors, and the terms it is related to


class ColumnFindings(BaseModel, frozen=True):
    column: Finding = Finding()
    levels: dict[str, Finding] = {}


class Findings(BaseModel, frozen=True):
    format: int = 1
    columns: dict[str, ColumnFindings] = {}
    notes: list[str] = []
    release: str = ""  # the ontology's version
    hierarchy: TermHierarchy = TermHierarchy()  # only if the mapping has a code column

    def get_finding(self, column: str, level: str | None = None) -> Finding:
        column_findings = self.columns.get(column, _EMPTY_COLUMN)
        return (
            column_findings.column
            if level is None
            else column_findings.levels.get(level, _EMPTY_COLUMN.column)
        )

    def list_linked_findings(self) -> list[Finding]:
        return [
            finding
            for column in self.columns.values()
            for finding in (column.column, *column.levels.values())
            if finding.term
        ]


_EMPTY_COLUMN = ColumnFindings()
