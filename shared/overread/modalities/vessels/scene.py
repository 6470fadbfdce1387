"""What was found in a picture, ready to be traced. Fundus photos and angiograms both become this."""

from dataclasses import dataclass

from overread.arrays import Array
from overread.modalities.vessels.field import Frame
from overread.modalities.vessels.landmarks import Disc


@dataclass(frozen=True)
class Scene:
    """Arrays and positions are in the frame's pixels.

    `vessels` runs from 0 to 1, and is over a half on a vessel. `votes` runs from -1 for a vein to 1 for
    an artery, and is None where the two cannot be told. `cine_frame` is set for an angiogram, from 1.
    """

    frame: Frame
    picture: Array
    inside: Array
    field_diameter: float
    vessels: Array
    quality: float
    votes: Array | None = None
    disc: Disc | None = None
    fovea: complex | None = None
    cine_frame: int | None = None

    @property
    def is_angiogram(self) -> bool:
        return self.cine_frame is not None
