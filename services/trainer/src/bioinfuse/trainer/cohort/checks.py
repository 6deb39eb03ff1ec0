"""The validation steps of patient tables and mappings. They read only a table's first rows."""

from bioinfuse.shared.cohort import read_cohort, read_mapping
from bioinfuse.shared.cohort.column_types import find_column_index
from bioinfuse.shared.cohort.reader import read_patient_table
from bioinfuse.shared.contracts.checks import CHECKED_ROWS
from bioinfuse.shared.contracts.cohort import CheckMapping, CheckPatientTable
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.trainer.cohort.model_files import load_model_mapping


@implements(CheckMapping)
def check_mapping(step: CheckMapping, ctx: StepContext) -> None:
    read_mapping(ctx.path(step.mapping))


@implements(CheckPatientTable)
def check_patient_table(step: CheckPatientTable, ctx: StepContext) -> None:
    path = ctx.path(step.table)
    if step.model:
        read_cohort(
            path,
            load_model_mapping(ctx.path(step.model)),
            CHECKED_ROWS,
            outcomes=step.has_outcomes,
            report=True,
        )
    elif step.mapping:
        mapping = read_mapping(ctx.path(step.mapping))
        read_cohort(
            path,
            mapping,
            CHECKED_ROWS,
            outcomes=step.has_outcomes,
            groups=step.is_training,
            subgroups=step.columns,
            report=True,
        )
    else:
        table = read_patient_table(path, step.columns, max_rows=CHECKED_ROWS)
        table.report(len(table), [find_column_index(table, name) for name in step.columns])
