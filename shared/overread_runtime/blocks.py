"""How arrays are kept between the stages, and under which key."""

import json
from collections.abc import Iterable, Mapping

import numpy as np
from safetensors.numpy import load, save

from overread.arrays import Array
from overread.modality import Modality, Options
from overread_runtime.artifacts import fetch
from overread_runtime.record.database import AnyRow
from overread_runtime.stores import Store


def signature(modality: Modality, options: Options) -> str:
    """Equal for two requests exactly when they measure a case alike."""
    return json.dumps(modality.block_keys(options))


def pack(arrays: Mapping[str, Array]) -> bytes:
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def unpack(store: Store, artifact: AnyRow) -> dict[str, Array]:
    return load(fetch(store, artifact))


def cached_blocks(store: Store, owned: Iterable[AnyRow], keys: Mapping[str, str]) -> dict[str, Array]:
    """The blocks among a case's artifacts that were measured as `keys` asks."""
    wanted = (a for a in owned if a.kind == "block" and keys.get(a.name) == a.cache_key)
    return {artifact.name: unpack(store, artifact)[artifact.name] for artifact in wanted}
