"""Decode lossless and 12-bit JPEG with the GDCM in SimpleITK. pydicom's own decoder for them is under the GPL."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels.processing import convert_color_space

from overread.arrays import Array

_KEPT = (
    "Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "BitsAllocated", "BitsStored", "HighBit",
    "PixelRepresentation", "PixelData",
)  # fmt: skip
# In a process of its own, since GDCM aborts on some damaged files.
_PROGRAM = """
import sys, numpy, SimpleITK
numpy.save(sys.argv[2], SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(sys.argv[1], imageIO="GDCMImageIO")))
"""
_DECODING_S = 120


def needs_gdcm(dataset: Dataset) -> bool:
    syntax = dataset.file_meta.TransferSyntaxUID
    is_deep = syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8
    return bool(is_deep or syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1))


def decoded_frames(dataset: Dataset) -> Array:
    """The stored values by frame, with colours in RGB. GDCM sees nothing that would make it rescale or invert them."""
    bare, in_colour = Dataset(), dataset.SamplesPerPixel == 3
    for name in filter(dataset.__contains__, _KEPT):
        bare.add(dataset[name])
    bare.PhotometricInterpretation, bare.PlanarConfiguration = "RGB" if in_colour else "MONOCHROME2", 0
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "2.25.0"
    bare.ensure_file_meta()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    with TemporaryDirectory() as folder:
        given, made = Path(folder, "given.dcm"), Path(folder, "made.npy")
        bare.save_as(given, enforce_file_format=True)
        command = [sys.executable, "-P", "-c", _PROGRAM, str(given), str(made)]
        subprocess.run(command, capture_output=True, timeout=_DECODING_S, check=True)
        frames: Array = np.load(made)
    if str(dataset.PhotometricInterpretation).startswith("YBR"):
        return convert_color_space(frames, "YBR_FULL", "RGB")
    return frames
