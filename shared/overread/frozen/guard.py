"""A second opinion on whether a case is like the cohort at all."""

from dataclasses import dataclass

from overread.arrays import Array
from overread.frozen.atlas import Atlas
from overread.frozen.steps import Step


@dataclass(frozen=True, eq=False)
class Guard(Step):
    """One `block` to its similarity to the nearest confirmed case's. Under `threshold` a case is unknown."""

    kind = "guard"
    block: str
    projector: Step
    atlas: Atlas
    threshold: float
    reason: str

    def __call__(self, X: Array) -> Array:
        return self.atlas.nearest(self.projector(X), 1)[1]

    def doubts(self, similarities: Array) -> dict[int, str]:
        return {row: self.reason for row, each in enumerate(similarities.tolist()) if not each >= self.threshold}
