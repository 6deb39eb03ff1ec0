"""Authentication, origin checks and request size limits, applied before routing."""

import ipaddress
import logging
import time
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bioinfuse.gateway.api.problems import build_problem_response
from bioinfuse.gateway.credentials import ADMINISTRATOR, Credentials
from bioinfuse.gateway.monitoring import REQUESTS
from bioinfuse.shared.errors import StoreError
from bioinfuse.shared.runtime.settings import Settings

log = logging.getLogger(__name__)

COOKIE = "bioinfuse_session"
MAX_BODY_BYTES = 2 * 2**20
PROBES = ("/healthz", "/readyz")
METHODS = ("GET", "HEAD", "POST", "DELETE")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class AuthMiddleware:
    """Sets `scope["user"]` to the request's `Principal`."""

    def __init__(self, app: ASGIApp, settings: Settings, credentials: Credentials) -> None:
        self._app = app
        self._credentials = credentials
        self._max_upload = settings.max_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start_time, received_bytes = time.perf_counter(), 0
        request = HTTPConnection(scope)
        error_response = await self._check_access(request)
        is_restore = scope["path"].startswith("/v1/backup") and "user" in scope and scope["user"].is_admin
        limit = self._max_upload if is_restore or scope["path"] == "/v1/artifacts" else MAX_BODY_BYTES
        too_large = f"The body is over this endpoint's limit of {limit:,} bytes."

        async def receive_with_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > limit:
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("X-Content-Type-Options", "nosniff")
                headers.setdefault("Cache-Control", "no-store")
                headers.setdefault("X-Frame-Options", "SAMEORIGIN")
                _record_request(scope, message["status"], time.perf_counter() - start_time)
            await send(message)

        if not error_response and int(request.headers.get("content-length", 0)) > limit:
            error_response = build_problem_response(413, too_large)
        await (error_response or self._app)(scope, receive_with_limit, send_with_headers)

    async def _check_access(self, request: HTTPConnection) -> Response | None:
        path, credentials = request.scope["path"], self._credentials
        if path in PROBES:
            return None
        scheme, _, api_key = request.headers.get("authorization", "").partition(" ")
        api_key = api_key.strip() if scheme.lower() == "bearer" else ""
        if not (api_key and credentials.are_required) and (rejection := self._check_origin(request)):
            return rejection
        if path == "/" or path.startswith("/console/"):  # these hold no data, and must load for signing in
            return None
        principal = credentials.authenticate_admin_key(api_key) if credentials.are_required else ADMINISTRATOR
        try:
            principal = principal or await run_in_threadpool(
                credentials.authenticate, api_key, request.cookies.get(COOKIE)
            )
        except StoreError as error:
            return build_problem_response(
                503, f"The key cannot be checked ({type(error).__name__}). Try again."
            )
        if principal:
            request.scope["user"] = principal
            return None
        detail = (
            "Send the API key as `Authorization: Bearer KEY`. The client reads it from BIOINFUSE_API_KEY."
        )
        return build_problem_response(401, detail, headers={"WWW-Authenticate": "Bearer"})

    def _check_origin(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "")
        try:
            is_local = is_loopback(urlsplit(f"//{host}").hostname or "")
        except ValueError:
            is_local = False
        if not self._credentials.are_required and not is_local:
            return build_problem_response(
                403, "Without an API key, the gateway answers only as localhost. Set BIOINFUSE_API_KEY."
            )
        if request.headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return build_problem_response(403, "Requests from other sites' pages are refused.")
        return None


def _record_request(scope: Scope, status: int, seconds: float) -> None:
    """Record metrics and logs by route template, because paths and queries contain users' file names."""
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in METHODS else "other"
    REQUESTS.labels(method, route, status).observe(seconds)
    if method != "GET" or status >= 400:
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        if status < 400 and (job := scope.get("path_params", {}).get("job_id")):
            fields["job"] = job
        log.info("request", extra=fields)
