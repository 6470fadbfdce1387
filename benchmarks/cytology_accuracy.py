"""Cytology's figures on fields that the network never saw, and on drawn shapes.

python -m benchmarks.cytology_accuracy DATA
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

import overread
from benchmarks.nucleus_scores import aji_and_f1, dice, rough_outlines
from overread.modalities.cytology.measurer import settle
from overread.modality import find_modality
from tests.cytology_samples import SHAPES, case_of, closed_forms, labels_of, mark, shapes, table_of
from training.cytology.fields import labelled

Change = Callable[[Image.Image], Image.Image]


def resized(zoom: float) -> Change:
    return lambda picture: picture.resize((round(picture.width * zoom), round(picture.height * zoom)), Image.LANCZOS)


CHANGES: dict[str, Change] = {
    "as they are": resized(1),
    "grey": lambda picture: picture.convert("L"),
    "half as bright": lambda picture: picture.point(lambda value: value // 2),
    **{f"resized {zoom}x": resized(zoom) for zoom in (0.33, 0.5, 2.5)},
}


def finding(data: Path, name: str, change: Change = CHANGES["as they are"]) -> np.ndarray:
    """The mean AJI and F1 over a set's held-out fields."""
    scores = []
    for field in labelled(data / "cytology" / name, held_out=True):
        found = labels_of(overread.measure("cytology", case_of(change(Image.fromarray(field.picture)))))
        at_full_size = Image.fromarray(found).resize(field.labels.shape[::-1], Image.NEAREST)
        scores.append(aji_and_f1(field.labels, np.asarray(at_full_size)))
    return np.mean(scores, axis=0)


def settling(data: Path, name: str, size: float, seeds: int = 3) -> np.ndarray:
    """The mean Dice over nuclei, of rough outlines and of their snakes."""
    scores = []
    for field in labelled(data / "cytology" / name, held_out=True):
        for seed in range(seeds):
            rough = rough_outlines(field.labels, seed, size)
            marks = (mark(np.column_stack([each.real, each.imag]) + 0.5) for each in rough.values())
            settled = settle(case_of(Image.fromarray(field.picture), *marks), find_modality("cytology").options())
            for (number, before), after in zip(rough.items(), settled, strict=True):
                outline = (np.array(after.outline) - 0.5) @ [1, 1j]
                scores.append([dice(each, field.labels == number) for each in (before, outline)])
    return np.mean(scores, axis=0)


def shape_errors(shape: str, radius: float, smooth: bool = True) -> np.ndarray:
    """The largest relative errors of area, perimeter and 1 + compactness, over nine rotations."""
    table = table_of(overread.measure("cytology", case_of(shapes(shape, radius, smooth=smooth))))
    assert len(table) == 9, f"{len(table)} of 9 shapes were found"
    measured = np.column_stack([table.area, table.perimeter, table.compactness + 1])
    return abs(measured / closed_forms(shape, radius) - 1).max(axis=0)


def main(data: Path) -> None:
    for name in ("monuseg", "pap_edf"):
        for how, change in CHANGES.items():
            print("{}, {}: AJI {:.3f}, F1 {:.3f}".format(name, how, *finding(data, name, change)))
        for how, size in (("loose", 1.18), ("tight", 0.91)):
            print("{}, {} outlines: Dice {:.3f}, settled {:.3f}".format(name, how, *settling(data, name, size)))
    for smooth, radii in ((True, (8, 9, 11, 14, 20, 40)), (False, (8, 11)), (False, (14, 20, 40))):
        for shape in SHAPES:
            worst = np.max([shape_errors(shape, radius, smooth) for radius in radii], axis=0)
            edges = "shaded" if smooth else "stepped"
            print(
                "{}, {}, radii {}: area {:.1%}, perimeter {:.1%}, compactness {:.1%}".format(
                    shape, edges, radii, *worst
                )
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
