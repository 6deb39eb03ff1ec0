"""FastAPI dependencies."""

from typing import Annotated

from fastapi import Depends, Request

from bioinfuse.gateway.credentials import Principal
from bioinfuse.gateway.jobs.lifecycle import Gateway


async def _get_gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


async def _get_principal(request: Request) -> Principal:
    principal: Principal = request.scope["user"]
    return principal


async def require_admin(request: Request) -> None:
    request.scope["user"].require_admin()


GatewayDependency = Annotated[Gateway, Depends(_get_gateway)]
Caller = Annotated[Principal, Depends(_get_principal)]
