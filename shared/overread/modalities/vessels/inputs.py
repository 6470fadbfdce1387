"""Read a case's picture, and the mask and disc that a user may have put beside it."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from overread.arrays import Array
from overread.cases import Case, File
from overread.dicom_images import is_dicom, read_dicom
from overread.errors import Rejected
from overread.modalities.vessels import OWN_DISC, OWN_MASK
from overread.photos import read_colour

_LONGEST_SIDE = 3072  # a photo of twice this is shrunk as it is decoded
_LEAST_SIDE = 128
_MOST_OBLONG = 4
X_RAY = ("XA", "RF")
_MAY_SHOW_VESSELS = (*X_RAY, "OP", "XC", "OT", "SC", "")  # DICOM modalities


class OwnDisc(BaseModel):
    """The optic disc's centre and diameter, in pixels of the photo."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    x: float
    y: float
    diameter: float = Field(ge=8)


@dataclass(frozen=True)
class OwnMask:
    """`vessels` is 255 on vessels. `kinds` is 255 on arteries, 0 on veins and 128 elsewhere, if the mask tells them."""

    vessels: Array
    kinds: Array | None


@dataclass(frozen=True)
class Source:
    """`frames` are 8-bit grey or RGB, and may be smaller than `size`, the file's (width, height)."""

    name: str
    frames: Array
    size: tuple[int, int]
    dicom_modality: str
    um_per_px: float | None
    mask: OwnMask | None
    disc: OwnDisc | None

    def rejection(self, code: str, cause: str) -> Rejected:
        return Rejected(self.name, code, cause)


def read_source(case: Case) -> Source:
    pictures = [file for file in case.files if not file.name.endswith((OWN_MASK, OWN_DISC))]
    if not pictures:
        raise case.rejection("no-file", "vessels need a fundus photo or an angiogram. Give the picture itself.")
    if len(pictures) > 1:
        raise case.rejection("several-files", "a case of vessels is one picture. Give each picture on its own.")
    file = File(pictures[0].name, pictures[0].read())
    if is_dicom(file):
        dicom = read_dicom(file)
        frames, modality, um_per_px = dicom.frames, dicom.modality, dicom.um_per_px
        size = (frames.shape[2], frames.shape[1])
    else:
        photo, size = read_colour(file, _LONGEST_SIDE)
        frames, modality, um_per_px = photo[None], "", None
    if modality not in _MAY_SHOW_VESSELS:
        cause = f"this is DICOM of modality {modality}. Give a fundus photo (OP) or an angiogram (XA)."
        raise Rejected(file.name, "wrong-kind-of-image", cause)
    if min(size) < max(_LEAST_SIDE, max(size) / _MOST_OBLONG):
        cause = f"at {size[0]} x {size[1]} pixels the picture is too small or too narrow. Give the whole original."
        raise Rejected(file.name, "too-small", cause)
    mask = next((_own_mask(each, size) for each in case.files if each.name.endswith(OWN_MASK)), None)
    disc = next((_own_disc(each, size) for each in case.files if each.name.endswith(OWN_DISC)), None)
    return Source(file.name, frames, size, modality, um_per_px, mask, disc)


def _own_mask(file: File, size: tuple[int, int]) -> OwnMask:
    colours, its_size = read_colour(file, max(size))
    if its_size != size:
        cause = (
            f"the mask is {its_size[0]} x {its_size[1]} and its picture {size[0]} x {size[1]}. Save it at that size."
        )
        raise Rejected(file.name, "wrong-mask", cause)
    red, green, blue = np.moveaxis(colours, 2, 0)
    level = np.maximum(np.maximum(red, green), blue)
    half = level.max() // 2
    vessels = level > half
    if not 0 < vessels.mean() < 0.5:
        cause = "the mask is empty or mostly filled. Draw the vessels in white, or in red and blue, on black."
        raise Rejected(file.name, "wrong-mask", cause)
    arteries, veins = (red > half) & (blue <= half), (blue > half) & (red <= half)
    kinds = np.full(vessels.shape, 128, np.uint8)
    kinds[arteries], kinds[veins] = 255, 0
    return OwnMask(vessels.astype(np.uint8) * 255, kinds if arteries.any() and veins.any() else None)


def _own_disc(file: File, size: tuple[int, int]) -> OwnDisc:
    remedy = 'Write its centre and diameter in pixels, as {"x": 470, "y": 275, "diameter": 80}.'
    try:
        disc = OwnDisc.model_validate_json(file.read().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"the disc cannot be read ({' '.join([*map(str, first['loc']), first['msg'].lower()])}). {remedy}"
        raise Rejected(file.name, "wrong-disc", cause) from error
    reach = disc.diameter / 2
    if disc.diameter > min(size) or not (-reach < disc.x < size[0] + reach and -reach < disc.y < size[1] + reach):
        raise Rejected(file.name, "wrong-disc", f"the disc does not fit the {size[0]} x {size[1]} photo. {remedy}")
    return disc
