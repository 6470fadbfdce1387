"""Where an image's frames lie in the patient."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from overread.arrays import Array
from overread_gateway.dicom.headers import value


@dataclass(frozen=True)
class Plane:
    """In millimetres, on DICOM's axes: to the left, the back and the head."""

    position: Array  # of the first pixel's centre
    orientation: Array  # along a row, then down a column
    spacing: Array  # between rows, then between columns

    @property
    def normal(self) -> Array:
        return np.cross(self.orientation[:3], self.orientation[3:])


def planes(header: Dataset) -> list[Plane]:
    """One for each frame, or none if the image does not say."""
    shared = value(header, "SharedFunctionalGroupsSequence") or []

    def numbers(frame: Dataset, group: str, name: str, count: int) -> Array:
        groups = (item for holder in (frame, *shared) for item in value(holder, group) or ())
        found = np.array(value(next(groups, header), name), float).reshape(count)
        if not np.isfinite(found).all():
            raise ValueError(name)
        return found

    try:
        return [
            Plane(
                numbers(frame, "PlanePositionSequence", "ImagePositionPatient", 3),
                numbers(frame, "PlaneOrientationSequence", "ImageOrientationPatient", 6),
                numbers(frame, "PixelMeasuresSequence", "PixelSpacing", 2),
            )
            for frame in value(header, "PerFrameFunctionalGroupsSequence") or [Dataset()]
        ]
    except (ValueError, TypeError):
        return []
