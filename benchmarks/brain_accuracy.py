"""Masks, tissues and registration on the IXI scans that nothing was trained or tuned on.

./run python benchmarks/brain_accuracy.py DATA/brain/ixi_t1_2mm [test|train] [COUNT]
"""

import gzip
import sys
from itertools import combinations
from pathlib import Path

import nibabel as nib
import numpy as np

from overread import File
from overread.modalities.brain.grids import WORK, resample
from overread.modalities.brain.normalising import near_brain, normalise
from overread.modalities.brain.outputs import scan_files
from overread.modalities.brain.registration import pull
from overread.modalities.brain.volumes import read_volume

sys.path.insert(0, str(Path(__file__).parent.parent / "training" / "brain"))
from scans import BRAINSTEM, GREY, WHITE, load, split, structures


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def overlap(volumes, numbers):
    """The mean Dice of the structures, over all pairs of people."""
    sizes = [np.bincount(each.ravel(), minlength=256)[numbers] for each in volumes]
    pairs = combinations(zip(volumes, sizes, strict=True), 2)
    return np.mean([2 * np.bincount(a[a == b], minlength=256)[numbers] / (m + n) for (a, m), (b, n) in pairs])


def figures(data, part="test", count=None):
    rows, affine, elastic, near = [], [], [], near_brain()
    for path in split(data, part)[: count and int(count)]:
        truth, volume = load(path), read_volume([File.at(path)])
        scan = normalise(volume)
        files = scan_files(volume, scan, np.zeros((4, *WORK.shape), np.float32), 2)
        found = np.asarray(nib.Nifti1Image.from_bytes(gzip.decompress(files["tissues.nii.gz"])).dataobj)
        # The set gives the brainstem no tissue, so whatever is found there counts as a fault.
        grey, white = truth.tissues == GREY, (truth.tissues == WHITE) & (truth.labels != BRAINSTEM)
        rows.append({
            "grey and white matter in the mask": np.mean(found[grey | white] > 0),
            "mask outside the cranium": np.mean(truth.labels[found > 0] == 0),
            "grey Dice": dice(found == GREY, grey),
            "white Dice": dice(found == WHITE, white),
            "correlation with the template": scan.match,
            "folded voxels": np.mean(scan.warp.jacobian[near] == 0),
        })  # fmt: skip
        affine.append(resample(truth.labels.T, scan.grid, WORK, nearest=True))
        elastic.append(pull(truth.labels.T, scan.grid, scan.matches, near, nearest=True))
    numbers = [number for number, (_, tissue) in structures(Path(data)).items() if tissue == GREY]
    means = {name: np.mean([row[name] for row in rows]) for name in rows[0]}
    return {**means, "overlap, affine": overlap(affine, numbers), "overlap, elastic": overlap(elastic, numbers)}


if __name__ == "__main__":
    for name, value in figures(*sys.argv[1:]).items():
        print(f"{name:36} {value:.4f}")
