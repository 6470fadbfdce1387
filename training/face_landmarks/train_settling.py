"""Train the network that finds a point of the outline in a small patch.

    python training/face_landmarks/train_settling.py FACES SCENERY settling.onnx

It needs what train_outline.py does, and half the time.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import portraits as draw
import torch
from portraits import random
from torch import Tensor, nn
from train_outline import layer

from overread.modalities.face.landmarks import standardised
from overread.modalities.face.settling import KINDS, ON_THE_RIGHT, REACH, SETTLED, SIDE

CANVAS = 300  # so that a patch has about its pixels
FACES, PATCHES, POOL = 12, 16, 600
_GRID = draw.grid(SIDE, 1)


class Network(nn.Module):
    """For each kind of point, the mean of a heat map. Along an edge the map is long, and the point stays."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(1, 16), layer(16, 32, 2))
        self.coarse = nn.Sequential(layer(32, 48, 2), layer(48, 48), layer(48, 32))
        self.heat = nn.Sequential(layer(32, 32), nn.Conv2d(32, KINDS.max() + 1, 1))
        self.register_buffer("cells", torch.view_as_real(torch.tensor(draw.grid(SIDE // 2, 1))).reshape(-1, 2))

    def forward(self, patches: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            fine = self.fine(patches)
            heat = self.heat(fine + nn.functional.interpolate(self.coarse(fine), scale_factor=2))
        return (heat.flatten(2).float() - 2 * (self.cells**2).sum(1)).softmax(-1) @ self.cells


def patches_of(portrait: draw.Portrait) -> tuple[np.ndarray, ...]:
    """Turned, stretched and bent patches; where each one's point is, its kind and its trust."""

    def normal(spread: float) -> np.ndarray:
        return (random.normal(0, spread, (PATCHES, 2)) @ (1, 1j))[:, None, None]

    chosen = random.choice(len(SETTLED), PATCHES, replace=False)
    target = normal(0.2) * random.choice([0.4, 1], (PATCHES, 1, 1))
    z = _GRID - target
    z = z * np.exp(normal(0.11)) + normal(0.08) * z.conj() + normal(0.06) * z.real**2 + normal(0.06) * z.imag**2
    mirrored = np.where(ON_THE_RIGHT[chosen, None, None], -z.conj(), z)
    at = draw.pixels_of(portrait.points[SETTLED[chosen], None, None] + REACH * mirrored, CANVAS).reshape(-1, SIDE, 2)
    strip = cv2.remap(portrait.canvas, at, None, cv2.INTER_LINEAR).clip(1e-3, 1) ** random.uniform(0.55, 1.7)
    strip = cv2.GaussianBlur(strip, (0, 0), 0.3 + 1.3 * random.random() ** 3).reshape(PATCHES, SIDE, SIDE)
    strip *= np.exp((normal(0.12) * _GRID).real) * random.uniform(0.4, 1.1)
    strip += 0.02 * random.random() ** 3 * random.standard_normal(strip.shape, np.float32)
    return (
        strip,
        np.column_stack([target.real.ravel(), target.imag.ravel()]),
        KINDS[chosen],
        portrait.trust[SETTLED[chosen]],
    )


def fit(views: list[draw.Portrait], scenery: list[np.ndarray], steps: int) -> Network:
    net, views = Network().to(memory_format=torch.channels_last), [view for view in views if view.yaw == 0]
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.08)
    pool = [draw.dressed(views[i], scenery) for i in random.integers(len(views), size=POOL)]
    for step in range(steps):
        if step % 4 == 0:
            pool = [*pool[1:], draw.dressed(views[random.integers(len(views))], scenery)]
        batch = zip(*(patches_of(pool[i]) for i in random.integers(POOL, size=FACES)), strict=True)
        patches, targets, kinds, trust = map(np.concatenate, batch)
        seen = net(torch.tensor(standardised(patches)))[np.arange(len(kinds)), kinds]
        loss = (torch.tensor(trust) * (((seen - torch.tensor(targets)) ** 2).sum(1) + 1e-3).sqrt()).sum() / trust.sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 250 == 0 or step == steps - 1:
            print(f"step {step}: {loss.item():.4f}", flush=True)
    return net.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("faces", "scenery", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=6000)
    args = parser.parse_args()
    torch.manual_seed(0)
    net = fit(*draw.load(args.faces, args.scenery, CANVAS), args.steps)
    example = (torch.zeros(1, 1, SIDE, SIDE),)
    torch.onnx.export(net, example, args.out, input_names=["window"], dynamic_axes={"window": [0]}, dynamo=False)


if __name__ == "__main__":
    main()
