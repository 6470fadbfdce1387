"""The parameters that routes take from their path."""

from typing import Annotated

from fastapi import Path

Id = Annotated[str, Path(pattern=r"^[\w\-]{1,64}$", examples=["19a3f0c2d41e7b009f2c55e1a07d3c48"])]
Name = Annotated[str, Path(examples=["breast"])]
ModelName = Annotated[
    str, Path(description="A name for its live version, or `name@2`.", examples=["breast", "breast@2"])
]
