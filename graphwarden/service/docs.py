"""The service's description in OpenAPI, and the page that shows it without the internet."""

from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from cypher.errors import GraphwardenError
from graphwarden.failures import translated
from graphwarden.service import examples
from graphwarden.service.engine import Engine
from graphwarden.service.guard import DESCRIPTION, PAGE, VIEWER, lacks_token

_ANY_EVENT = {
    "type": "object",
    "description": "An event, or a list of them. Authorize to see this dataset's columns.",
}
_TOKEN_SCHEME = {"type": "http", "scheme": "bearer", "description": "The service's token"}


def add_docs(app: FastAPI, engine: Engine, *, needs_token: bool) -> None:
    app.mount(VIEWER, StaticFiles(packages=[("fastapi_swagger", "resources")]))

    @app.get(PAGE, include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(Path(__file__).with_name("docs.html"))

    @app.get(DESCRIPTION, include_in_schema=False)
    def description(request: Request) -> JSONResponse:
        """Without the token, it says nothing of the dataset."""
        document = deepcopy(app.openapi())
        if lacks_token(request.scope):
            _describe_bodies(document, _ANY_EVENT, examples.INVENTED)
        else:
            _describe_bodies(document, engine.snapshot.bodies.schema(), _examples(engine))
        if needs_token:
            document["components"]["securitySchemes"] = {"token": _TOKEN_SCHEME}
            document["security"] = [{"token": []}]
            document["paths"]["/health"]["get"]["security"] = []
        return JSONResponse(document, headers={"Cache-Control": "no-store"})


def _examples(engine: Engine) -> examples.Examples:
    """The page also opens while the database is away."""
    if not engine.outage:
        with suppress(GraphwardenError), translated():
            return examples.from_dataset(engine.database.client, engine.snapshot.live)
    return examples.INVENTED


def _describe_bodies(
    document: dict[str, Any], event_schema: dict[str, Any], shown: examples.Examples
) -> None:
    events, labels = (document["paths"][path]["post"] for path in ("/events", "/labels"))
    content = {"application/json": {"schema": event_schema, "example": shown.event}}
    events["requestBody"] = {"content": content, "required": True}
    labels["requestBody"]["content"]["application/json"]["example"] = shown.label
