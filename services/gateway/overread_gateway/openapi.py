"""What FastAPI cannot see for itself: the key, and the bodies that routes read on their own."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from overread_client.schemas import Annotations, LabelledRow, Row, Rows
from overread_gateway.door import OPEN_PATHS


def describe(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        bodies = models_json_schema(
            [(body, "validation") for body in (Row, Rows, LabelledRow, Annotations)],
            ref_template="#/components/schemas/{model}",
        )
        document["components"]["schemas"] |= bodies[1]["$defs"]
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in OPEN_PATHS else [{"key": []}]
        return document

    app.openapi = openapi  # type: ignore[method-assign]
