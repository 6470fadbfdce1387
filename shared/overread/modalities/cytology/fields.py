"""Read a case's fields as microscopes save them, with their pixel size and their marks."""

import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import ExifTags, Image

from overread.annotations import with_their_companions
from overread.arrays import Array
from overread.cases import Case, File
from overread.errors import Rejected
from overread.modalities.cytology import MARKS, PIXEL_SIZES
from overread.modalities.cytology.marks import Marks, read_marks
from overread.photos import read_colour

MOST_FIELDS = 200
MOST_PIXELS = 120_000_000
_SIDES = (32, 30_000)  # OpenCV samples images of up to 32,767 px
_MICROMETRES = {"nm": 1e-3, "um": 1, "µm": 1, "μm": 1, "\\u00b5m": 1, "micron": 1, "microns": 1, "mm": 1e3, "cm": 1e4}
_TIFF_UNITS = {2: 25_400, 3: 10_000}  # inches and centimetres
_SQUARE = 0.02
_TAGS = ExifTags.Base


@dataclass(frozen=True)
class Field:
    """`picture` is upright 8-bit RGB. `stated` is the pixel size in its file, in micrometres."""

    name: str
    picture: Array
    stated: float | None
    marks: Marks

    @cached_property
    def grey(self) -> Array:
        return cv2.cvtColor(self.picture, cv2.COLOR_RGB2GRAY)


def files_of(case: Case) -> list[tuple[File, list[File]]]:
    """Each field's file, with its marks' files."""
    files = with_their_companions(case.files, (MARKS,))
    if not files:
        raise case.rejection("no-file", "cytology needs a picture from a microscope. Give a JPEG, PNG or TIFF file.")
    if len(files) > MOST_FIELDS:
        raise case.rejection("too-large", f"a case has at most {MOST_FIELDS} fields. Choose some.")
    return files


def read_field(given: File, companions: list[File]) -> Field:
    data = given.read()
    file, stated, picture = File(given.name, data), None, None
    # `read_colour` names what is wrong with a file, and damaged metadata does not spoil a picture.
    unreadable = (OSError, ValueError, SyntaxError, EOFError, TypeError, ArithmeticError, Image.DecompressionBombError)
    with warnings.catch_warnings(action="ignore"), suppress(*unreadable):
        header = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "BMP", "WEBP"))
        _check_size(file.name, header)
        picture = _deep(file, header) if _is_deep(header, data) else None
        stated = _stated(file.name, header)
        _check_pages(file.name, header)
    if picture is None:
        picture = read_colour(file, _SIDES[1])[0]
    return Field(file.name, picture, stated, read_marks(companions, picture.shape))


def _check_size(name: str, header: Image.Image) -> None:
    size = f"at {header.width} x {header.height} pixels the picture is"
    if min(header.size) < _SIDES[0]:
        raise Rejected(name, "too-small", f"{size} too small. Give the whole field.")
    if max(header.size) > _SIDES[1] or header.width * header.height > MOST_PIXELS:
        limits = f"{MOST_PIXELS // 10**6} megapixels and {_SIDES[1]:,} pixels a side"
        raise Rejected(name, "too-large", f"{size} too large. Cut it into fields of at most {limits}.")


def _check_pages(name: str, header: Image.Image) -> None:
    """Smaller pages are a pyramid or a thumbnail."""
    if header.format == "TIFF":
        size = header.size
        header.seek(1)
        if header.size == size:
            cause = "the file holds several planes or channels. Save each field as one grey or RGB picture."
            raise Rejected(name, "several-pictures", cause)


def _is_deep(header: Image.Image, data: bytes) -> bool:
    if header.format == "PNG":
        return data[24] == 16
    return header.format == "TIFF" and bool(np.max(header.getexif().get(_TAGS.BitsPerSample, 8)) == 16)


def _deep(file: File, header: Image.Image) -> Array | None:
    """Cameras put 10, 12 or 14 bits into 16. Pillow would keep only the top 8 of a colour picture's."""
    if header.format == "TIFF" and header.getexif().get(_TAGS.PlanarConfiguration) == 2 and header.mode[:3] == "RGB":
        deep: Array | None = _planes(file)
    else:
        deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if deep is None or deep.dtype != np.uint16:
        return None
    top = 2 ** max(8, (int(deep.max()).bit_length() + 1) // 2 * 2) - 1
    conversion = cv2.COLOR_BGR2RGB if deep.ndim == 3 else cv2.COLOR_GRAY2RGB
    return cv2.cvtColor(cv2.convertScaleAbs(deep, alpha=255 / top), conversion)


def _planes(file: File) -> Array:
    """As BGR. OpenCV and Pillow both scramble deep colours that are stored one after another."""
    import tifffile  # seldom needed

    try:
        return np.dstack(list(tifffile.imread(io.BytesIO(file.read()), key=0)[2::-1]))
    except Exception as error:  # each of its codecs has its own
        cause = "its 16-bit colour planes cannot be decoded. Save it interleaved, uncompressed or with ZIP."
        raise Rejected(file.name, "damaged-file", cause) from error


def _stated(name: str, header: Image.Image) -> float | None:
    """From OME's, Aperio's or ImageJ's description, else from the resolution, unless that is a printer's."""
    tags = header.getexif() if header.format != "PNG" else {}
    text = str(tags.get(_TAGS.ImageDescription, ""))[:100_000]
    with suppress(UnicodeError):
        text = text.encode("latin-1").decode()  # Pillow takes UTF-8 for Latin-1

    def found(pattern: str, otherwise: str = "") -> str:
        return match[1] if (match := re.search(pattern, text)) else otherwise

    if across := found(r'PhysicalSizeX="([^"]+)"'):
        unit = _MICROMETRES.get(found(r'PhysicalSizeXUnit="([^"]+)"', "um"), 0)
        sizes = [float(size) * unit for size in (across, found(r'PhysicalSizeY="([^"]+)"', across))]
    elif across := found(r"\bMPP ?= ?([\d.]+)"):
        sizes = [float(across)] * 2
    elif resolution := tags.get(_TAGS.XResolution):
        unit = _MICROMETRES.get(found(r"\bunit=(\S+)").lower()) or _TIFF_UNITS.get(tags.get(_TAGS.ResolutionUnit, 2), 0)
        sizes = [unit / float(each) for each in (resolution, tags.get(_TAGS.YResolution) or resolution)]
    else:
        sizes = [_TIFF_UNITS[2] / each for each in header.info.get("dpi", (1, 1))]
    if not PIXEL_SIZES[0] <= sizes[0] <= PIXEL_SIZES[1]:
        return None
    if abs(sizes[1] / sizes[0] - 1) > _SQUARE:
        cause = f"its pixels are {sizes[0]:.3g} x {sizes[1]:.3g} µm, which distorts shapes. Resample it to square ones."
        raise Rejected(name, "oblong-pixels", cause)
    return float(f"{sizes[0]:.5g}")
