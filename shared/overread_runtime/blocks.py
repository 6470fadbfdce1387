"""How arrays are kept between the stages, and under which key."""

import json
from collections.abc import Iterable, Mapping

import numpy as np
from safetensors.numpy import load, save

from overread.arrays import Array
from overread.modality import Modality, Options
from overread_runtime.artifacts import Content, fetch
from overread_runtime.record.database import AnyRow
from overread_runtime.stores import Store

_BUNDLE = "blocks.safetensors"


def signature(modality: Modality, options: Options) -> str:
    """Equal for two requests exactly when they measure a case alike."""
    return json.dumps(modality.block_keys(options))


def pack(arrays: Mapping[str, Array]) -> bytes:
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def unpack(store: Store, artifact: AnyRow) -> dict[str, Array]:
    return load(fetch(store, artifact))


def prepared_among(owned: Iterable[AnyRow], its_signature: str) -> AnyRow | None:
    """The artifact with the arrays that preprocessing made."""
    return next((each for each in owned if each.kind == "prepared" and each.cache_key == its_signature), None)


def bundle(blocks: Mapping[str, Array], keys: Mapping[str, str]) -> Content:
    """Blocks that were measured together are one artifact, since storing a file costs more than most blocks do."""
    return "block", _BUNDLE, pack(blocks), json.dumps({name: keys[name] for name in blocks})


def keys_in(artifact: AnyRow) -> Mapping[str, str]:
    """The key of each block that an artifact holds. One that is no bundle is named after its one block."""
    if artifact.kind != "block":
        return {}
    return json.loads(artifact.cache_key) if artifact.name == _BUNDLE else {artifact.name: artifact.cache_key}


def cached_blocks(store: Store, owned: Iterable[AnyRow], keys: Mapping[str, str]) -> dict[str, Array]:
    """The blocks among a case's artifacts that were measured as `keys` asks."""
    found: dict[str, Array] = {}
    for artifact in owned:
        if wanted := [name for name, key in keys_in(artifact).items() if keys.get(name) == key]:
            arrays = unpack(store, artifact)
            found |= {name: arrays[name] for name in wanted}
    return found
