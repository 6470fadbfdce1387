"""Blocks that a remote site measured itself. They skip preprocessing, and from there on are like an upload's."""

import json
from collections.abc import Mapping

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from overread.arrays import Array
from overread.cases import Case
from overread.errors import WrongCall
from overread.model import Model
from overread.plan import Judging
from overread_gateway import intake
from overread_gateway.context import Context
from overread_gateway.models.queries import Version
from overread_gateway.readings.files import add_reading
from overread_gateway.readings.repeats import Once
from overread_runtime import blocks
from overread_runtime.record.database import Conflict


def accept(
    gateway: Context, version: Version, judging: Judging, case: Case, pipeline: str, packed: bytes, once: Once | None
) -> str:
    """Store and queue the case, and give the id of its reading."""
    model = gateway.shelf.model(version.id)
    _check_pipeline(version, model, pipeline)
    gateway.backlog.admit("quick")
    contents = [(name, blocks.pack({name: block})) for name, block in _unpacked(model, packed).items()]
    with intake.stored(gateway.store, "block", contents, model.block_keys) as stored, gateway.record.write() as db:
        case_id = intake.add_case(db, model.modality, model.options, case, stored)
        reading_id = add_reading(db, case_id, version, judging, once)
        ticket = intake.ask_to_measure(db, case_id, model.options, "quick", reading_id, stage="features")
    gateway.queues.send([ticket])
    return reading_id


def _check_pipeline(version: Version, model: Model, pipeline: str) -> None:
    try:
        theirs = dict(json.loads(pipeline))
    except (ValueError, TypeError, RecursionError) as error:
        raise WrongCall("pipeline must be a JSON object with each block's key.") from error
    if other := [name for name, key in model.block_keys.items() if theirs.get(name) != key]:
        raise Conflict(
            f"The client has another pipeline version than {version.label}: its {', '.join(other)} would differ. "
            "Install the gateway's release of Overread, or upload the files."
        )


def _unpacked(model: Model, packed: bytes) -> Mapping[str, Array]:
    try:
        given = load(packed)
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise WrongCall("Send the blocks as one safetensors file.") from error
    counts = {block.name: len(block.scalars) for block in model.modality.blocks if block.scalars}
    for name in model.block_keys:
        block = given.get(name)
        if block is None or block.dtype != np.float32 or (name in counts and block.shape != (counts[name],)):
            raise WrongCall(f"The block {name} is missing, or is not float32 of the size that its pipeline gives.")
    return {name: given[name] for name in model.block_keys}
