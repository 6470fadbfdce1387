"""What a modality gets for each function that its measurer or its learner leaves out. It imports no science."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from overread.errors import WrongCall

if TYPE_CHECKING:
    from overread.arrays import Array
    from overread.modality import Block
    from overread.model import Model
    from overread.report.exhibits import Exhibit
    from overread.study import Study
    from overread.validation.search import Recipe, Shape


class Usual:
    """A module's own functions, and these for the rest. They suit a modality that learns from named numbers."""

    def __init__(self, module: str | None, blocks: tuple[Block, ...]) -> None:
        self._scalars = {block.name: block.scalars for block in blocks if block.scalars}
        if module:
            vars(self).update((name, each) for name, each in vars(import_module(module)).items() if name[0] != "_")

    def measure(self, block: str, arrays: Mapping[str, Array], options: Any) -> Array:
        return arrays[block]

    def view(self, name: str, blocks: Mapping[str, Array]) -> Array:
        block = blocks[name]
        return block.reshape(len(block), -1).astype(float)

    def view_names(self, name: str) -> tuple[str, ...]:
        return self._scalars.get(name, ())

    def explain(self, view: str, blocks: Mapping[str, Array], attribution: Array) -> Mapping[str, bytes]:
        return {}

    def duplicates(self, blocks: Mapping[str, Array]) -> Array:
        """Cases whose named numbers, or else whose first blocks, are duplicates as the rows of a table would be."""
        import numpy as np

        from overread.validation.groups import duplicate_rows

        names = [name for name in blocks if name in self._scalars] or [*blocks][:1]
        return duplicate_rows(np.hstack([self.view(name, blocks) for name in names]))[0]

    def search_space(self, options: Any, shape: Shape) -> list[Recipe]:
        from overread.validation.spaces import variable_space

        for name, scalars in self._scalars.items():
            return variable_space(name, replace(shape, columns=len(scalars)))
        raise WrongCall("The modality has no block of named numbers, so it needs a `search_space` of its own.")

    def exhibits(self, model: Model, study: Study) -> list[Exhibit]:
        return []
