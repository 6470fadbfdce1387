"""A reading as one picture, for viewers that show neither reports nor segmentations."""

import io
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import distribution

import highdicom as hd
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset

from overread.results import NOTICE
from overread_gateway.dicom.headers import side, text
from overread_gateway.dicom.results.result import Result
from overread_gateway.dicom.results.sources import filed, item, new_series, short

_WIDTH, _MARGIN, _TALLEST_PICTURE, _MOST_CANDIDATES = 1024, 28, 760, 12
_WHITE, _GREY, _BLUE, _AMBER, _TRACK = "#ffffff", "#b4bcc6", "#5aa9ff", "#ffc23d", "#2a313a"


def summary(result: Result, remarks: Sequence[str]) -> Dataset:
    header = result.images[0]
    made = hd.sc.SCImage(
        np.asarray(draw(result, remarks)), "RGB", 8, "PATIENT", text(header, "StudyInstanceUID"),
        patient_orientation=("L", "F"), **new_series(result, "summary"),
    )  # fmt: skip
    made.PatientOrientation, made.Laterality = [], side(header)
    made.ConversionType, made.BurnedInAnnotation = "WSD", "NO"  # it names no patient
    made.DateOfSecondaryCapture, made.TimeOfSecondaryCapture = made.ContentDate, made.ContentTime
    made.ImageComments = short(" ".join([result.headline, result.reason or "", NOTICE]), 4000)
    if len(result.images) == 1:
        named = {f"Referenced{name}": text(header, name) for name in ("SOPClassUID", "SOPInstanceUID")}
        made.SourceImageSequence = [item(**named)]
    return filed(made, result)


def draw(result: Result, remarks: Sequence[str]) -> Image.Image:
    page, is_answer = _Page(), result.outcome == "answered"
    page.write(f"Overread · {result.reading.model} · {result.reading.source}", 20, _GREY)
    page.write(result.headline, 20 if is_answer else 34, _WHITE if is_answer else _AMBER)
    for words in filter(None, (result.reason, *remarks)):
        page.write(words[:1000], 20, _WHITE)
    for label, percent, is_plausible in result.candidates[:_MOST_CANDIDATES]:
        page.bar(label, percent, is_plausible)
    if name := next((each for each in result.pictures if each.endswith((".png", ".jpg"))), None):
        page.show(Image.open(io.BytesIO(result.picture(name))).convert("RGB"))
    if figures := [f"{each.title} {each.value:.4g} {each.unit}".strip() for each in result.figures]:
        page.write("  ·  ".join(each.replace(" ", "\xa0") for each in figures), 17, _GREY)
    page.write(NOTICE, 20, _AMBER)
    return page.image.crop((0, 0, _WIDTH, page.y + _MARGIN))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has more alphabets than Pillow's."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)


def _lines(words: str, size: int, width: int) -> Iterator[str]:
    line = ""
    for word in words.split(" "):
        if line and _font(size).getlength(f"{line} {word}") > width:
            yield line
            line = ""
        line = f"{line} {word}" if line else word
    yield line


class _Page:
    def __init__(self) -> None:
        self.image, self.y = Image.new("RGB", (_WIDTH, 3 * _WIDTH)), _MARGIN
        self._pen = ImageDraw.Draw(self.image)

    def write(self, words: str, size: int, colour: str) -> None:
        for line in _lines(short(words, 4000), size, _WIDTH - 2 * _MARGIN):
            self._pen.text((_MARGIN, self.y), line, colour, _font(size))
            self.y += round(1.35 * size)
        self.y += 12

    def bar(self, label: str, percent: float, is_plausible: bool) -> None:
        """No probability is shown as certain."""
        start, length, colour, label = 400, 320, _WHITE if is_plausible else _GREY, short(label, 200)
        while _font(24).getlength(label) > start - 2 * _MARGIN:
            label = f"{label[:-2]}…"
        self._pen.text((_MARGIN, self.y), label, colour, _font(24))
        for share, fill in ((1.0, _TRACK), (percent / 100, _BLUE)):
            self._pen.rectangle((start, self.y + 6, start + length * share, self.y + 22), fill)
        shown = ">99%" if percent >= 99.5 else "<1%" if percent < 0.5 else f"{percent:.0f}%"
        self._pen.text((start + length + 96, self.y), shown, colour, _font(24), "ra")
        if is_plausible:
            self._pen.text((_WIDTH - _MARGIN, self.y + 5), "not ruled out", _GREY, _font(17), "ra")
        self.y += 40

    def show(self, picture: Image.Image) -> None:
        zoom = min((_WIDTH - 2 * _MARGIN) / picture.width, _TALLEST_PICTURE / picture.height, 3)
        picture = picture.resize((round(zoom * picture.width), round(zoom * picture.height)), Image.Resampling.LANCZOS)
        self.image.paste(picture, ((_WIDTH - picture.width) // 2, self.y + 8))
        self.y += picture.height + 24
