"""/v1/keys and /v1/session"""

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from bioinfuse.gateway.api.auth_middleware import COOKIE
from bioinfuse.gateway.api.dependencies import Caller, GatewayDependency, require_admin
from bioinfuse.gateway.credentials import SESSION_SECONDS, KeyView

router = APIRouter(prefix="/v1", tags=["access"])


class KeyRequest(BaseModel, extra="forbid"):
    name: str = Field(description="The owner of what the key submits and uploads.")
    admin: bool = Field(
        default=False, description="Whether it reads everything, and manages keys and the store."
    )


class NewKey(KeyRequest):
    key: str = Field(description="Shown only in this response.")


@router.post("/keys", status_code=201, dependencies=[Depends(require_admin)])
def create_key(request: KeyRequest, gateway: GatewayDependency) -> NewKey:
    return NewKey(**dict(request), key=gateway.credentials.create_key(request.name, request.admin))


@router.get("/keys", dependencies=[Depends(require_admin)])
def list_keys(gateway: GatewayDependency) -> list[KeyView]:
    return gateway.credentials.list_keys()


@router.delete("/keys/{name}", status_code=204, dependencies=[Depends(require_admin)])
def revoke_key(name: str, gateway: GatewayDependency) -> None:
    """End the key's access, sessions and event streams. Its jobs remain."""
    gateway.credentials.revoke_key(name)


class SessionView(BaseModel):
    name: str
    admin: bool
    has_session: bool = Field(description="Whether the caller presented a session cookie.")


@router.get("/session")
async def get_session(caller: Caller) -> SessionView:
    return SessionView(name=caller.name, admin=caller.is_admin, has_session=bool(caller.session_token))


@router.post("/session", status_code=204)
def sign_in(request: Request, response: Response, gateway: GatewayDependency, caller: Caller) -> None:
    """Exchange an API key for a session cookie, so that the browser does not store the key."""
    if token := gateway.credentials.create_session(caller):
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, token, SESSION_SECONDS, httponly=True, samesite="strict", secure=secure)


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, gateway: GatewayDependency) -> None:
    """End the session on the server, with its event streams."""
    if token := request.cookies.get(COOKIE):
        gateway.credentials.delete_session(token)
    response.delete_cookie(COOKIE)
