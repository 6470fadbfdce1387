"""A modality's mask as a DICOM segmentation, on the pixels of the images that were read."""

import gzip
import io
from collections.abc import Sequence
from typing import Any

import highdicom as hd
import numpy as np
from PIL import Image
from pydicom import Dataset

from overread.arrays import Array
from overread.modality import Segment
from overread.results import NOTICE
from overread_gateway.dicom.headers import whole_number
from overread_gateway.dicom.planes import Plane, planes
from overread_gateway.dicom.results.result import Result
from overread_gateway.dicom.results.sources import RELEASE, filed, new_series, placed, short, source

_ANATOMY = hd.sr.CodedConcept("91723000", "SCT", "Anatomical Structure")
_AI = hd.sr.CodedConcept("123110", "DCM", "Artificial Intelligence")
_TO_RAS = np.diag([-1.0, -1, 1, 1])
_OFF_GRID = 0.2  # of a voxel


class Unplaceable(Exception):
    """The mask does not lie on the images' own pixels, and one that might be out of place is worse than none."""


def segmentation(result: Result) -> tuple[Any, list[Segment]] | None:
    """With the segments that it holds, in the order of their numbers."""
    mask = next((each for each in result.modality.masks if each.picture in result.pictures), None)
    if mask is None:
        return None
    content = result.picture(mask.picture)
    sources, values = (_of_volume if result.modality.series else _of_picture)(content, result.images)
    numbers, segments = np.zeros(values.shape[:3], np.uint8), list[Segment]()
    for segment in mask.segments:
        inside = values > 0 if segment.value is None else values == segment.value
        if (inside := inside.all(axis=3) if inside.ndim == 4 else inside).any():
            segments.append(segment)
            np.putmask(numbers, inside, len(segments))
    if not segments:
        return None
    made = hd.seg.Segmentation(
        sources, numbers, "BINARY", [_described(result, n, each) for n, each in enumerate(segments, 1)],
        content_label="OVERREAD", content_description=short(NOTICE), **new_series(result, "segmentation"),
    )  # fmt: skip
    if not result.modality.series:
        made.PatientOrientation = None
        if (whole_number(result.images[0], "NumberOfFrames") or 1) > 1:  # highdicom takes no cine run
            for frame in made.PerFrameFunctionalGroupsSequence:
                shown = frame.DerivationImageSequence[0].SourceImageSequence[0]
                shown.ReferencedFrameNumber = int(result.scalars.get("frame") or 1)
    return filed(made, result), segments


def kind_of(segment: Segment) -> hd.sr.CodedConcept:
    return hd.sr.CodedConcept(segment.snomed, "SCT", segment.name)


def _described(result: Result, number: int, segment: Segment) -> hd.seg.SegmentDescription:
    return hd.seg.SegmentDescription(
        number, segment.name, _ANATOMY, kind_of(segment), "AUTOMATIC",
        hd.AlgorithmIdentificationSequence(f"Overread {result.modality.name}", _AI, RELEASE),
        tracking_uid=result.uid("segment", segment.name), tracking_id=segment.name,
        display_color=hd.color.CIELabColor.from_rgb(*segment.rgb),
    )  # fmt: skip


def _of_picture(png: bytes, images: Sequence[Dataset]) -> tuple[list[Dataset], Array]:
    made, values = source(images[0]), np.asarray(Image.open(io.BytesIO(png)))
    if values.shape[:2] != (made.Rows, made.Columns):
        raise Unplaceable
    return [made], values[None]


def _of_volume(nifti: bytes, images: Sequence[Dataset]) -> tuple[list[Dataset], Array]:
    import nibabel as nib

    volume: Any = nib.Nifti1Image.from_bytes(gzip.decompress(nifti))
    values, to_voxels = np.ascontiguousarray(volume.dataobj, np.uint8), np.linalg.solve(volume.affine, _TO_RAS)
    by_place: dict[bytes, tuple[Dataset, list[Plane]]] = {}  # of several echoes, the first
    for header in images:
        its = planes(header)
        by_place.setdefault((its[0].position.round(2) + 0).tobytes(), (header, its))
    stack = [plane for _, its in by_place.values() for plane in its]
    steps = np.diff(np.sort([plane.position @ stack[0].normal for plane in stack]))
    if steps.min(initial=np.inf) < 0.01 or 1 < len(by_place) < len(stack):
        raise Unplaceable
    sources = [placed(header, its, stack[0], float(steps.mean())) for header, its in by_place.values()]
    return sources, np.stack([_cut(values, to_voxels, plane, (sources[0].Rows, sources[0].Columns)) for plane in stack])


def _cut(values: Array, to_voxels: Array, plane: Plane, shape: tuple[int, int]) -> Array:
    """The voxels under a plane's pixels. A converter may have swapped and flipped the axes, but no more."""
    down, along = plane.orientation[3:] * plane.spacing[0], plane.orientation[:3] * plane.spacing[1]
    exact = to_voxels[:3] @ np.array([[*down, 0], [*along, 0], [*plane.position, 1]]).T  # by row, by column, and at 0
    whole, last_row, last_column = np.rint(exact).astype(int), shape[0] - 1, shape[1] - 1
    corners = np.array([[row, column, 1] for row in (0, last_row) for column in (0, last_column)]).T
    at = whole @ corners
    if abs(exact @ corners - at).max() > _OFF_GRID or at.min() < 0 or (at.max(axis=1) >= values.shape).any():
        raise Unplaceable
    row_step, column_step, start = (np.array(values.strides) @ whole).tolist()
    return np.ndarray(shape, np.uint8, values, start, (row_step, column_step))
