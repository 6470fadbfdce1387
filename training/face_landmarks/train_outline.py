"""Train the network that outlines a face's parts and tells how far the head is turned.

    python training/face_landmarks/train_outline.py FACES SCENERY outline.onnx

FACES and SCENERY are as for train.py, and the same twelve people are left out. Needs torch, onnx and
Overread itself, and about a quarter of an hour on one core that has bfloat16.
"""

import argparse
from pathlib import Path

import numpy as np
import portraits as draw
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from overread.modalities.face.landmarks import standardised
from overread.modalities.face.outline import SIDE, TEMPLATE_POINTS

BATCH, POOL = 32, 1500
_CELLS = SIDE // 4


def layer(before: int, after: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())


class Network(nn.Module):
    """Each point is the mean of a heat map, so it follows the pixels near it rather than a remembered face."""

    def __init__(self, usual: Tensor) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(1, 16, 2), layer(16, 32, 2), layer(32, 32))
        self.middle = nn.Sequential(layer(32, 48, 2), layer(48, 48))
        self.coarse = nn.Sequential(layer(48, 64, 2), layer(64, 64), layer(64, 48))
        self.up_middle, self.up_fine = layer(48, 32), layer(32, 48)
        self.heat = nn.Conv2d(48, len(TEMPLATE_POINTS), 1)
        self.pose = nn.Sequential(layer(48, 32, 2), nn.Flatten(), nn.Linear(32 * 9, 2))
        cells = torch.view_as_real(torch.tensor(draw.grid(_CELLS, 1))).reshape(-1, 2)
        self.register_buffer("cells", cells)
        self.register_buffer("prior", -((cells - usual[:, None]) ** 2).sum(-1) / (2 * 0.15**2))

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            fine = self.fine(windows)
            middle = self.middle(fine)
            coarse = self.coarse(middle)
            middle = self.up_middle(middle + F.interpolate(coarse, scale_factor=2))
            heat = self.heat(self.up_fine(fine + F.interpolate(middle, scale_factor=2)))
            pose = self.pose(coarse)
        shares = (heat.flatten(2).float() + self.prior).softmax(-1)
        points = shares @ self.cells
        return points, pose.float(), shares @ (self.cells**2).sum(1) - (points**2).sum(-1)


class Shipped(nn.Module):
    def __init__(self, net: Network) -> None:
        super().__init__()
        self.net = net

    def forward(self, windows: Tensor) -> Tensor:
        points, pose, _ = self.net(windows)
        return torch.cat([pose, points.flatten(1)], 1)


def fit(views: list[draw.Portrait], scenery: list[np.ndarray], steps: int) -> Network:
    usual = torch.view_as_real(torch.tensor(np.mean([view.points for view in views], axis=0) / draw.REACH)).float()
    net = Network(usual).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps, pct_start=0.08)
    chances = np.array([1 if view.yaw == 0 else 0.4 for view in views])

    def some(count: int) -> list[draw.Portrait]:
        return [
            draw.dressed(views[i], scenery) for i in draw.random.choice(len(views), count, p=chances / chances.sum())
        ]

    pool = some(POOL)
    for step in range(steps):
        pool = [*pool[1:], *some(1)]
        batch = zip(*(draw.window_of(pool[i]) for i in draw.random.integers(POOL, size=BATCH)), strict=True)
        images, points, trust, pose = (np.array(part, np.float32) for part in batch)
        seen, turned, spread = net(torch.tensor(standardised(images)))
        errors = (((seen - torch.tensor(points)) ** 2).sum(-1) + 1e-5).sqrt()
        placing = (torch.tensor(trust) * errors).sum() / trust.sum()
        turning = F.smooth_l1_loss(turned, torch.tensor(pose), beta=0.1)
        optimiser.zero_grad()
        (placing + 0.1 * turning + 0.1 * (torch.tensor(trust) * spread).mean()).backward()
        optimiser.step()
        schedule.step()
        if step % 250 == 0 or step == steps - 1:
            print(f"step {step}: placing {placing.item():.4f}, turning {turning.item():.4f}", flush=True)
    return net.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("faces", "scenery", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=11000)
    args = parser.parse_args()
    torch.manual_seed(0)
    net = Shipped(fit(*draw.load(args.faces, args.scenery, draw.CANVAS), args.steps)).eval()
    example = (torch.zeros(1, 1, SIDE, SIDE),)
    torch.onnx.export(net, example, args.out, input_names=["window"], dynamic_axes={"window": [0]}, dynamo=False)


if __name__ == "__main__":
    main()
