"""Builds the OpenAPI description from the table of routes."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from poolclient import __version__
from poolclient.outputs.routes import JSON, Control, Read

OPENAPI_ROUTE = "/api/v1/openapi.json"
SCHEMAS = "#/components/schemas/{model}"
REFUSALS = {
    400: "The body is not as described.",
    401: "The token is wrong or missing.",
    403: "Only the owner's token would do, or the Host or the Origin is not trusted.",
    413: "The body is larger than 64 KiB.",
}


def describe(reads: Sequence[Read], controls: Sequence[Control]) -> dict[str, Any]:
    used: list[type[BaseModel] | str | None] = [read.gives for read in reads]
    for control in controls:
        used += [control.takes, control.gives]
    _, schemas = models_json_schema(
        [(model, "validation") for model in used if isinstance(model, type)], ref_template=SCHEMAS
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "poolclient", "version": __version__},
        "paths": {read.path: {"get": _read(read)} for read in reads}
        | {control.path: {"post": _control(control)} for control in controls},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _read(read: Read) -> dict[str, Any]:
    failures = {403: "The Host or the Origin is not trusted."}
    failures.update([read.failure] if read.failure else [])
    return {"summary": read.summary, "responses": _responses(read.gives, failures)}


def _control(control: Control) -> dict[str, Any]:
    operation: dict[str, Any] = {
        "summary": control.summary,
        "security": [{"token": []}],
        "responses": _responses(control.gives, {**REFUSALS, **control.failures}),
    }
    if control.takes:
        operation["requestBody"] = {
            "required": control.needs_body,
            "content": _content(control.takes),
        }
    return operation


def _responses(gives: type[BaseModel] | str, failures: dict[int, str]) -> dict[str, Any]:
    return {"200": {"description": "Done.", "content": _content(gives)}} | {
        str(code): {"description": why, "content": _content("text/plain")}
        for code, why in failures.items()
    }


def _content(kind: type[BaseModel] | str) -> dict[str, Any]:
    if isinstance(kind, str):
        return {kind: {}}
    return {JSON: {"schema": {"$ref": SCHEMAS.format(model=kind.__name__)}}}
