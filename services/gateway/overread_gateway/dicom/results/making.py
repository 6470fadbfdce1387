"""All of a reading's DICOM objects. Making them again gives the same bytes."""

import io
import threading
import zipfile

from pydicom import Dataset

from overread_gateway.context import Context
from overread_gateway.dicom.results.report import report
from overread_gateway.dicom.results.result import find_result
from overread_gateway.dicom.results.segmentation import Unplaceable, segmentation
from overread_gateway.dicom.results.summary import summary

_one_at_a_time = threading.Lock()  # a volume's take some hundred megabytes


def make_results(gateway: Context, reading_id: str) -> dict[str, Dataset]:
    """By kind. The report comes last, since it refers to the segmentation."""
    with _one_at_a_time:
        result, masks = find_result(gateway, reading_id), None
        remarks = ["It replaces an earlier reading of this series."] if result.replaces else []
        try:
            masks = segmentation(result)
        except Unplaceable:
            remarks.append("There is no segmentation, since the mask cannot be placed on these images' own pixels.")
        made = {"segmentation": masks[0]} if masks else {}
        return made | {"summary": summary(result, remarks), "report": report(result, masks, remarks)}


def zipped_results(gateway: Context, reading_id: str) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for kind, dataset in make_results(gateway, reading_id).items():
            dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
            archive.writestr(zipfile.ZipInfo(f"{kind}.dcm"), file.getvalue(), zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()
