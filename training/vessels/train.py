"""Train the network that finds retinal vessels and tells arteries from veins.

    python training/vessels/train.py DATA vessels.onnx [--without SET]

DATA holds `drive/`, `chase_db1/` and `hrf/`; docs/vessels.md gives their credit and terms. Needs
Overread, torch, onnx and a GPU. `--without` leaves a set out, to estimate the figures on an unseen camera.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import crops
import sets
import torch
import unet
from torch import Tensor
from torch.nn import functional as F

WIDTHS = (32, 48, 64, 64, 96)
BATCH = 16
SHARES = {"drive": 0.38, "chase_db1": 0.18, "hrf": 0.44}
# Field diameters in pixels at which a set is shown. CHASE's 30 degree field magnifies by half already.
DIAMETERS = {"drive": (540, 860), "chase_db1": (600, 1350), "hrf": (640, 1900)}
# People draw a vessel a little wider than it is, by a share of a pixel. Labels that are shown smaller
# than at this diameter are widened to match, so that the sets agree at each scale.
DRAWN_AT = {"drive": 540, "chase_db1": 760, "hrf": 1280}


def loss_of(log_odds: Tensor, labels: Tensor) -> Tensor:
    """The log odds are of vessel against background, and of artery against vein."""
    vessel, artery, vein, inside = labels.unbind(1)
    telling = (artery * F.softplus(-log_odds[:, 1]) + vein * F.softplus(log_odds[:, 1])).sum()
    return unet.overlap_loss(log_odds[:, 0], vessel, inside) + 0.6 * telling / ((artery + vein).sum() + 100)


def fit(cases: list[sets.Labelled], seconds: float) -> torch.nn.Module:
    with ThreadPoolExecutor(4) as pool:
        images, labels = (
            torch.stack([torch.tensor(each) for each in part])
            for part in zip(*pool.map(sets.stored, cases, range(len(cases))), strict=True)
        )
    names = [case.name for case in cases]
    chances = torch.tensor([SHARES[name] / names.count(name) for name in names])
    zooms = torch.tensor([DIAMETERS[name] for name in names]).div(sets.STORED_DIAMETER).log()
    drawn_at = torch.tensor([DRAWN_AT[name] for name in names]) / sets.STORED_DIAMETER

    def draw() -> tuple[Tensor, Tensor]:
        chosen = torch.multinomial(chances, BATCH, replacement=True)
        copy = torch.randint(1, sets.COPIES, (BATCH,)) * (torch.rand(BATCH) < 0.45)
        zoom = torch.lerp(zooms[chosen, 0], zooms[chosen, 1], torch.rand(BATCH)).exp()
        batch, truth = crops.cut(images[chosen, copy], labels[chosen], zoom)
        truth[:, :1] = crops.widen(truth[:, :1], (drawn_at[chosen] / zoom - 1).clamp(0, 1))
        return crops.rephotograph(batch, truth[:, 3:]), truth

    return unet.fit(unet.Network(WIDTHS), draw, loss_of, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--without", choices=sets.SETS)
    parser.add_argument("--seconds", type=float, default=330, help="how long to train")
    args = parser.parse_args()
    unet.use_the_gpu()
    cases = [case for name in sets.SETS if name != args.without for case in sets.labelled(args.data, name)]
    unet.export(fit([case for case in cases if not case.test], args.seconds), args.out)


if __name__ == "__main__":
    main()
