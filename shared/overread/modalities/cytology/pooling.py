"""Pool the nuclei of a case's fields into its blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import cv2
import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.modalities.cytology import CHECK, MICROMETRES, POWERS, TISSUE, CytologyOptions
from overread.modalities.cytology.fields import Field
from overread.modalities.cytology.nuclei import Nuclei, Survey
from overread.modalities.cytology.scale import SAME_SCALE
from overread.modalities.cytology.shape import summaries
from overread.modalities.cytology.tissue import tissue
from overread.modalities.cytology.weighing import notable

_FINGERPRINT, _FINGERPRINTS = 32, 8  # px a side, and of how many fields
_WHY_MISSING = {
    **dict.fromkeys(("um_per_px", *MICROMETRES), "the pixel size is not known. Give it as the option um_per_px."),
    **dict.fromkeys(TISSUE, "too few nuclei were found unaided."),
    "file_um_per_px": "the file states no pixel size.",
    "quality": "every nucleus was marked by the user.",
}


@dataclass(frozen=True)
class Kept:
    """What is kept of a field once its pixels are let go: of its nuclei the whole ones, with fewer points."""

    name: str
    stated: float
    zoom: float
    nuclei: Nuclei
    numbers: Array
    table: Array
    cut: int
    tissue: Array
    colour: Array
    fingerprint: Array

    @classmethod
    def of(cls, field: Field, seen: Survey, whole: Array, table: Array) -> "Kept":
        small = cv2.resize(field.grey, (_FINGERPRINT,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
        return cls(
            name=field.name,
            stated=field.stated or np.nan,
            zoom=seen.zoom,
            nuclei=seen.chosen.coarse[whole],
            numbers=np.flatnonzero(whole) + 1,
            table=table[whole],
            cut=int((~whole).sum()),
            tissue=tissue(seen.found.coarse[seen.found.whole(field.grey.shape)].contours, field.picture, field.grey),
            colour=np.array(cv2.mean(field.picture)[:3]),
            fingerprint=small - cv2.GaussianBlur(small, (0, 0), 1),  # less the lighting, which a microscope's share
        )


def pooled(case: Case, fields: Sequence[Kept], options: CytologyOptions) -> dict[str, Array]:
    table, nuclei = np.vstack([field.table for field in fields]), reduce(add, (field.nuclei for field in fields))
    if len(table) < options.min_nuclei:
        raise case.rejection(
            "too-few-nuclei",
            f"a case needs {options.min_nuclei} whole nuclei, and it has {len(table)}. "
            "Give a stained smear or section in focus, add fields, or outline the nuclei.",
        )
    stated, certainty = _stated(case, fields, options), nuclei.certainty[nuclei.origins == 0]
    check = {
        "quality": 2 * certainty.mean() - 1 if len(certainty) else np.nan,
        "fields": len(fields),
        "nuclei": len(table),
        "nuclei_cut": sum(field.cut for field in fields),
        "nuclei_marked": len(table) - len(certainty),
        "um_per_px": options.um_per_px or stated,
        "file_um_per_px": stated,
        "zoom": np.median([field.zoom for field in fields]),
    }
    wdbc, powers = summaries(table), np.array(POWERS * 3)
    lying = [field for field in fields if not np.isnan(field.tissue).any()] or fields
    places = np.array([(place, number) for place, field in enumerate(fields, 1) for number in field.numbers])
    fingerprints = np.zeros((_FINGERPRINTS, _FINGERPRINT, _FINGERPRINT))
    fingerprints[: len(fields)] = [field.fingerprint for field in fields[:_FINGERPRINTS]]
    return {
        "check": np.array([check[name] for name in CHECK], float),
        "wdbc": wdbc,
        "micrometres": (wdbc * check["um_per_px"] ** powers)[powers > 0],
        "tissue": np.average([field.tissue for field in lying], 0, [len(field.table) + 1 for field in lying]),
        "colour": np.mean([field.colour for field in fields], axis=0),
        "notable": notable(places, table, nuclei.contours),
        "fingerprints": fingerprints,
    }


def why_missing(blocks: dict[str, Array]) -> dict[str, str]:
    values = np.concatenate([blocks["check"], blocks["micrometres"], blocks["tissue"]])
    named = zip((*CHECK, *MICROMETRES, *TISSUE), values, strict=True)
    return {name: _WHY_MISSING[name] for name, value in named if np.isnan(value)}


def _stated(case: Case, fields: Sequence[Kept], options: CytologyOptions) -> float:
    stated = np.array([field.stated for field in fields])
    if 0 < np.isnan(stated).sum() < len(stated) and not options.um_per_px:
        cause = f"{fields[np.isnan(stated).argmax()].name} states no pixel size and other fields do. Save them alike."
        raise case.rejection("mixed-scales", cause)
    least, most = np.fmin.reduce(stated), np.fmax.reduce(stated)
    if most > SAME_SCALE * least:
        raise case.rejection("mixed-scales", f"its fields' pixels measure {least:g} to {most:g} µm. Use one objective.")
    return float((least + most) / 2)
