"""Decode a photo as cameras and phones save it, upright."""

import io
import warnings

import numpy as np
from pi_heif import register_heif_opener
from PIL import Image, ImageOps, UnidentifiedImageError

from overread.arrays import Array
from overread.cases import File
from overread.errors import Rejected

MAX_PIXELS = 250_000_000  # above the largest phone sensors, at 200 megapixels
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "TIFF", "BMP", "PPM")

register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def read_grey(file: File, longest: int) -> tuple[Array, float]:
    """The photo as upright 8-bit grey, shrunk to under twice `longest`, and the factor of that."""
    data = file.read()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # damaged metadata does not spoil the picture
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            side = max(image.size)
            if (factor := side // longest) > 1:
                image.draft(None, (max(1, image.width // factor), max(1, image.height // factor)))
            ImageOps.exif_transpose(image, in_place=True)
            grey = _grey(image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        cause = f"the image has more than {MAX_PIXELS // 10**6} megapixels. Shrink it."
        raise Rejected(file.name, "too-large", cause) from error
    except UnidentifiedImageError as error:
        cause = "this is not an image. Give a JPEG, PNG, WebP, HEIC, TIFF, BMP or PGM file."
        raise Rejected(file.name, "wrong-kind-of-file", cause) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise Rejected(file.name, "damaged-file", "the image is cut off or damaged. Copy it again.") from error
    small = grey.reduce(max(1, max(grey.size) // longest))
    return np.asarray(small), side / max(small.size)


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep images at 255
        deep = np.asarray(image, np.float32)
        top = 65535 if deep.max() > 16383 else max(deep.max(), 1e-6)
        return Image.fromarray((np.clip(deep / top, 0, 1) * 255).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L")
