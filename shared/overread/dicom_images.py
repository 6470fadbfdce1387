"""Decode the pictures in a DICOM file, and the size of their pixels."""

import io
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from overread.arrays import Array
from overread.cases import File
from overread.errors import Rejected
from overread.photos import MAX_PIXELS

if TYPE_CHECKING:
    from pydicom import Dataset

SUFFIXES = (".dcm", ".dicom")
_MOST_SAMPLES = 2 * MAX_PIXELS  # in all frames together


@dataclass(frozen=True)
class DicomImages:
    """`frames` are 8-bit, (frames, rows, columns) with white as high, or (frames, rows, columns, 3) in RGB."""

    frames: Array
    modality: str
    um_per_px: float | None


def is_dicom(file: File) -> bool:
    return file.name.lower().endswith(SUFFIXES) or file.read()[128:132] == b"DICM"


def read_dicom(file: File) -> DicomImages:
    from overread.dicom_files import Inflated, read_file  # pydicom is slow to import, and most photos are not DICOM

    data = file.read()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an attribute that breaks the standard does not spoil the picture
            dataset = read_file(io.BytesIO(data), force=True)
            return DicomImages(_frames(file, dataset), str(dataset.get("Modality") or ""), _um_per_px(dataset))
    except Rejected:
        raise
    except Inflated as error:
        raise Rejected(file.name, "too-large", str(error)) from error
    except Exception as error:  # pydicom and its decoders raise a dozen kinds
        raise Rejected(file.name, "damaged-file", "the DICOM file is cut off or damaged. Export it again.") from error


def _frames(file: File, dataset: "Dataset") -> Array:
    from pydicom.pixels.processing import apply_color_lut

    if "PixelData" not in dataset:
        raise Rejected(file.name, "wrong-kind-of-file", "the file holds no DICOM image. Export the image itself.")
    count = int(dataset.get("NumberOfFrames") or 1)
    if count * dataset.Rows * dataset.Columns * dataset.SamplesPerPixel > _MOST_SAMPLES:
        raise Rejected(file.name, "too-large", "the DICOM file holds too many pixels. Export fewer frames.")
    frames = _stored_values(file, dataset, count)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        frames = apply_color_lut(frames, dataset)
    if frames.dtype != np.uint8:
        low, high = min(0, int(frames.min())), max(1, int(frames.max()))
        frames = np.stack([np.rint((f.astype(np.float32) - low) * (255 / (high - low))).astype("u1") for f in frames])
    return np.asarray(255 - frames if dataset.PhotometricInterpretation == "MONOCHROME1" else frames)


def _stored_values(file: File, dataset: "Dataset", count: int) -> Array:
    from pydicom.pixels.decoders.base import get_decoder
    from pydicom.uid import ImplicitVRLittleEndian

    from overread.dicom_jpeg import decoded_frames, needs_gdcm

    syntax = dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian).value
    if needs_gdcm(dataset):
        return decoded_frames(dataset)
    try:
        decodable = get_decoder(syntax).is_available
    except NotImplementedError:
        decodable = False
    if not decodable:
        cause = f"its compression ({syntax.name}) cannot be decoded. Export it uncompressed, or run `gdcmconv --raw`."
        raise Rejected(file.name, "unsupported-compression", cause)
    return dataset.pixel_array if count > 1 else dataset.pixel_array[None]


def _um_per_px(dataset: "Dataset") -> float | None:
    """The size of a square pixel in the patient. A size at the detector counts only with its magnification."""
    spacing, magnification = dataset.get("PixelSpacing"), 1.0
    at_detector = dataset.get("ImagerPixelSpacing")
    if at_detector and (not spacing or spacing == at_detector):
        far, near = dataset.get("DistanceSourceToDetector"), dataset.get("DistanceSourceToPatient")
        magnification = dataset.get("EstimatedRadiographicMagnificationFactor") or (far / near if far and near else 0)
        spacing = at_detector
    sides = np.array(spacing or [], float).ravel()
    if len(sides) != 2 or magnification <= 0 or sides[0] <= 0 or not np.isclose(sides[0], sides[1], rtol=0.01):
        return None
    return float(1000 * sides[0] / magnification)
