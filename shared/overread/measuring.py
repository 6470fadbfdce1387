"""Measure one case with no model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.finding import find_listed
from overread.learned import EMBEDDING, PictureOptions
from overread.modality import Modality, Options, find_modality


@dataclass(frozen=True)
class Measured:
    """A case's blocks, the named numbers among them, its pictures as file contents, and why numbers are missing."""

    blocks: Mapping[str, Array]
    scalars: Mapping[str, float | None]
    pictures: Mapping[str, bytes]
    missing: Mapping[str, str]
    arrays: Mapping[str, Array] = field(repr=False)  # those that the blocks were measured on


def measure_blocks(
    modality: Modality, names: Iterable[str], arrays: Mapping[str, Array], options: Options
) -> dict[str, Array]:
    def block(name: str) -> Array:
        if name != EMBEDDING.name:
            return modality.measurer.measure(name, arrays, options)
        from overread.learned.embedding import embed  # only some models need a vision model

        assert isinstance(options, PictureOptions)
        return embed(arrays, options.weights)

    blocks = {name: np.asarray(block(name), np.float32) for name in names}
    for each in modality.blocks:
        if each.scalars and each.name in blocks and (shape := blocks[each.name].shape) != (len(each.scalars),):
            raise TypeError(f"The block {each.name} names {len(each.scalars)} numbers, but has the shape {shape}.")
    return blocks


def named_scalars(modality: Modality, blocks: Mapping[str, Array]) -> dict[str, float | None]:
    return {
        name: float(str(value)) if np.isfinite(value) else None  # str gives float32's shortest form
        for block in modality.blocks
        if block.scalars and block.name in blocks
        for name, value in zip(block.scalars, blocks[block.name], strict=True)
    }


def measure(modality: str, case: Case | str | Path, options: Mapping[str, Any] | None = None) -> Measured:
    """Measure a case, or the file at a path with its companions. Raises `Rejected` for input that cannot be used."""
    kind = find_modality(modality)
    settings = kind.parse_options(options or {})
    if not isinstance(case, Case):
        case = Case(str(case), find_listed(str(case), kind))
    if not (case.files or kind.takes_rows):
        raise case.rejection("no-file", f"the modality {modality} reads a file, not a row of numbers.")
    prepared = kind.measurer.preprocess(case, settings)
    blocks = measure_blocks(kind, kind.block_keys(settings), prepared.arrays, settings)
    return Measured(blocks, named_scalars(kind, blocks), prepared.pictures, prepared.missing, prepared.arrays)
