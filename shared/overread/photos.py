"""Decode a photo as cameras and phones save it, upright."""

import io
import warnings

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from overread.arrays import Array
from overread.cases import File
from overread.errors import Rejected

MAX_PIXELS = 250_000_000  # above the largest phone sensors, at 200 megapixels
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "TIFF", "BMP", "PPM")
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations. Pillow gives a TIFF's size upright already.

register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def read_grey(file: File, longest: int, hasty: bool = False) -> tuple[Array, float]:
    """The photo as upright 8-bit grey, shrunk to under twice `longest`, and the factor of that.

    `hasty` takes a JPEG's own grey, in half the time. That differs by a rounding, so no block may rest on it.
    """
    grey, size = _read(file, longest, "L", hasty)
    return grey, max(size) / max(grey.shape)


def read_colour(file: File, longest: int) -> tuple[Array, tuple[int, int]]:
    """The photo as upright 8-bit RGB, shrunk to under twice `longest`, and its full (width, height)."""
    return _read(file, longest, "RGB")


def suffix_of(image: bytes) -> str:
    """The usual ending of a file that holds this image."""
    kind = str(Image.open(io.BytesIO(image), formats=_FORMATS).format)
    return {"JPEG": ".jpg", "MPO": ".jpg", "HEIF": ".heic"}.get(kind, f".{kind.lower()}")


def _read(file: File, longest: int, mode: str, hasty: bool = False) -> tuple[Array, tuple[int, int]]:
    data = file.read()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # damaged metadata does not spoil the picture
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            image = _opened(File(file.name, data))
            sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
            size = (image.height, image.width) if sideways and image.format != "TIFF" else image.size
            factor = max(1, max(size) // longest)
            if factor > 1 or hasty:
                image.draft(mode if hasty else None, (max(1, image.width // factor), max(1, image.height // factor)))
            ImageOps.exif_transpose(image, in_place=True)
            flat = _flat(image, mode)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        cause = f"the image has more than {MAX_PIXELS // 10**6} megapixels. Shrink it."
        raise Rejected(file.name, "too-large", cause) from error
    except UnidentifiedImageError as error:
        cause = "this is not an image. Give a JPEG, PNG, WebP, HEIC, TIFF, BMP or PGM file."
        raise Rejected(file.name, "wrong-kind-of-file", cause) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise Rejected(file.name, "damaged-file", "the image is cut off or damaged. Copy it again.") from error
    factor = max(flat.size) // longest
    return np.asarray(flat.reduce(factor) if factor > 1 else flat), size


def _opened(file: File) -> Image.Image:
    try:
        return Image.open(io.BytesIO(file.read()), formats=_FORMATS)
    except UnidentifiedImageError:
        from overread.dicom_images import is_dicom, read_dicom  # which imports this

        if not is_dicom(file):
            raise
    if len(frames := read_dicom(file).frames) > 1:
        raise Rejected(file.name, "several-pictures", f"the DICOM file has {len(frames)} frames. Give one picture.")
    return Image.fromarray(frames[0])


def _flat(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep images at 255
        deep = np.asarray(image, np.float32)
        top = 65535 if deep.max() > 16383 else max(deep.max(), 1e-6)
        image = Image.fromarray((np.clip(deep / top, 0, 1) * 255).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)
