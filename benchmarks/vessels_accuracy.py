"""The accuracy figures of docs/vessels.md.

    python -m benchmarks.vessels_accuracy DATA [--left-out FOLDER]

FOLDER holds `drive.onnx`, `chase_db1.onnx` and `hrf.onnx`, each trained without the set of its name.
"""

import argparse
import csv
from pathlib import Path
from unittest import mock

import numpy as np
import onnxruntime
from PIL import Image
from scipy.interpolate import CubicSpline
from scipy.stats import spearmanr

from overread import Rejected
from overread.measuring import measure
from overread.modalities.vessels import GEOMETRY, networks
from overread.modalities.vessels.curves import arc_lengths, evenly
from overread.modalities.vessels.shape import tortuosity_density
from tests import vessel_samples as samples
from tests.samples import encoded
from training.vessels.sets import SETS, labelled

DIAMETERS_PX = (4, 5, 6, 8, 12, 20)
ANGLES_DEG = (0, 11, 30, 45, 68, 90, 117, 160)
RET_TORT_DIAMETER_PX = 10  # the set gives no widths, so all of its vessels get this one
COPIES = {
    "mirrored": lambda photo: photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "halved by averaging": lambda photo: photo.reduce(2),
    "halved by Lanczos": lambda photo: photo.resize((photo.width // 2, photo.height // 2), Image.Resampling.LANCZOS),
    "halved, then JPEG 95": lambda photo: encoded(photo.reduce(2), "JPEG", quality=95),
}


def segmentation(data: Path, name: str) -> tuple[float, float]:
    """On a set's test split, the mean Dice, and the share of found and labelled pixels whose kind is right."""
    dice, right = [], []
    for case in (case for case in labelled(data, name) if case.test):
        result = measure("vessels", case.photo)
        found, truth = samples.picture_of(result, "mask.png") > 0, np.asarray(Image.open(case.vessels)) > 0
        dice.append(2 * (found & truth).sum() / (found.sum() + truth.sum()))
        if case.artery_vein:
            kinds, red = (
                np.asarray(Image.open(case.artery_vein)),
                samples.picture_of(result, "arteries_veins.png")[..., 0],
            )
            right.append(((red > 0) == (kinds == 1))[found & np.isin(kinds, (1, 2))].mean())
    return float(np.mean(dice)), float(np.mean(right)) if right else np.nan


def tortuosity(data: Path, kind: str, traced: bool) -> float:
    """Spearman's correlation with the specialist's ranks, from a spline through the set's points.

    If `traced`, that spline is drawn as a mask, and measured like any other.
    """
    points, ranks = (
        list(csv.DictReader((data / "ret_tort" / name).read_text().splitlines()))
        for name in ("centrelines.csv", "ranks.csv")
    )
    pairs = []
    for vessel in (row for row in ranks if row["kind"] == kind):
        knots = np.array([complex(float(p["x"]), float(p["y"])) for p in points if p["file"] == vessel["file"]])
        arc, distinct = np.unique(arc_lengths(knots), return_index=True)
        [path] = evenly(CubicSpline(arc, knots[distinct], bc_type="natural")(np.arange(0, arc[-1], 0.5)))
        if traced:
            mask = samples.as_mask(samples.drawn((path / 2, RET_TORT_DIAMETER_PX / 2)))
            density = samples.rows_of(samples.measured(Image.new("L", mask.size, 128), mask))[0][
                "tortuosity_density_per_px"
            ]
        else:
            density = tortuosity_density(path, RET_TORT_DIAMETER_PX)
        pairs.append((density, int(vessel["expert_rank"])))
    return float(spearmanr(*zip(*pairs, strict=True)).statistic)


def diameter_error(way: str, diameter: float, angle: float) -> float:
    """The relative error for a straight vessel, drawn as a fundus photo, a mask, or a flat or round shadow.

    NaN if the picture is rejected.
    """
    cover = samples.drawn((samples.through_the_middle(angle), diameter), round_lumen=way == "round shadow")
    picture = samples.drawn_fundus(cover) if way == "fundus" else samples.angiogram(cover)
    try:
        rows = samples.rows_of(samples.measured(picture, samples.as_mask(cover) if way == "mask" else None))
    except Rejected:
        return np.nan
    if way == "mask":  # whole pixels cannot give every width at 45 degrees, so the truth is what they do give
        diameter *= (cover >= 0.5).sum() / cover.sum()
    return rows[0]["diameter_px"] / diameter - 1


def changes(data: Path, *copies: str) -> dict[str, np.ndarray]:
    """For each way of copying, the relative change of each 8-megapixel photo's scale-free summaries."""
    found: dict[str, list[np.ndarray]] = {name: [] for name in copies}
    for path in sorted(data.glob("hrf/original/images/*")):
        before = measure("vessels", path).blocks["geometry"]
        with Image.open(path) as photo:
            for name in copies:
                after = samples.measured(COPIES[name](photo)).blocks["geometry"]
                found[name].append(np.where(np.isnan(before) != np.isnan(after), np.inf, abs(after / before - 1)))
    return {name: np.array(each) for name, each in found.items()}


def sides(data: Path) -> dict[str, int]:
    """On ODIR's patients with odd numbers, which no network saw: what became of each photo's side."""
    counts = dict.fromkeys(("right", "wrong", "missing", "rejected"), 0)
    for path in sorted(data.glob("odir_dr/*/*[13579]_*.jpg")):
        try:
            side = measure("vessels", path).scalars["is_right_eye"]
        except Rejected:
            counts["rejected"] += 1
        else:
            counts["missing" if side is None else "right" if side == ("right" in path.stem) else "wrong"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda root: Path(root, "vessels"))
    parser.add_argument("--left-out", type=Path, help="score these networks, and nothing else")
    args = parser.parse_args()
    for name in SETS:
        sessions = {each: networks.session(networks.__package__, each) for each in ("vessels", "landmarks")}
        if args.left_out:
            sessions["vessels"] = onnxruntime.InferenceSession(args.left_out / f"{name}.onnx")
        with mock.patch.object(networks, "session", lambda _, each, sessions=sessions: sessions[each]):
            print("{}: Dice {:.4f}, artery or vein {:.1%}".format(name, *segmentation(args.data, name)))
    if args.left_out:
        return
    for kind in ("artery", "vein"):
        given, traced = (tortuosity(args.data, kind, traced) for traced in (False, True))
        print(f"tortuosity, {kind}: {given:.3f} from the points, {traced:.3f} traced from a mask")
    for way in ("fundus", "mask", "flat shadow", "round shadow"):
        errors = np.array([[diameter_error(way, d, angle) for angle in ANGLES_DEG] for d in DIAMETERS_PX])
        print(
            f"worst diameter, {way}:",
            *(f"{d} px {e[abs(e).argmax()]:+.1%}" for d, e in zip(DIAMETERS_PX, errors, strict=True)),
        )
    whole = np.array([not name.startswith(("arterioles_", "venules_")) for name in GEOMETRY])
    for name, moved in changes(args.data, *COPIES).items():
        for part, some in (("whole photo", moved[:, whole]), ("groups", moved[:, ~whole])):
            some = some[~np.isnan(some)]
            print(
                f"{name}, {part}: {(some < 0.05).sum()} of {some.size} under 5%,",
                f"median {np.median(some):.1%}, worst {some.max():.1%}",
            )
    print("eye's side:", sides(args.data))


if __name__ == "__main__":
    main()
