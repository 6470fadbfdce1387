"""Measure a case at its own site, as a model of the gateway needs it, so that only numbers leave."""

import json
from dataclasses import dataclass

from overread.cases import Case
from overread.errors import OverreadError, WrongCall
from overread.modality import find_modality
from overread.results import Summary


class OtherPipeline(OverreadError):
    code = "conflict"
    status = 409


@dataclass(frozen=True)
class Local:
    """`packed` holds the case's blocks, and `pipeline` says how they were measured."""

    source: str
    pipeline: str
    packed: bytes


def measure_for(model: Summary, case: Case) -> Local:
    """Raises `Rejected` for input that cannot be used."""
    import numpy as np  # only those who measure need the science
    from safetensors.numpy import save

    from overread.measuring import measure

    try:
        modality = find_modality(model.modality)
        keys = modality.block_keys(modality.parse_options(model.options))
    except WrongCall as error:
        remedy = "Install the gateway's release of Overread, or upload the files."
        raise OtherPipeline(f"The client has another pipeline version than the model. {error} {remedy}") from error
    blocks = measure(model.modality, case, model.options).blocks
    return Local(case.source, json.dumps(keys), save({name: np.asarray(b, order="C") for name, b in blocks.items()}))
