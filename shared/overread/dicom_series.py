"""Which study and series a DICOM image belongs to."""

import math
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple

from overread.dicom_files import read_file

# The comment of a zip whose series came slice by slice, with nothing to say that the last had arrived.
OPEN_ENDED = b"overread: open-ended"

_TAGS = ["PatientID", "StudyInstanceUID", "SeriesInstanceUID", "Modality", "SeriesDescription"]
_SIZE = ["Rows", "Columns", "NumberOfFrames"]


class Identity(NamedTuple):
    patient: str
    study: str
    series: str
    modality: str
    description: str


def identify(file: str | Path | BinaryIO) -> Identity | None:
    """None for anything but a DICOM image, such as a DICOMDIR, a report or a viewer's program."""
    described = describe(file)
    return described[0] if described else None


def describe(file: str | Path | BinaryIO) -> tuple[Identity, int] | None:
    """With the number of its voxels."""
    try:
        with warnings.catch_warnings(action="ignore"), ExitStack() as stack:
            content = stack.enter_context(Path(file).open("rb")) if isinstance(file, str | Path) else file
            header = read_file(content, stop_before_pixels=True, specific_tags=[*_TAGS, *_SIZE])
            voxels = math.prod(abs(int(header.get(tag) or 1)) for tag in _SIZE)
            return (Identity(*(str(header.get(tag) or "") for tag in _TAGS)), voxels) if "Rows" in header else None
    except Exception:  # pydicom raises many kinds on a damaged file
        return None
