"""What results take over from the images that were read. A scanner's faults must not become ours."""

import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.uid import EnhancedMRImageStorage, SecondaryCaptureImageStorage
from pydicom.valuerep import format_number_as_ds

from overread_gateway.dicom.headers import MAKER, day, text, whole_number
from overread_gateway.dicom.planes import Plane
from overread_gateway.dicom.results.result import Result, uid_of

RELEASE = version("overread")

_FIRST_SERIES_NUMBER = 9001  # after the scanner's own
_KINDS = {"summary": "summary", "report": "report", "segmentation": "masks"}
# With the most characters that each may have.
_IDENTITY = {"PatientID": 64, "PatientName": 194, "AccessionNumber": 16, "StudyID": 16, "ReferringPhysicianName": 194}
_IF_STATED = {"IssuerOfPatientID": 64, "StudyDescription": 64}


def short(words: str, most: int = 64) -> str:
    """As one value of so many bytes, with no backslash or control character."""
    plain = re.sub(r"[\\\x00-\x1f\x7f-\x9f]", " ", words).strip()
    return plain.encode(errors="replace")[:most].decode(errors="ignore").strip()


def decimals(numbers: Iterable[float]) -> list[str]:
    return [format_number_as_ds(float(each)) for each in numbers]


def source(header: Dataset) -> Dataset:
    """A stand-in that highdicom can refer to, of the plainest class. `filed` names the patient and the true class."""
    made = item(**dict.fromkeys([*_IDENTITY, "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime"]))
    for name in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID", "Modality"):
        setattr(made, name, text(header, name))
    made.SOPClassUID = SecondaryCaptureImageStorage
    made.Rows, made.Columns = whole_number(header, "Rows"), whole_number(header, "Columns")
    made.LossyImageCompression = "01" if text(header, "LossyImageCompression") == "01" else "00"
    return made


def placed(header: Dataset, planes: Sequence[Plane], like: Plane, step_mm: float) -> Dataset:
    """The same for a slice, or for the frames of a multi-frame image. All of a volume's are turned `like` one."""
    made = source(header)
    made.FrameOfReferenceUID = text(header, "FrameOfReferenceUID") or uid_of(made.SeriesInstanceUID, "frame")
    is_multiframe = "PerFrameFunctionalGroupsSequence" in header
    turned, measures = (Dataset(), Dataset()) if is_multiframe else (made, made)
    turned.ImageOrientationPatient = decimals(like.orientation)
    measures.PixelSpacing = decimals(like.spacing)
    measures.SliceThickness = measures.SpacingBetweenSlices = decimals([np.round(step_mm, 6)])[0]
    if not is_multiframe:
        made.ImagePositionPatient = decimals(planes[0].position)
        return made
    positions = [item(ImagePositionPatient=decimals(plane.position)) for plane in planes]
    made.SharedFunctionalGroupsSequence = [item(PlaneOrientationSequence=[turned], PixelMeasuresSequence=[measures])]
    made.PerFrameFunctionalGroupsSequence = [item(PlanePositionSequence=[each]) for each in positions]
    made.SOPClassUID, made.NumberOfFrames = EnhancedMRImageStorage, len(planes)
    return made


def item(**values: Any) -> Dataset:
    made = Dataset()
    for name, value in values.items():
        setattr(made, name, value)
    return made


def new_series(result: Result, kind: str) -> dict[str, Any]:
    """highdicom's arguments for the one instance of a new series. Its description leads with what went wrong."""
    state = {"answered": "", "unknown": "UNKNOWN "}.get(result.outcome, "NOT READ ")
    made = result.reading.created.astimezone()
    return {
        "series_instance_uid": result.uid(kind, "series"),
        "series_number": _FIRST_SERIES_NUMBER + list(_KINDS).index(kind),
        "series_description": short(f"{state}{MAKER} {_KINDS[kind]}, research only, {result.reading.model}"),
        "sop_instance_uid": result.uid(kind),
        "instance_number": 1,
        "manufacturer": MAKER,
        "manufacturer_model_name": short(result.reading.model),
        "software_versions": RELEASE,
        "device_serial_number": "0",
        "content_qualification": "RESEARCH",
        **dict.fromkeys(("content_date", "series_date"), f"{made:%Y%m%d}"),
        **dict.fromkeys(("content_time", "series_time"), f"{made:%H%M%S}"),
    }


def filed(made: Dataset, result: Result) -> Dataset:
    """Under the patient and the study of the images, and with nothing that differs when it is made again."""
    header = result.images[0]
    for name, most in (_IDENTITY | _IF_STATED).items():
        if (stated := text(header, name)) or name in _IDENTITY:
            # A PACS files by the patient's id, so that stays as it is even where it is too long.
            setattr(made, name, stated if name == "PatientID" else short(stated, 4 * most)[:most])
    for name in ("PatientBirthDate", "StudyDate"):
        setattr(made, name, found.isoformat().replace("-", "") if (found := day(header, name)) else None)
    time, sex = text(header, "StudyTime").replace(":", ""), text(header, "PatientSex").upper()
    made.StudyTime = time if re.fullmatch(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?", time) else None
    made.PatientSex = sex if sex in ("M", "F", "O") else None
    made.InstanceCreationDate, made.InstanceCreationTime = made.ContentDate, made.ContentTime
    role = item(CodeValue="109102", CodingSchemeDesignator="DCM", CodeMeaning="Processing Equipment")
    ours = {name: made[name].value for name in ("Manufacturer", "ManufacturerModelName", "SoftwareVersions")}
    made.ContributingEquipmentSequence = [item(PurposeOfReferenceCodeSequence=[role], **ours)]
    classes = {text(each, "SOPInstanceUID"): text(each, "SOPClassUID") for each in result.images}
    is_latin = True

    def mend(holder: Dataset, element: Any) -> None:
        nonlocal is_latin
        if element.keyword == "ReferencedSOPInstanceUID" and element.value in classes:
            holder.ReferencedSOPClassUID = classes[element.value]
        elif element.keyword == "DimensionOrganizationUID":
            element.value = result.uid("dimensions")
        elif element.VR in ("PN", "LO", "SH", "ST", "LT", "UT", "UC"):
            is_latin &= max(str(element.value), default="") <= "\xff"

    made.walk(mend)
    made.SpecificCharacterSet = "ISO_IR 100" if is_latin else "ISO_IR 192"  # older archives know only the first
    return made
