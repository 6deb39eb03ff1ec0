"""/v1/columns"""

import json
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from bioinfuse.gateway.api.dependencies import Caller, GatewayDependency
from bioinfuse.gateway.jobs.online_steps import run_online_step
from bioinfuse.shared.contracts.base import Ref
from bioinfuse.shared.contracts.checks import ListColumns
from bioinfuse.shared.runtime.jobs import PlannedStep

router = APIRouter(tags=["artifacts"])


class ColumnView(BaseModel):
    name: str
    values: list[str] = Field(description="Its distinct values in the first rows, if there are few.")


@router.get("/v1/columns")
def list_columns(
    table: Annotated[
        str, Query(pattern="^(artifact|builtin|job):", description="A patient table's reference.")
    ],
    gateway: GatewayDependency,
    caller: Caller,
) -> list[ColumnView]:
    """The named columns of a patient table, for choosing its outcome."""
    step = PlannedStep.from_step("list columns", ListColumns(table=Ref(table)))
    inputs = {table: gateway.planner.resolve(Ref(table), caller).id}
    columns = json.loads(run_online_step(gateway.store, gateway.dispatcher, step, inputs))
    return [ColumnView(**column) for column in columns]
