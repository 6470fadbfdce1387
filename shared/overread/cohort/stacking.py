"""A cohort's blocks, stacked by case."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from overread.arrays import Array


class Stacked(Mapping[str, Array]):
    """A block is stacked each time that it is asked for, so that large ones are not all held twice."""

    def __init__(self, blocks: Sequence[Mapping[str, Array]]) -> None:
        self._blocks = blocks

    def __getitem__(self, name: str) -> Array:
        return np.array([each[name] for each in self._blocks])

    def __contains__(self, name: object) -> bool:
        return name in [*self]

    def __iter__(self) -> Iterator[str]:
        return iter(self._blocks[0] if self._blocks else ())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def absent(self) -> frozenset[str]:
        """The blocks that are empty for some case."""
        return frozenset(name for name in self if any(not each[name].size for each in self._blocks))
