"""From a case's fields to its blocks and pictures."""

from collections.abc import Mapping
from itertools import chain
from pathlib import PurePath

import numpy as np

from overread.arrays import Array
from overread.cases import Case
from overread.errors import Rejected
from overread.fingerprints import alike
from overread.modalities.cytology import CytologyOptions, outputs, shape
from overread.modalities.cytology.fields import files_of, read_field
from overread.modalities.cytology.nuclei import survey
from overread.modalities.cytology.pooling import Kept, pooled, why_missing
from overread.modalities.cytology.printing import is_print
from overread.modalities.cytology.scale import conditions, mismatch
from overread.modalities.cytology.tiles import case_tiles, field_tiles
from overread.modalities.cytology.views import view, view_names
from overread.modalities.cytology.weighing import weigh
from overread.modality import Prepared
from overread.results import Settled
from overread.spreadsheets import measured_csv

__all__ = ["conditions", "duplicates", "mismatch", "preprocess", "settle", "view", "view_names", "weigh"]

_MOST_PREVIEWED = 500
_SAME_PICTURE = 0.9  # a correlation


def preprocess(case: Case, options: CytologyOptions) -> Prepared:
    fields, pictures, rows, tiles = [], {}, [], []
    for number, files in enumerate(files_of(case), 1):
        field = read_field(*files)
        seen = survey(field)
        nuclei, whole = seen.chosen, seen.chosen.whole(field.grey.shape)
        if not field.marks.marks and is_print(field.picture, nuclei.coarse.contours[whole]):
            cause = "this looks like a printed page. If it does show cells, outline them or mark a region."
            raise Rejected(field.name, "wrong-kind-of-image", cause)
        table, ending = shape.features(nuclei.contours, field.grey), f"_{number}" * (number > 1)
        fields.append(Kept.of(field, seen, whole, table))
        pictures[f"overlay{ending}.jpg"] = outputs.overlay(field.picture, nuclei.coarse, whole)
        pictures[f"nuclei{ending}.png"] = outputs.label_image(nuclei.contours, field.grey.shape)
        pictures[f"outlines{ending}.geojson"] = outputs.geojson(nuclei, whole, table)
        um_per_px = options.um_per_px or field.stated or np.nan
        tiles += [field_tiles(field.picture, um_per_px)] if options.backbone else []
        rows.append(outputs.rows(PurePath(field.name).name, nuclei, whole, table, um_per_px))
    blocks = pooled(case, fields, options)
    arrays = blocks | (case_tiles(tiles).arrays if tiles else {})
    return Prepared(arrays, pictures | {"table.csv": measured_csv(outputs.HEADER, chain(*rows))}, why_missing(blocks))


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
