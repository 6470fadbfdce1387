"""Request bodies that are either JSON or a form with files."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile

from overread.cases import MAX_FILE_BYTES, Case, File, Value
from overread.errors import WrongCall
from overread_client.schemas import About, Row

MAX_FILES = 1000

T = TypeVar("T", bound=BaseModel)


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").startswith("multipart/form-data")


async def json_body(request: Request, kind: type[T]) -> T:
    return parsed(kind, await request.body())


def parsed(kind: type[T], text: str | bytes) -> T:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


@asynccontextmanager
async def form_body(request: Request, kind: type[T]) -> AsyncIterator[tuple[T, list[UploadFile]]]:
    """The form's fields and its `file` parts, which are spooled to disk rather than held in memory."""
    async with request.form(max_files=MAX_FILES, max_fields=20) as form:
        files = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
        if not files:
            raise WrongCall("Send each file as a multipart part that is named `file` and has a filename.")
        if any((file.size or 0) > MAX_FILE_BYTES for file in files):
            raise HTTPException(413, f"A file is larger than {MAX_FILE_BYTES // 2**20} MiB. Split or shrink it.")
        fields: dict[str, Any] = {name: value for name, value in form.items() if name != "file" and value}
        try:
            fields |= {"attributes": json.loads(fields["attributes"])} if "attributes" in fields else {}
        except (ValueError, TypeError, RecursionError) as error:
            raise WrongCall('attributes must be a JSON object, such as {"age": 61}.') from error
        try:
            about = kind.model_validate(fields)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
        yield about, files


def name_of(upload: UploadFile) -> str:
    return (upload.filename or "upload")[:1024]


async def in_memory(upload: UploadFile) -> File:
    return File(name_of(upload), await upload.read())


def _values(cells: dict[str, Any]) -> dict[str, Value]:
    if bool not in map(type, cells.values()):
        return cells
    return {name: str(cell).lower() if isinstance(cell, bool) else cell for name, cell in cells.items()}


def as_case(about: About, default_source: str) -> Case:
    return Case(
        source=about.source or default_source,
        measurements=_values(about.measurements) if isinstance(about, Row) else {},
        patient=about.patient,
        order=about.order,
        attributes=_values(about.attributes),
    )


def documented(form: type[BaseModel] | None, as_json: type[BaseModel] | None = None) -> dict[str, Any]:
    """The OpenAPI request body of a route that reads its own."""
    files = {"type": "array", "items": {"type": "string", "format": "binary"}, "maxItems": MAX_FILES}
    fields = form.model_json_schema() if form else {}
    required: Sequence[str] = fields.get("required", [])
    schema = {"type": "object", "properties": {"file": files, **fields.get("properties", {})}}
    content = {"multipart/form-data": {"schema": {**schema, "required": ["file", *required]}}}
    if as_json:
        content["application/json"] = {"schema": {"$ref": f"#/components/schemas/{as_json.__name__}"}}
    return {"requestBody": {"required": True, "content": content}}
