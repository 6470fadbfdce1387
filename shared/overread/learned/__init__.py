"""Learned measurements: what a frozen vision model sees in a case's pictures. This file imports no science."""

from typing import Literal

from pydantic import Field

from overread.modality import Block, Options

EMBEDDING = Block("embedding", 1, options=("weights",), optional=True)

# The three kinds of measurements, by option and by their name in a report.
KINDS = {"classic": "classic measurements", "learned": "learned measurements", "both": "both kinds of measurements"}


class PictureOptions(Options):
    """The options of a modality that lists `EMBEDDING` among its blocks."""

    weights: str = Field(
        "auto",
        pattern=r"^[a-z0-9-]+(@[0-9a-f]{16})?$",
        description="The vision model: a name, `none`, or `auto` for dinov2-small if it has been added.",
    )
    measurements: Literal["classic", "learned", "both"] | None = Field(
        None, description="What to learn from. By default, the best."
    )

    @property
    def backbone(self) -> str | None:
        """Training pins `weights` as name@hash. Until then nothing is embedded."""
        return self.weights if "@" in self.weights else None

    def wants(self, block: Block) -> bool:
        return bool(self.backbone)
