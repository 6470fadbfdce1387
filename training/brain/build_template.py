"""Average the labelled scans in MNI152, into the template, the atlas and the list of its regions.

python training/brain/build_template.py DATA CACHE_FOLDER OUT_FOLDER

Each scan is registered to MNI152 itself. The template is the mean of the results and of their mirror images.
"""

import re
import sys
from pathlib import Path

import numpy as np
from scans import FLUID, GREY, WHITE, mni152, priors, structures, training_scans
from scipy.ndimage import binary_dilation, distance_transform_edt

from overread.modalities.brain.bias import fit_brightness
from overread.modalities.brain.grids import WORK, blur, resample
from overread.modalities.brain.registration import picture, pull, register

TISSUES = {FLUID: "fluid", GREY: "grey", WHITE: "white"}
PLAINER = {
    "cortical_csf": "fluid_around_the_brain", "3rd_ventricle": "third_ventricle", "4th_ventricle": "fourth_ventricle",
    "brain_stem": "brainstem", "cerebellum_exterior": "cerebellum_cortex", "thalamus_proper": "thalamus",
    "inf_lat_ventricle": "temporal_horn", "ventral_dc": "ventral_diencephalon", "_wm": "_white_matter",
}  # fmt: skip


def plain(name):
    """`ThalamusProper_L` becomes `left_thalamus`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    for short, whole in PLAINER.items():
        name = name.replace(short, whole)
    return {"_l": f"left_{name[:-2]}", "_r": f"right_{name[:-2]}"}.get(name[-2:], name)


def with_mirror(volumes):
    """The working grid's midline is its voxel 44, so the first voxel has no mirror image."""
    return (volumes + np.roll(np.flip(volumes, -3), 1, -3)) / 2


def main(data, cache_folder, out):
    scans, regions = training_scans(data, cache_folder), structures(Path(data))
    prior, target = priors(scans), picture([None, *mni152()])
    near = binary_dilation(prior.sum(axis=0) > 5, iterations=2)
    tissues, t1 = np.zeros((3, *WORK.shape), np.float32), np.zeros(WORK.shape, np.float32)
    votes = np.zeros((256, *WORK.shape), np.uint8)
    for scan in scans:
        own = np.array([resample(scan.tissues == tissue, scan.grid, WORK) for tissue in TISSUES])
        matches = register(picture(own), target).matches(WORK, near)
        image = resample(scan.image, scan.grid, WORK)
        brightness = fit_brightness(image, own, 3)
        tissues += [pull(np.float32(scan.tissues == tissue), scan.grid, matches, near) for tissue in TISSUES]
        t1 += pull(image * own.sum(axis=0) / brightness.field / brightness.levels[2], WORK, matches, near)
        votes[pull(scan.labels, scan.grid, matches, near, nearest=True), *np.indices(WORK.shape)] += 1
    atlases = []
    for tissue in TISSUES:
        places = np.array([place for place, (_, its) in enumerate(regions.values()) if its == tissue])
        shares = np.array([blur(votes[number], 0.6) for number in np.array(list(regions))[places]])
        nearest = distance_transform_edt(shares.max(axis=0) < 1, return_distances=False, return_indices=True)
        atlases.append(places[shares.argmax(axis=0)][*nearest].astype(np.uint8))
    as_bytes = {"tissues": with_mirror(tissues), "t1": with_mirror(t1) / 1.1}
    as_bytes = {
        name: np.round(255 * each / len(scans)).clip(0, 255).astype(np.uint8) for name, each in as_bytes.items()
    }
    np.savez_compressed(Path(out, "template.npz"), priors=prior, atlases=np.array(atlases), **as_bytes)
    rows = [f"{plain(name)},{TISSUES[tissue]}\n" for name, tissue in regions.values()]
    Path(out, "regions.csv").write_text("".join(["name,tissue\n", *rows]))


if __name__ == "__main__":
    main(*sys.argv[1:])
