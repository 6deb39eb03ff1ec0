"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from bioinfuse.gateway.jobs.artifact_access import MissingFilesError
from bioinfuse.gateway.jobs.planning import FieldError
from bioinfuse.gateway.plan import KINDS
from bioinfuse.shared.contracts.base import suggest_name
from bioinfuse.shared.errors import (
    Conflict,
    Forbidden,
    InputError,
    NotFound,
    StoreError,
    StoreUnavailable,
    UserFacingError,
)

MEDIA_TYPE = "application/problem+json"
STATUS: dict[type[UserFacingError], int] = {
    InputError: 422,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    StoreUnavailable: 503,
    StoreError: 507,
    UserFacingError: 503,
}


class FieldProblem(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldProblem] = Field(default=[], description="The fields at fault, where there are any.")


RESPONSES: dict[int | str, dict[str, Any]] = {
    code: {
        "description": "A problem document.",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for code in ("4XX", "5XX")
}


def build_problem_response(
    status: int,
    detail: str,
    errors: list[FieldProblem] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    body = Problem(
        title=HTTPStatus(status).phrase, status=status, detail=_escape_surrogates(detail), errors=errors or []
    )
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def _escape_surrogates(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _build_field_problem(error: Mapping[str, Any]) -> FieldProblem:
    context, location = error.get("ctx", {}), list(error["loc"][1:])
    if error["loc"][0] == "body" and location and location[0] in KINDS:
        del location[0]
    message = error["msg"].removeprefix("Value error, ")
    match error["type"]:
        case "unknown_field":
            location.append(context["field"])
        case "union_tag_invalid":
            location, message = (
                ["kind"],
                f"unknown kind {context['tag'][:80]!a}. {suggest_name(context['tag'], KINDS)}",
            )
        case "union_tag_not_found":
            location, message = ["kind"], f"required. The choices are {', '.join(KINDS)}."
        case "json_invalid":
            location, message = [], f"the body is not JSON ({context['error']}, at character {location[0]})"
        case "missing":
            message = "required"
    # Pydantic also names the branch of a union that it tried, as in "function-after[...]".
    field = ".".join(str(part) for part in location if "[" not in str(part))
    return FieldProblem(field=_escape_surrogates(field), message=_escape_surrogates(message))


def install_handlers(app: FastAPI) -> None:
    @app.exception_handler(UserFacingError)
    def handle_user_error(request: Request, error: UserFacingError) -> Response:
        status = next(STATUS[kind] for kind in type(error).__mro__ if kind in STATUS)
        errors = []
        if isinstance(error, FieldError):
            errors = [FieldProblem(field=error.field, message=_escape_surrogates(error.message))]
        elif isinstance(error, MissingFilesError):
            errors = [FieldProblem(field=path, message="not uploaded") for path in error.paths]
        return build_problem_response(status, str(error), errors)

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(request: Request, error: RequestValidationError) -> Response:
        errors = [_build_field_problem(item) for item in error.errors()[:20]]
        lines = (f"{item.field}: {item.message}" if item.field else item.message for item in errors)
        return build_problem_response(422, "\n".join(dict.fromkeys(lines)), errors)

    @app.exception_handler(HTTPException)
    def handle_http_error(request: Request, error: HTTPException) -> Response:
        return build_problem_response(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(ClientDisconnect)
    def handle_disconnect(request: Request, error: ClientDisconnect) -> Response:
        return build_problem_response(400, "The client disconnected, and nothing was stored.")

    @app.exception_handler(Exception)
    def handle_internal_error(request: Request, error: Exception) -> Response:
        return build_problem_response(500, "This is a bug in bioinfuse. The gateway's log has the traceback.")
