"""A second opinion on whether a case is like the cohort at all."""

from dataclasses import dataclass

from overread.arrays import Array
from overread.frozen.atlas import Atlas
from overread.frozen.steps import Step


@dataclass(frozen=True, eq=False)
class Guard(Step):
    """Embeddings to their similarity to the nearest confirmed case. Under `threshold` a case is unknown."""

    kind = "guard"
    projector: Step
    atlas: Atlas
    threshold: float

    def __call__(self, X: Array) -> Array:
        return self.atlas.nearest(self.projector(X), 1)[1]

    def doubts(self, similarities: Array) -> dict[int, str]:
        return {
            row: f"To the vision model it looks like none of the confirmed cases: its similarity is {each:.3g}, "
            f"below {self.threshold:.3g}."
            for row, each in enumerate(similarities.tolist())
            if not each >= self.threshold
        }
