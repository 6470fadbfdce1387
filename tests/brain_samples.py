"""Scans and grey matter maps made from the shipped template, and DICOM series of them."""

import gzip
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy.ndimage import binary_dilation, gaussian_filter

from overread.modalities.brain import REGIONS
from overread.modalities.brain.grids import WORK, blur
from overread.modalities.brain.template import template

T1, T2, FLAIR = (0.25, 0.68, 1.0), (1.0, 0.6, 0.4), (0.15, 1.0, 0.75)


def region(name):
    number = [each.name for each in REGIONS].index(name)
    tissue = ("fluid", "grey", "white").index(REGIONS[number].tissue)
    return (template().atlases[tissue] == number) & (template().tissues[tissue] > 0.4)


def head(levels=T1, scalp=True, lost=None):
    """The average brain, a tenth smaller each way. The grey matter under `lost` has turned to fluid."""
    fluid, grey, white = template().tissues
    gone = 0 if lost is None else grey * lost
    values = levels[0] * (fluid + gone) + levels[1] * (grey - gone) + levels[2] * white
    if scalp:
        skull = binary_dilation(fluid + grey + white > 0.5, iterations=2)
        values = values + gaussian_filter(1.0 * (binary_dilation(skull, iterations=3) & ~skull), 0.7)
        values = np.hypot(values, np.random.default_rng(0).normal(0, 0.02, values.shape))
    return nib.Nifti1Image((600 * values).astype(np.int16), np.diag([0.9, 0.9, 0.9, 1]) @ WORK.affine)


def grey_map(seed, thinned=None, by=0.3):
    """One person's map: the template's with smooth noise, and less of it under the mask `thinned`."""
    noise = blur(np.random.default_rng(seed).standard_normal(WORK.shape, np.float32), 1.5)
    values = template().tissues[1] * (0.75 + 0.08 * noise / noise.std())
    return nib.Nifti1Image(values * (1 if thinned is None else 1 - by * thinned), WORK.affine, dtype=np.float32)


def write_maps(folder, regions, count):
    """A folder for each class. `regions` gives by class the region that has shrunk, if any."""
    for number, (label, name) in enumerate(regions.items()):
        Path(folder, label).mkdir(parents=True)
        for case in range(count):
            nib.save(grey_map(1000 * number + case, name and region(name)), Path(folder, label, f"{case}.nii"))
    return folder


def opened(content):
    return nib.Nifti1Image.from_bytes(gzip.decompress(content))


def write_series(folder, image, description="t1_mprage", patient="p1", modality="MR", study="1.2.3"):
    """Axial slices of an image whose axes run right, forward and up. DICOM's run left, back and up."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    series, size = generate_uid(), float(image.affine[0, 0])
    for number, plane in enumerate(np.asarray(image.dataobj)[::-1, ::-1].T):
        file = pydicom.Dataset()
        file.SOPClassUID, file.SOPInstanceUID, file.InstanceNumber = MRImageStorage, generate_uid(), number + 1
        file.PatientID, file.StudyInstanceUID, file.SeriesInstanceUID = patient, study, series
        file.Modality, file.SeriesDescription, file.SeriesNumber = modality, description, 3
        file.ImageOrientationPatient, file.PixelSpacing = [1, 0, 0, 0, 1, 0], [round(size, 4)] * 2
        file.ImagePositionPatient, file.SliceThickness = [-80, -80, round(number * size, 4)], round(size, 4)
        file.set_pixel_data(np.ascontiguousarray(plane), "MONOCHROME2", 16, generate_instance_uid=False)
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.save_as(Path(folder, f"{description}{number:03}"), enforce_file_format=True)
    return Path(folder)
