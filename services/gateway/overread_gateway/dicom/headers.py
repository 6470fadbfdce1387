"""What an instance's header says. Scanners break the standard, so a value that cannot be read counts as absent."""

import io
import logging
import re
import warnings
from contextlib import suppress
from datetime import date
from typing import Any

import pydicom
from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.multival import MultiValue
from pydicom.pixels.utils import get_expected_length

from overread.cases import Case, Value

MAKER = "Overread"

# In the order of preference, so that no sender compresses for our sake.
SYNTAXES = (
    uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless,
    uid.JPEG2000Lossless, uid.RLELossless, uid.ExplicitVRBigEndian,
    uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000,
)  # fmt: skip

# Statuses of C-STORE, which STOW-RS gives as failure reasons.
OUT_OF_RESOURCES, DOES_NOT_MATCH, CANNOT_UNDERSTAND, WRONG_SYNTAX = 0xA700, 0xA900, 0xC000, 0xC122

_YEARS_IN = {"": 1.0, "Y": 1.0, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}
_EYES = {"L": "left", "R": "right"}
_LONGEST = 1024
_UID = re.compile(r"[\w.\-]{1,64}", re.ASCII)  # some de-identifiers put letters in

# They would complain of each fault of each scanner, and quote patients' names.
for _library in ("pydicom", "highdicom"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module=_library)


class Refused(Exception):
    """An instance was not stored. The message fits DICOM's 64 characters, and names no patient."""

    def __init__(self, status: int, why: str, header: Dataset | None = None) -> None:
        super().__init__(why)
        self.status, self.header = status, Dataset() if header is None else header


def admit(content: bytes) -> Dataset:
    """The header of a whole instance that can be filed."""
    file = io.BytesIO(content)
    try:
        read_preamble(file, force=False)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if (syntax := meta.TransferSyntaxUID) not in SYNTAXES:  # before a deflated one can swell
            named = Dataset()
            named.SOPClassUID, named.SOPInstanceUID = meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID
            raise Refused(WRONG_SYNTAX, "Its transfer syntax is not taken.", named)
        header = pydicom.dcmread(io.BytesIO(content))
        is_cut_off = _is_cut_off(header, syntax)
    except Refused:
        raise
    except Exception as error:  # pydicom raises many kinds on a damaged file
        raise Refused(CANNOT_UNDERSTAND, "It is not DICOM, or it is damaged.") from error
    if is_cut_off:
        raise Refused(CANNOT_UNDERSTAND, "Its pixels are cut off.", header)
    for name in ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        if not _UID.fullmatch(text(header, name)):
            raise Refused(DOES_NOT_MATCH, f"It has no valid {name}.", header)
    return header


def _is_cut_off(header: Dataset, syntax: uid.UID) -> bool:
    if not is_image(header) or "FloatPixelData" in header or "SpectroscopyData" in header:
        return False
    pixels = header.get("PixelData")
    return not pixels or (not syntax.is_encapsulated and len(pixels) < get_expected_length(header))


def header_of(content: bytes) -> Dataset:
    return pydicom.dcmread(io.BytesIO(content), stop_before_pixels=True)


def value(header: Dataset, tag: str | int) -> Any:
    try:
        return header[tag].value
    except Exception:  # elements are parsed on first use
        return None


def texts(header: Dataset, tag: str | int) -> list[str]:
    found = value(header, tag)
    values = [] if found is None else found if isinstance(found, MultiValue | list) else [found]
    return [(v.decode("latin-1") if isinstance(v, bytes) else str(v)).strip(" \0")[:_LONGEST] for v in values]


def text(header: Dataset, tag: str | int) -> str:
    return "\\".join(texts(header, tag))[:_LONGEST]


def whole_number(header: Dataset, tag: str) -> int | None:
    found = text(header, tag)
    return int(found) if re.fullmatch(r"[-+]?[0-9]{1,12}", found) else None


def day(header: Dataset, tag: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text(header, tag).replace(".", ""))
    return None


def is_image(header: Dataset) -> bool:
    return "Rows" in header and text(header, "Modality") not in ("SEG", "RTDOSE")


def is_ours(header: Dataset) -> bool:
    return text(header, "Manufacturer") == MAKER


def title(header: Dataset) -> str:
    """What people call its series."""
    numbered = f"{text(header, 'Modality')} series {text(header, 'SeriesNumber')}".strip()
    return re.sub(r"[\\/]", " ", text(header, "SeriesDescription") or numbered)[:200]


def as_case(header: Dataset) -> Case:
    return Case(title(header), patient=text(header, "PatientID") or None, order=text(header, "AccessionNumber") or None)


def side(header: Dataset) -> str:
    """L, R or nothing."""
    found = text(header, "ImageLaterality") or text(header, "Laterality")
    return found if found in _EYES else ""


def attributes(header: Dataset) -> dict[str, Value]:
    """Those of age, sex, eye and date that it states."""
    taken = day(header, "StudyDate") or day(header, "SeriesDate") or day(header, "ContentDate")
    modality, part = text(header, "Modality"), text(header, "BodyPartExamined").upper()
    shows_eye = modality.startswith("OP") or (modality in ("XC", "OT", "SC") and part in ("", "EYE", "RETINA"))
    found = {
        "age": _age(header, taken),
        "sex": text(header, "PatientSex").upper() or None,
        "eye": _EYES.get(side(header)) if shows_eye else None,
        "date": taken.isoformat() if taken else None,
    }
    return {name: each for name, each in found.items() if each is not None}


def _age(header: Dataset, taken: date | None) -> float | None:
    """In years. The stated age goes first, since de-identifying keeps it and invents a date of birth."""
    if (stated := re.fullmatch(r"([0-9]{1,3}) ?([YMWD]?)", text(header, "PatientAge").upper())) and int(stated[1]):
        return round(int(stated[1]) * _YEARS_IN[stated[2]], 2)
    born = day(header, "PatientBirthDate")
    if not (born and taken and born <= taken):
        return None
    years = taken.year - born.year - ((taken.month, taken.day) < (born.month, born.day))
    return float(years) or round((taken - born).days * _YEARS_IN["D"], 2)
