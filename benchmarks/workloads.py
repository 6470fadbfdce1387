"""The inputs of matrix.py: for each modality a cohort and one file to read, at the usual size and at ten times that."""

import shutil
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tests.samples import DATA

USUAL_CASES = {"table": 1000, "face": 40, "cytology": 10, "vessels": 10, "brain": 4}
TIMES = {"usual": 1, "tenfold": 10}

# Real files with eight times the voxels and 25 times the pixels.
_LARGE = {"brain": "brain/t1_other/oasis1_0019_T1w.nii.gz", "vessels": "vessels/hrf/original/images/07_h.jpg"}


@dataclass(frozen=True)
class Workload:
    modality: str
    cases: int
    cohort: Path  # a table, or a folder for each class
    unseen: Path

    @property
    def is_table(self) -> bool:
        return self.modality == "table"


def write(modality: str, size: str, folder: Path, scale: int = 1) -> Workload:
    folder.mkdir(parents=True)
    cases, large = USUAL_CASES[modality] * TIMES[size] * scale, size == "tenfold"
    if modality == "table":
        rows = pd.concat(map(pd.read_csv, sorted(DATA.glob("tables/nhanes/*.csv")))).drop(columns="id")
        rows = rows.rename(columns={"cataract": "label"}).sample(cases, replace=cases > len(rows), random_state=0)
        rows.to_csv(folder / "cohort.csv", index=False)
        rows[: 10_000 if large else 1].to_csv(folder / "unseen.csv", index=False)
        return Workload(modality, cases, folder / "cohort.csv", folder / "unseen.csv")
    classes = _classes(modality, cases)
    for label, files in classes.items():
        (folder / "cohort" / label).mkdir(parents=True)
        for number, file in enumerate(islice(cycle(files), cases // len(classes))):  # a short class repeats
            shutil.copyfile(file, folder / "cohort" / label / f"{number}-{file.name}")
    unseen = [*classes.values()][-1][-1]
    return Workload(modality, cases, folder / "cohort", _enlarged(modality, unseen, folder) if large else unseen)


def _classes(modality: str, cases: int) -> dict[str, list[Path]]:
    if modality == "brain":
        scans = pd.read_csv(DATA / "brain/ixi_t1_2mm/age_groups.csv").groupby("label").path
        return {label: [DATA / "brain/ixi_t1_2mm" / path for path in paths] for label, paths in scans}
    if modality == "vessels":  # none of these is too blurred to measure
        return {name: sorted(DATA.glob(f"vessels/drive/{name}/images/*")) for name in ("training", "test")}
    folders = {
        "face": sorted(DATA.glob("face/orl/s*"))[: 40 if cases >= 400 else 10],
        "cytology": [DATA / "cytology/ucsb_breast" / name for name in ("benign", "malignant")],
    }
    return {folder.name: sorted(folder.iterdir()) for folder in folders[modality]}


def _enlarged(modality: str, usual: Path, folder: Path) -> Path:
    """Ten times the pixels. A field repeats, since its nuclei must keep their size."""
    if modality in _LARGE:
        return DATA / _LARGE[modality]
    with Image.open(usual) as picture:
        if modality == "cytology":
            large = Image.fromarray(np.tile(picture, (2, 5, 1)))
        else:
            large = picture.resize([round(side * 10**0.5) for side in picture.size], Image.Resampling.BICUBIC)
    large.save(folder / "unseen.jpg", quality=92)
    return folder / "unseen.jpg"
