"""DICOM instances as scanners and cameras send them, with some of their usual faults."""

import io
import warnings
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmwrite, uid

STOW = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=between'}


def new_series(**tags):
    return {
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "PatientID": "P-7007",
        **tags,
    }


def instance(pixels, **tags):
    made = Dataset()
    with warnings.catch_warnings(action="ignore"):
        made.update({"SOPInstanceUID": uid.generate_uid(), **tags})
    kind = "RGB" if pixels.shape[-1] == 3 else "MONOCHROME2"
    made.set_pixel_data(np.ascontiguousarray(pixels), kind, 8 * pixels.itemsize, generate_instance_uid=False)
    return made


def photo(picture, **tags):
    usual = {"SOPClassUID": uid.OphthalmicPhotography8BitImageStorage, "Modality": "OP", "NumberOfFrames": 1}
    return instance(np.asarray(picture), **new_series(**usual | tags))


def slices(values, affine, **tags):
    """The planes along the first axis of a NIfTI image's voxels. Their positions have too many digits."""
    to_lps, tags = np.diag([-1, -1, 1, 1]) @ affine, new_series(SOPClassUID=uid.MRImageStorage, Modality="MR", **tags)
    spacing = np.linalg.norm(to_lps[:3, :3], axis=0)
    across, down, along = (to_lps[:3, :3] / spacing).T
    tags |= {
        "ImageOrientationPatient": [*along, *down],
        "PixelSpacing": list(spacing[1:]),
        "SliceThickness": spacing[0],
    }
    return [
        instance(
            plane, InstanceNumber=n + 1, ImagePositionPatient=list(to_lps[:3, 3] + n * spacing[0] * across), **tags
        )
        for n, plane in enumerate(values)
    ]


def small_volume(count=12, **tags):
    """Too small to be a head, so its reading is rejected at once."""
    values = np.random.default_rng(0).integers(0, 900, (count, 16, 20), np.uint16)
    return slices(values, np.eye(4), **{"SeriesDescription": "t1_small", **tags})


def encoded(dataset):
    dcmwrite(file := io.BytesIO(), dataset, enforce_file_format=True)
    return file.getvalue()


def saved(folder, datasets):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for dataset in datasets:
        Path(folder, f"{dataset.SOPInstanceUID}.dcm").write_bytes(encoded(dataset))
    return [Path(folder, f"{dataset.SOPInstanceUID}.dcm") for dataset in datasets]


def multipart(*contents):
    parts = (each if isinstance(each, bytes) else encoded(each) for each in contents)
    start = b"--between\r\nContent-Type: application/dicom\r\n\r\n"
    return b"".join(start + part + b"\r\n" for part in parts) + b"--between--\r\n"


def stow(stack, *contents, key=None, path="studies", headers=None):
    return stack.http("POST", f"/v1/dicomweb/{path}", key, STOW | (headers or {}), content=multipart(*contents))
