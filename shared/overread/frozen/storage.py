"""The model file: safetensors, with one tensor that holds a JSON description of the rest."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from overread.arrays import Array
from overread.errors import UnreadableModel

FORMAT = 2  # a model of format 1 has no `covariates`, and gets the default
HOLDS_CASES = {"cases": True}  # field metadata for what is derived from single patients

_kinds: dict[str, type["Part"]] = {}


@dataclass(frozen=True, eq=False)
class Part:
    """A storable piece of a model. Its `kind` and field names are part of the file format.

    Fields are arrays, JSON values, parts, or tuples of those.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _kinds[cls.kind] = cls


def parts_in(value: object) -> Iterator[Part]:
    """A part and all within it, or those of a tuple."""
    if isinstance(value, Part):
        yield value
        value = tuple(getattr(value, each.name) for each in fields(value))
    if isinstance(value, tuple):
        for item in value:
            yield from parts_in(item)


def _checksum(description: Mapping[str, Any], tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps({k: v for k, v in description.items() if k != "sha256"}).encode())
    for name in sorted(tensors.keys() - {"description"}):
        digest.update(f"{name} {tensors[name].dtype} {tensors[name].shape}".encode() + tensors[name].tobytes())
    return digest.hexdigest()


def dump_part(root: Part, seal: Mapping[str, Any] | None = None) -> bytes:
    """A file that is to travel gets a `seal`: words for its description, and a checksum that loading checks."""
    tensors: dict[str, Array] = {}
    holds_cases: list[str] = []

    def describe(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            tensors[path] = np.ascontiguousarray(value)
            return {"array": path}
        if isinstance(value, Part):
            holds_cases.extend(f"{path}.{f.name}" for f in fields(value) if f.metadata == HOLDS_CASES)
            return {
                "kind": value.kind,
                "fields": {f.name: describe(getattr(value, f.name), f"{path}.{f.name}") for f in fields(value)},
            }
        if isinstance(value, tuple):
            return [describe(item, f"{path}.{index}") for index, item in enumerate(value)]
        return {"json": value} if isinstance(value, dict) else value

    description = {"format": FORMAT, "model": describe(root, "model"), "holds_cases": holds_cases}
    if seal:
        description |= seal
        description["sha256"] = _checksum(description, tensors)
    return save({**tensors, "description": np.frombuffer(json.dumps(description).encode(), np.uint8)})


def load_part(data: bytes) -> Any:
    def build(node: Any) -> Any:
        match node:
            case {"array": name}:
                return tensors[name]
            case {"json": value}:
                return value
            case {"kind": kind, "fields": values}:
                return _kinds[kind](**{name: build(value) for name, value in values.items()})
            case list():
                return tuple(build(item) for item in node)
        return node

    try:
        tensors = load(data)
        description = json.loads(tensors["description"].tobytes())
        if description["format"] > FORMAT:
            raise UnreadableModel(
                f"The model has format {description['format']}, and this release reads up to {FORMAT}. "
                "Upgrade Overread."
            )
        if "sha256" in description and description["sha256"] != _checksum(description, tensors):
            raise UnreadableModel("The file is damaged: its checksum is not right. Copy it again.")
        return build(description["model"])
    except (SafetensorError, KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise UnreadableModel("The file is not an Overread model, or it is damaged.") from error
