"""The base of what crosses a boundary as JSON."""

from pydantic import BaseModel, ConfigDict


class Object(BaseModel):
    # A process uses few of them. Building all would cost each start 0.1 s.
    model_config = ConfigDict(defer_build=True)
