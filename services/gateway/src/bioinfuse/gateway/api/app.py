"""Assembles the routes, the authentication middleware and the console."""

from importlib import metadata
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from bioinfuse.gateway.api import artifacts, jobs, keys, maintenance, models, problems, system, tables
from bioinfuse.gateway.api.auth_middleware import AuthMiddleware
from bioinfuse.gateway.jobs.event_hub import EventHub
from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.gateway.jobs.planning import load_kinds

CONSOLE = Path(__file__).parents[1] / "console"
CONSOLE_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def create_app(gateway: Gateway) -> FastAPI:
    load_kinds(gateway.settings)
    # This FastAPI serves the /docs page's scripts itself: no other host's code runs beside patients' records.
    app: FastAPI = FastAPIOffline(
        title="bioinfuse",
        version=metadata.version("bioinfuse"),
        summary="Curated biomedical knowledge at work in machine learning.",
        redoc_url=None,
        responses=problems.RESPONSES,
    )
    app.state.gateway = gateway
    app.state.events = EventHub(gateway)
    app.state.next_write_probe = 0.0
    for router in (
        artifacts.router,
        jobs.create_submission_router(),
        jobs.router,
        models.router,
        tables.router,
        keys.router,
        maintenance.router,
        system.router,
    ):
        app.include_router(router)
    problems.install_handlers(app)
    app.add_middleware(AuthMiddleware, settings=gateway.settings, credentials=gateway.credentials)
    app.mount("/console", StaticFiles(directory=CONSOLE))

    @app.get("/", include_in_schema=False)
    def serve_console() -> FileResponse:
        return FileResponse(CONSOLE / "index.html", headers={"Content-Security-Policy": CONSOLE_POLICY})

    build_routes_schema = app.openapi

    def build_schema() -> dict[str, Any]:
        document = build_routes_schema()
        problem = problems.Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
        if gateway.settings.api_key:
            document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{"key": []}]
        return document

    app.openapi = build_schema  # type: ignore[method-assign]
    return app
