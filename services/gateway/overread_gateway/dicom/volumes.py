"""Pick a volume's slices from among a series' images, and tell whether any are missing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from overread_gateway.dicom.headers import text, texts, whole_number
from overread_gateway.dicom.planes import Plane, planes

_SAME_DIRECTION = 0.01  # between cosines
_SAME_PLACE_MM = 0.05
_GAP = 1.5  # times the least step between slices
_COUNTS = ("ImagesInAcquisition", "NumberOfSeriesRelatedInstances")


@dataclass(frozen=True)
class Slice:
    index: int  # among the headers given
    name: str  # the same for a copy under another UID
    planes: list[Plane]


def slices_of(headers: Sequence[Dataset]) -> list[Slice]:
    """The largest stack of parallel images of one size, each once, with no localiser."""
    stacks: list[tuple[str, Plane, dict[str, Slice]]] = []
    for index, header in enumerate(headers):
        if "LOCALIZER" in texts(header, "ImageType") or not (its := planes(header)):
            continue
        size = f"{text(header, 'Rows')} {text(header, 'Columns')}"
        alike = (found for of, first, found in stacks if of == size and _are_parallel(first, its[0]))
        if (stack := next(alike, None)) is None:
            stacks.append((size, its[0], stack := {}))
        numbers = (text(header, each) for each in ("InstanceNumber", "AcquisitionNumber", "EchoNumbers"))
        name = " ".join([*numbers, *(f"{mm:.2f}" for mm in its[0].position)])
        stack.setdefault(name, Slice(index, name, its))
    found = (list(stack.values()) for *_, stack in stacks)
    return max(found, key=lambda slices: sum(len(each.planes) for each in slices), default=[])


def _are_parallel(one: Plane, other: Plane) -> bool:
    return bool(abs(one.orientation - other.orientation).max() < _SAME_DIRECTION)


def gaps(slices: Sequence[Slice]) -> str | None:
    """What their positions show to be missing."""
    normal = slices[0].planes[0].normal
    heights = np.sort([plane.position @ normal for each in slices for plane in each.planes])
    steps = np.diff(heights)
    apart = steps > _SAME_PLACE_MM
    if not apart.any():
        return "Only one slice has arrived."
    # Several echoes lie in one place, and then every place has them all.
    if len(set(Counter(np.cumsum([0, *apart]).tolist()).values())) > 1:
        return "Some slices have more images than others."
    in_steps = steps[apart] / steps[apart].min()
    if missing := int((np.rint(in_steps[in_steps >= _GAP]) - 1).sum()):
        return f"{missing} of its slices {'is' if missing == 1 else 'are'} missing between those that have arrived."
    return None


def is_counted(header: Dataset) -> bool:
    """Whether `shortfall` would notice that the last slices are missing. One instance holds all of its frames."""
    return any(whole_number(header, name) for name in _COUNTS) or len(planes(header)) > 1


def shortfall(stack: Sequence[Dataset], whole_series: Sequence[Dataset]) -> str | None:
    """What counts and instance numbers show to be missing."""
    arrived = sum(whole_number(header, "NumberOfFrames") or 1 for header in whole_series)
    for name in _COUNTS:
        if (stated := whole_number(stack[0], name) or 0) > arrived:
            return f"Its {name} is {stated}, and {arrived} images have arrived."
    numbers = [number for header in stack if (number := whole_number(header, "InstanceNumber")) is not None]
    if len(numbers) < 2:
        return None
    first, last, known = min(numbers), max(numbers), {whole_number(each, "InstanceNumber") for each in whole_series}
    if first > 1 and first - 1 not in known:
        return f"Its slices' instance numbers start at {first}."
    # Every other slice of an interleaved scan is evenly spaced too.
    if skipped := last - first + 1 - sum(each is not None and first <= each <= last for each in known):
        return f"Its slices' instance numbers skip {skipped}."
    return None
