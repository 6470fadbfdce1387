"""Train the network that finds nuclei.

    python -m training.cytology.train DATA nuclei.onnx [--seconds S] [--rate R] [--start WEIGHTS.pt]

DATA holds `cytology/`, `face/` and `vessels/`; docs/cytology.md gives their credit and terms. Needs torch, onnx and
one CPU core. It never sees `fields.HELD_OUT`. The shipped weights come from three runs, each starting from the last:
720 s at a rate of 0.004, 1260 s at 0.003 and 400 s at 0.001. Only the last had `single_cells`.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from training.cytology import drawn, fields, views
from training.vessels import unet

WIDTHS = (32, 48, 64, 96)
BATCH = 6
SHARES = {"section": 0.59, "smear": 0.13, "drawn smear": 0.08, "aspirate": 0.11, "shapes": 0.03, "other": 0.06}
GREY = {"smear": 0.85, "drawn smear": 0.5, "aspirate": 0.25, "other": 0.35}


class Network(unet.Network):
    """Takes RGB from 0 to 255. For each 2 x 2 pixels it gives their four log odds of lying in a nucleus, the log odds
    of the depth in it, a pointer (x, y) to its centre, and the log of the field's nuclear size over the usual one."""

    def __init__(self) -> None:
        super().__init__(WIDTHS)
        self.head = nn.Conv2d(WIDTHS[0], 8, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward((x - 160) / 64)


def loss_of(maps: Tensor, truth: Tensor) -> Tensor:
    cover = F.pixel_unshuffle(truth[:, :1], 2)
    coarse = F.avg_pool2d(truth, 2)
    inside, scale = coarse[:, :1], coarse[:, 4:]
    fits = torch.exp(-((scale / 0.9) ** 4)).clamp(min=0.15)  # sizes far from the usual one count for little
    depth = (F.binary_cross_entropy_with_logits(maps[:, 4:5], coarse[:, 1:2], reduction="none") * fits).mean()
    # A smear's few nuclei must count beside a section's many.
    weights = inside / (inside.mean((2, 3), keepdim=True) + 0.03).sqrt()
    pointing = (F.smooth_l1_loss(maps[:, 5:7], coarse[:, 2:4], reduction="none", beta=0.1) * weights * fits).mean()
    found = maps[:, :4].sigmoid()
    # The size is read wherever a nucleus is found, also wrongly.
    read = weights + 3 * found.detach().mean(1, keepdim=True) * (1 - inside) * (inside.sum((2, 3), keepdim=True) > 0)
    sizing = (F.smooth_l1_loss(maps[:, 7:], scale, reduction="none", beta=0.2) * read).mean()
    dice = (2 * (found * cover).sum((1, 2, 3)) + 100) / ((found.square() + cover).sum((1, 2, 3)) + 100)
    entropy = (F.binary_cross_entropy_with_logits(maps[:, :4], cover, reduction="none") * fits).mean()
    return 2 * entropy + ((1 - dice) * fits.mean((1, 2, 3))).mean() + 4 * depth + 3 * pointing + 0.4 * sizing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--start", type=Path, help="the weights that an earlier run left beside its ONNX file")
    parser.add_argument("--seconds", type=float, default=720, help="CPU time to train for")
    parser.add_argument("--rate", type=float, default=4e-3, help="the greatest learning rate")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    random = np.random.default_rng(int(args.seconds))
    pools = {
        "section": fields.labelled(args.data / "cytology/monuseg", held_out=False),
        "smear": fields.labelled(args.data / "cytology/pap_edf", held_out=False),
        "drawn smear": [drawn.pap_smear(random) for _ in range(90)],
        "aspirate": [kind(random) for kind in (drawn.aspirate, drawn.single_cells) for _ in range(50)],
        "shapes": [drawn.shapes(random) for _ in range(25)],
        "other": fields.without_nuclei(args.data) + [drawn.page(random) for _ in range(5)],
    }

    def crop(kind: str) -> tuple[np.ndarray, np.ndarray]:
        return views.cut(pools[kind][random.integers(len(pools[kind]))], random, random.random() < 0.5)

    def view(kind: str) -> tuple[np.ndarray, np.ndarray]:
        picture, truth = crop(kind)
        if kind == "smear" and random.random() < 0.25:
            picture, truth = views.overlaid((picture, truth), crop(kind))
        return views.restain(picture, random, GREY.get(kind, 0.12)), truth

    def draw() -> tuple[Tensor, ...]:
        batch = zip(*map(view, random.choice(list(SHARES), BATCH, p=list(SHARES.values()))), strict=True)
        return tuple(torch.from_numpy(np.stack(part)).permute(0, 3, 1, 2).float() for part in batch)

    net = Network()
    if args.start:
        net.load_state_dict(torch.load(args.start))
    unet.fit(net, draw, loss_of, args.seconds, time.process_time, args.rate)
    torch.save(net.state_dict(), args.out.with_suffix(".pt"))
    unet.export(net, args.out, "picture", "maps")


if __name__ == "__main__":
    main()
