"""A measured scan's NIfTI files: on its own grid, and in MNI152."""

import numpy as np

from overread.arrays import Array
from overread.modalities.brain.grids import MNI, WORK, Grid, resample, transformed
from overread.modalities.brain.normalising import Normalised, near_brain
from overread.modalities.brain.registration import pull
from overread.modalities.brain.segmenting import sharpen
from overread.modalities.brain.volumes import Volume, nifti

MAPS = ("fluid", "grey_matter", "white_matter", "normalised")

_SHARPEN_BELOW_MM = 1.5
_EDGE_MM = 2.0
# Areas of brain that near an edge. The medulla may cross one, and the top 0.05% of a brain has the first.
# The affine step squeezes a cut brain into the template, so only the second shows that 1.5% of a pole is missing.
_TOUCHES_MM2, _CUT_MM2 = 600, 3200


def scan_files(volume: Volume, scan: Normalised, modulated: Array, voxel_mm: int) -> dict[str, bytes]:
    """`modulated` holds the three tissue maps and the normalised brain, on the working grid."""
    box, grid = _around_cranium(scan)
    shares = np.array([resample(each, WORK, grid) for each in scan.tissues])
    brain = shares[1] + shares[2]
    inside = (brain > 0.3) | (
        (brain + shares[0] > 0.8) & resample(scan.scanned.view(np.uint8), WORK, grid, True).view(bool)
    )
    field = scan.brightness.field * np.float32(scan.brightness.levels[2])
    corrected = scan.values[box] / resample(field, WORK, grid).clip(field.min())
    if grid.voxel_mm.min() < _SHARPEN_BELOW_MM:
        levels = scan.brightness.levels / scan.brightness.levels[2]
        sharpen(shares, levels, corrected - resample(scan.image / field, WORK, grid))
    tissues = np.zeros(volume.grid.shape, np.uint8)
    tissues[box] = (1 + shares.argmax(axis=0)) * inside
    _check_edges(volume, tissues)
    target = MNI[voxel_mm]
    if voxel_mm == WORK.voxel_mm[0]:
        maps = [resample(each, WORK, target, nearest=True) for each in modulated]
    else:
        near = resample(near_brain(), WORK, target) > 0.5
        matches, stretch = scan.warp.matches(target, near), resample(scan.warp.jacobian * scan.scale, WORK, target)
        maps = [pull(each, grid, matches, near) * stretch for each in shares]
        maps.append(pull(corrected * shares.sum(axis=0), grid, matches, near))
    return {
        "brain_mask.nii.gz": volume.like(np.minimum(tissues, 1)),
        "tissues.nii.gz": volume.like(tissues),
        **{f"{name}.nii.gz": nifti(each, target) for name, each in zip(MAPS, maps, strict=True)},
    }


def _check_edges(volume: Volume, tissues: Array) -> None:
    """A little may be missing, as a whole scan may be planned too tightly. Not so if its last slices may be lost."""
    areas_mm2 = [
        np.count_nonzero(np.take(tissues, place, axis) > 1) * volume.grid.voxel_mm.prod() / voxel_mm
        for axis, voxel_mm in enumerate(volume.grid.voxel_mm)
        for place in (round(_EDGE_MM / voxel_mm), -1 - round(_EDGE_MM / voxel_mm))
    ]
    if volume.is_open_ended and max(areas_mm2) > _TOUCHES_MM2:
        cause = "the brain runs past the edge of the images, so slices seem to be missing. Send all of the series."
        raise volume.rejection("missing-slices", cause)
    if max(areas_mm2) > _CUT_MM2:
        raise volume.rejection("part-of-a-head", "the edge of the scan cuts the brain. Give a scan of the whole brain.")


def _around_cranium(scan: Normalised) -> tuple[tuple[slice, ...], Grid]:
    """The box of the scan's own voxels that holds the cranium, and its grid."""
    cranium = 2 * np.argwhere(scan.tissues[:, ::2, ::2, ::2].sum(axis=0) > 0.05)
    at, margin = transformed(np.linalg.solve(scan.grid.affine, WORK.affine), cranium), 6 / scan.grid.voxel_mm
    low, high = ((each.clip(0, scan.grid.shape)).astype(int) for each in (at.min(0) - margin, at.max(0) + margin + 1))
    shift = np.eye(4)
    shift[:3, 3] = low
    return tuple(map(slice, low, high)), Grid(tuple((high - low).tolist()), scan.grid.affine @ shift)
