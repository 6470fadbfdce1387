"""Which study and series a DICOM image belongs to."""

import warnings
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pydicom

_TAGS = ["PatientID", "StudyInstanceUID", "SeriesInstanceUID", "Modality", "SeriesDescription", "Rows"]


class Identity(NamedTuple):
    patient: str
    study: str
    series: str
    modality: str
    description: str


def identify(file: str | Path | BinaryIO) -> Identity | None:
    """None for anything but a DICOM image, such as a DICOMDIR, a report or a viewer's program."""
    try:
        with warnings.catch_warnings(action="ignore"):
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=_TAGS)
            return Identity(*(str(header.get(tag) or "") for tag in _TAGS[:-1])) if "Rows" in header else None
    except Exception:  # pydicom raises many kinds on a damaged file
        return None
