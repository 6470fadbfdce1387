"""The parameters that routes take from their path."""

from itertools import pairwise
from typing import Annotated

from fastapi import Path
from starlette.types import Scope

Id = Annotated[str, Path(pattern=r"^[\w\-]{1,64}$", examples=["19a3f0c2d41e7b009f2c55e1a07d3c48"])]
Name = Annotated[str, Path(examples=["breast"])]
ModelName = Annotated[
    str, Path(description="A name for its live version, or `name@2`.", examples=["breast", "breast@2"])
]


def named_in_path(scope: Scope) -> list[tuple[str, str]]:
    """Each parameter's value after the segment before it: `("models", "breast@2")` for `/models/{name}/report`."""
    if not (values := scope.get("path_params")):
        return []
    pairs = pairwise(scope["route"].path_format.split("/"))
    found = [(kind, str(value)) for kind, part in pairs for name, value in values.items() if f"{{{name}}}" in part]
    return [("models" if kind == "cds-services" else kind, value) for kind, value in found]
