"""Train the network that outlines the optic disc and finds the fovea.

    python training/vessels/train_landmarks.py DATA landmarks.onnx

DATA also holds `odir_dr/`. `landmarks.csv` is model-labelled (see propose.py), in pixels of each photo.
A row without a disc shows none, and a row without a fovea leaves its place unknown.
"""

import argparse
import csv
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import crops
import numpy as np
import sets
import torch
import unet
from PIL import Image
from torch import Tensor

from overread.modalities.vessels.field import find_field, frame_of, inside_of, local_contrast

WIDTHS = (16, 32, 32, 48, 48)
BATCH = 16
DIAMETER, CANVAS = 320, 416
WIDER = 4  # the surroundings must be wider than the disc


def stored(data: Path, row: dict[str, str], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Copies of the photo's contrast; then its disc, its fovea, its field, and where the fovea is known."""
    random = np.random.default_rng(seed)
    photo = np.asarray(Image.open(data / row["path"]).convert("RGB"))
    field = find_field(photo)
    frame = frame_of(field, photo.shape[1::-1], DIAMETER)
    inside = inside_of(field, frame, frame.cut(photo))
    y, x = np.indices(inside.shape)

    def distance(name: str) -> np.ndarray:
        return abs(x + 1j * y - frame.from_source(np.array(complex(float(row[f"{name}_x"]), float(row[f"{name}_y"])))))

    radius = float(row["disc_radius"] or 0) * frame.zoom
    disc = np.clip(radius + 0.5 - distance("disc"), 0, 1) if radius else 0 * x
    fovea = np.clip((0.6 * radius - distance("fovea")) / 4 + 0.5, 0, 1) if row["fovea_x"] else 0 * x
    labels = np.dstack([disc, fovea, inside, inside & bool(row["fovea_x"])])
    copies = [photo, *(sets.poorer(photo, random) for _ in range(sets.COPIES - 1))]
    contrast = [local_contrast(frame.cut(copy), inside, WIDER * DIAMETER)[0] for copy in copies]
    return np.stack([sets.on_canvas(each, CANVAS) for each in contrast]), sets.on_canvas(labels, CANVAS)


def loss_of(log_odds: Tensor, labels: Tensor) -> Tensor:
    disc, fovea, inside, known = labels.unbind(1)
    return unet.overlap_loss(log_odds[:, 0], disc, inside) + 0.5 * unet.overlap_loss(log_odds[:, 1], fovea, known)


def narrower_field(n: int) -> Tensor:
    """A circle somewhere in the crop, which may cut the disc or leave it out."""
    steps = torch.linspace(-1, 1, crops.SIDE)
    apart = torch.hypot(steps - crops.uniform(-0.4, 0.4, n), steps[:, None] - crops.uniform(-0.4, 0.4, n))
    return (apart < crops.uniform(0.6, 0.9, n) + 2 * crops.sometimes(0.6, n)).float()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seconds", type=float, default=130, help="how long to train")
    args = parser.parse_args()
    unet.use_the_gpu()
    rows = list(csv.DictReader(Path(__file__).with_name("landmarks.csv").read_text().splitlines()))
    with ThreadPoolExecutor(4) as pool:
        images, labels = (
            torch.stack([torch.tensor(each) for each in part])
            for part in zip(*pool.map(partial(stored, args.data), rows, range(len(rows))), strict=True)
        )

    def draw() -> tuple[Tensor, Tensor]:
        chosen, copy = torch.randint(len(rows), (BATCH,)), torch.randint(sets.COPIES, (BATCH,))
        zoom = torch.exp(-0.25 + 0.75 * torch.rand(BATCH) ** 1.5)
        batch, truth = crops.cut(images[chosen, copy], labels[chosen], zoom, reach=0.3)
        truth = truth * narrower_field(BATCH)
        return crops.rephotograph(batch, truth[:, 2:3]), truth

    unet.export(unet.fit(unet.Network(WIDTHS), draw, loss_of, args.seconds), args.out)


if __name__ == "__main__":
    main()
