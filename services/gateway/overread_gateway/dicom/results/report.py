"""A reading as a measurement report (TID 1500)."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

import highdicom as hd
from highdicom import sr
from pydicom import Dataset
from pydicom.uid import Comprehensive3DSRStorage

from overread.modality import Segment
from overread.results import NOTICE
from overread_gateway.dicom.headers import MAKER, text
from overread_gateway.dicom.results.result import Figure, Result, uid_of
from overread_gateway.dicom.results.segmentation import kind_of
from overread_gateway.dicom.results.sources import RELEASE, filed, item, new_series, short, source

SCHEME = "99OVERREAD"

Code = sr.CodedConcept

_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
_VOLUME = Code("118565006", "SCT", "Volume")
_PROBABILITY, _PERCENT = Code("122157", "DCM", "Probability"), Code("%", "UCUM", "%")
_CONCLUSION, _COMMENT = Code("121077", "DCM", "Conclusion"), Code("121106", "DCM", "Comment")
_YES_OR_NO = {True: Code("373066001", "SCT", "Yes"), False: Code("373067005", "SCT", "No")}


def report(result: Result, masks: tuple[Any, list[Segment]] | None, remarks: Sequence[str]) -> Dataset:
    sources = [source(header) for header in result.images]
    groups = [_outcome(result, sources, remarks), *_candidates(result, sources)]
    if figures := [_measured(_own(each.name, each.title), each) for each in result.figures]:
        groups.append(_group(result, "Measurements", sources, measurements=figures))
    if masks:
        groups += [_region(result, masks[0], number, each) for number, each in enumerate(masks[1], 1)]
    device = sr.DeviceObserverIdentifyingAttributes(
        uid_of("model", result.reading.model), MAKER, MAKER, short(result.reading.model)
    )
    observer = sr.ObserverContext(Code("121007", "DCM", "Device"), device)
    content = sr.MeasurementReport(sr.ObservationContext(observer_device_context=observer), _PROCEDURE, groups)
    earlier = [
        item(
            SOPClassUID=Comprehensive3DSRStorage, StudyInstanceUID=text(result.images[0], "StudyInstanceUID"),
            SOPInstanceUID=uid_of(each.id, each.status, "report"),
            SeriesInstanceUID=uid_of(each.id, each.status, "report", "series"),
        )
        for each in result.replaces
    ]  # fmt: skip
    made = sr.Comprehensive3DSR(
        [*sources, *(masks[:1] if masks else ())], content[0], is_complete=True, previous_versions=earlier or None,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, "Overread's terms and labels")],
        **new_series(result, "report"),
    )  # fmt: skip
    return filed(made, result)


def _own(value: str, meaning: str) -> Code:
    """A label that is no valid code gets one from its hash."""
    is_plain = re.fullmatch(r"[\w :.+\-]{0,63}\w", value, re.ASCII)
    code = value if is_plain else hashlib.sha256(value.encode(errors="replace")).hexdigest()[:16]
    return Code(code, SCHEME, short(meaning) or code)


def _group(result: Result, name: str, sources: Sequence[Dataset], **content: Any) -> Any:
    """A volume's slices are named once, as the report's evidence."""
    shown = [sr.SourceImageForMeasurementGroup.from_source_image(sources[0])] if len(sources) == 1 else None
    model, _, version = result.reading.model.rpartition("@")
    return sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(result.uid("group", name), name),
        algorithm_id=sr.AlgorithmIdentification(f"{MAKER} {model}", version, [f"release={RELEASE}"]),
        source_images=shown,
        **content,
    )


def _outcome(result: Result, sources: Sequence[Dataset], remarks: Sequence[str]) -> Any:
    outcome = sr.QualitativeEvaluation(_own("outcome", "Outcome"), _own(result.outcome, result.outcome.capitalize()))
    group = _group(result, f"Reading {result.reading.id}", sources, qualitative_evaluations=[outcome])
    listed = "; ".join(f"{label} {percent:.1f}%" for label, percent, _ in result.candidates)
    conclusion = f"{result.headline} {listed or result.reason or ''}"
    for name, words in ((_CONCLUSION, conclusion), *((_COMMENT, each) for each in (*remarks, NOTICE))):
        group[0].ContentSequence.append(sr.TextContentItem(name, short(words, 4000), "CONTAINS"))
    return group


def _candidates(result: Result, sources: Sequence[Dataset]) -> list[Any]:
    """They are not coded as findings, which a report's reader could take for diagnoses."""
    return [
        _group(
            result, f"Candidate {place}", sources,
            measurements=[sr.Measurement(_PROBABILITY, round(percent, 2), _PERCENT)],
            qualitative_evaluations=[
                sr.QualitativeEvaluation(_own("candidate", "Candidate"), _own(f"class:{label}", label)),
                sr.QualitativeEvaluation(_own("plausible", "Cannot be ruled out"), _YES_OR_NO[is_plausible]),
            ],
        )
        for place, (label, percent, is_plausible) in enumerate(result.candidates, 1)
    ]  # fmt: skip


def _measured(name: Code, figure: Figure) -> sr.Measurement:
    return sr.Measurement(name, figure.value, Code(figure.ucum, "UCUM", figure.unit or "no units"))


def _region(result: Result, masks: Any, number: int, segment: Segment) -> Any:
    """A picture's too is a whole segment (TID 1411), since dciodvfy refuses the reference to a frame of TID 1410."""
    if result.modality.series:
        of_series = sr.SourceSeriesForSegmentation(text(result.images[0], "SeriesInstanceUID"))
        region = sr.ReferencedSegment(masks.SOPClassUID, masks.SOPInstanceUID, number, source_series=of_series)
    else:
        shown = masks.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence[0].SourceImageSequence[0]
        of_run = [shown.ReferencedFrameNumber] if "ReferencedFrameNumber" in shown else None
        image = sr.SourceImageForSegmentation(shown.ReferencedSOPClassUID, shown.ReferencedSOPInstanceUID, of_run)
        region = sr.ReferencedSegment(masks.SOPClassUID, masks.SOPInstanceUID, number, source_images=[image])
    volume = result.figure(segment.ml)
    return sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(result.uid("segment", segment.name), segment.name),
        referenced_segment=region,
        finding_type=kind_of(segment),
        measurements=[_measured(_VOLUME, volume)] if volume else None,
    )
