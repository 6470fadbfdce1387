"""From a case's fields to its blocks and pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import PurePath

import cv2
import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.fingerprints import alike
from overread.modalities.cytology import CHECK, MICROMETRES, POWERS, TISSUE, CytologyOptions, outputs, shape
from overread.modalities.cytology.fields import Field, files_of, read_field
from overread.modalities.cytology.nuclei import Nuclei, survey
from overread.modalities.cytology.scale import SAME_SCALE, conditions, mismatch
from overread.modalities.cytology.tissue import tissue
from overread.modalities.cytology.views import view, view_names
from overread.modalities.cytology.weighing import notable, weigh
from overread.modality import Options, Prepared
from overread.results import Settled
from overread.spreadsheets import measured_csv

__all__ = [
    "conditions",
    "duplicates",
    "explain",
    "measure",
    "mismatch",
    "preprocess",
    "settle",
    "view",
    "view_names",
    "weigh",
]

_MOST_PREVIEWED = 500
_FINGERPRINT, _FINGERPRINTS = 32, 8  # px a side, and of how many fields
_SAME_PICTURE = 0.9  # a correlation
_NO_SCALE = "the pixel size is not known. Save it in the file, or give --set um_per_px=0.25."


@dataclass(frozen=True)
class _Measured:
    """What is kept of a field once its pixels are let go. `table` has the features of its whole nuclei only."""

    name: str
    stated: float
    zoom: float
    nuclei: Nuclei
    numbers: Array
    table: Array
    tissue: Array
    colour: Array
    fingerprint: Array


def preprocess(case: Case, options: CytologyOptions) -> Prepared:
    fields, pictures, rows = [], {}, list[list[object]]()
    for number, files in enumerate(files_of(case), 1):
        field = read_field(*files)
        seen = survey(field)
        nuclei, whole = seen.chosen, seen.chosen.whole(field.grey.shape)
        table, ending = shape.features(nuclei.contours, field.grey), f"_{number}" * (number > 1)
        pictures[f"overlay{ending}.jpg"] = outputs.overlay(field.picture, nuclei, whole)
        pictures[f"nuclei{ending}.png"] = outputs.label_image(nuclei.contours, field.grey.shape)
        pictures[f"outlines{ending}.geojson"] = outputs.geojson(nuclei, whole, table)
        um_per_px = options.um_per_px or field.stated or np.nan
        rows += outputs.rows(PurePath(field.name).name, nuclei, whole, table, um_per_px)
        lying = tissue(seen.found.contours[seen.found.whole(field.grey.shape)], field.picture, field.grey)
        numbers, colour = np.flatnonzero(whole) + 1, np.array(cv2.mean(field.picture)[:3])
        stated, fingerprint = field.stated or np.nan, _fingerprint(field)
        fields.append(
            _Measured(field.name, stated, seen.zoom, nuclei, numbers, table[whole], lying, colour, fingerprint)
        )
    if (count := sum(len(field.table) for field in fields)) < options.min_nuclei:
        raise case.rejection(
            "too-few-nuclei",
            f"it has {count} whole nuclei to measure, and a case needs {options.min_nuclei}. "
            "Give a stained smear or section in focus, add fields, or outline the nuclei.",
        )
    arrays = _blocks(fields, _pixel_sizes(case, fields, options))
    missing = dict.fromkeys(TISSUE if np.isnan(arrays["tissue"]).any() else (), "too few nuclei were found unaided.")
    check = dict(zip(CHECK, arrays["check"], strict=True))
    missing |= dict.fromkeys((*MICROMETRES, "um_per_px") if np.isnan(check["um_per_px"]) else (), _NO_SCALE)
    missing |= {"file_um_per_px": "the file states no pixel size."} if np.isnan(check["file_um_per_px"]) else {}
    missing |= {"quality": "every nucleus was marked by the user."} if np.isnan(check["quality"]) else {}
    return Prepared(arrays, pictures | {"table.csv": measured_csv(outputs.HEADER, rows)}, missing)


def _pixel_sizes(case: Case, fields: Sequence[_Measured], options: CytologyOptions) -> Array:
    stated = np.array([field.stated for field in fields])
    if 0 < np.isnan(stated).sum() < len(stated) and not options.um_per_px:
        cause = f"{fields[np.isnan(stated).argmax()].name} states no pixel size and other fields do. Save them alike."
        raise case.rejection("mixed-scales", cause)
    if np.fmax.reduce(stated) > SAME_SCALE * np.fmin.reduce(stated):
        cause = f"its fields' pixels measure from {np.nanmin(stated):g} to {np.nanmax(stated):g} µm. Use one objective."
        raise case.rejection("mixed-scales", cause)
    return np.array([options.um_per_px or stated[0], np.fmax.reduce(stated)])


def _blocks(fields: Sequence[_Measured], sizes: Array) -> dict[str, Array]:
    table = np.vstack([field.table for field in fields])
    whole = reduce(add, (field.nuclei[field.numbers - 1] for field in fields))
    places = np.vstack([np.column_stack([0 * f.numbers + place, f.numbers]) for place, f in enumerate(fields, 1)])
    certainty = whole.certainty[whole.origins == 0]
    check = {
        "quality": 2 * certainty.mean() - 1 if len(certainty) else np.nan,
        "fields": len(fields),
        "nuclei": len(table),
        "nuclei_cut": sum(len(field.nuclei.origins) for field in fields) - len(table),
        "nuclei_marked": len(table) - len(certainty),
        "um_per_px": sizes[0],
        "file_um_per_px": sizes[1],
        "zoom": np.median([field.zoom for field in fields]),
    }
    summaries, powers = shape.summaries(table), np.array(POWERS * 3)
    lying = [field for field in fields if not np.isnan(field.tissue).any()] or fields
    fingerprints = np.zeros((_FINGERPRINTS, _FINGERPRINT, _FINGERPRINT))
    fingerprints[: len(fields)] = [field.fingerprint for field in fields[:_FINGERPRINTS]]
    return {
        "check": np.array([check[name] for name in CHECK], float),
        "wdbc": summaries,
        "micrometres": (summaries * sizes[0] ** powers)[powers > 0],
        "tissue": np.average([field.tissue for field in lying], 0, [len(field.table) + 1 for field in lying]),
        "colour": np.mean([field.colour for field in fields], axis=0),
        "notable": notable(places, table, whole.contours),
        "fingerprints": fingerprints,
    }


def _fingerprint(field: Field) -> Array:
    """Less the lighting, which all of a microscope's pictures share."""
    small = cv2.resize(field.grey, (_FINGERPRINT,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(small - cv2.GaussianBlur(small, (0, 0), 1))


def measure(block: str, arrays: Mapping[str, Array], options: Options) -> Array:
    return arrays[block]


def explain(view: str, blocks: Mapping[str, Array], attribution: Array) -> dict[str, bytes]:
    """Summaries speak by their names, and `weigh` draws the nuclei."""
    return {}


def duplicates(blocks: Mapping[str, Array]) -> Array:
    """Cases that share a field, also turned or mirrored."""
    cases, places = np.nonzero(blocks["fingerprints"].any(axis=(2, 3)))
    prints = blocks["fingerprints"][cases, places]
    turned = (np.rot90(each, turns, (1, 2)) for each in (prints, prints[..., ::-1]) for turns in range(4))
    return np.asarray(cases[alike(prints, turned, _SAME_PICTURE)])


def settle(case: Case, options: CytologyOptions) -> list[Settled]:
    settled = []
    for field in (read_field(file, companions) for file, companions in files_of(case) if companions):
        if len(marks := field.marks.of("choose", "add")) > _MOST_PREVIEWED:
            raise field.marks.rejection(f"a preview takes up to {_MOST_PREVIEWED} marks. Send only the new ones.")
        for mark, steps in zip(marks, survey(field, only_marks=True).steps, strict=True):
            outline, way = outputs.points(steps[-1, ::2]).tolist(), outputs.points(steps[:, ::4]).tolist()
            settled.append(Settled(file=field.marks.file, number=mark.number, outline=outline, steps=way))
    return settled
