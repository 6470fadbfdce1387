"""Train the network that finds the cranium in a coarse view of a head, and says where in MNI152 each part lies.

python training/brain/train_places.py DATA CACHE_FOLDER OUT.onnx [STEPS]
"""

import sys

import numpy as np
import torch
from fitting import apply, block, export, fit, jolt, random, sample, waves
from scans import FLUID, WHITE, training_scans
from torch import nn
from torch.nn import functional as F

from overread.modalities.brain.grids import Grid, blur
from overread.modalities.brain.locating import ANSWERS, UNIT_MM, WINDOW, scaled

SCANS = 6  # in a batch


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.fine = nn.Sequential(block(3, 1, 16, 2), block(3, 16, 32, 2), block(3, 32, 32))
        self.coarse = nn.Sequential(block(3, 32, 48, 2), block(3, 48, 48), block(3, 48, 48), nn.Conv3d(48, 32, 1))
        self.last = nn.Sequential(block(3, 32, 32), nn.Conv3d(32, 4, 1))

    def forward(self, x):
        x = self.fine(x)
        return self.last(x + F.interpolate(self.coarse(x), scale_factor=2.0))


def coarse(scan):
    """The cranium and the brain; what lies outside, with little and with much fat; and the same for the inside."""
    image, inside = scan.image / np.median(scan.image[scan.tissues == WHITE]), scan.tissues > 0
    parts = [inside, scan.tissues > FLUID, *(where * image**power for where in (~inside, inside) for power in (0.8, 3))]
    volumes = np.array([blur(part, 1.4, 2) for part in parts])
    return torch.from_numpy(volumes), Grid(volumes.shape[1:], scan.grid.affine @ np.diag([2, 2, 2, 1]))


def contrast(places, cranium, brain, outside, fat, inside, white):
    """The head as another sequence might show another, perhaps much older, patient."""
    inside = torch.lerp(inside, white, random.uniform(0, 1))
    if random.random() < 0.5:  # wide sulci and large ventricles
        middle = ((places - torch.tensor([0, -15, 15])) / torch.tensor([26, 42, 17])).norm(dim=-1)
        hollow = ((random.uniform(0.5, 1.3) - middle) * 3).clamp(0, 1) * random.uniform(0.3, 0.9)
        inside = inside * (1 - hollow) * (1 - random.uniform(0, 0.7) * (2 * (1 - brain)).clamp(0, 1))
    if random.random() < 0.25:  # a lesion
        centre = torch.from_numpy(np.float32(random.uniform(-45, 45, 3) + np.array([0, -18, 10])))
        inside = inside * torch.where((places - centre).norm(dim=-1) < random.uniform(10, 32), random.uniform(0, 1), 1)
    if random.random() < 0.15:  # not a T1: it must still be found, to be rejected for the right reason
        inside = (random.uniform(1.1, 1.6) * cranium - inside).clamp(min=0) if random.random() < 0.6 else brain
    outside = torch.lerp(outside, fat.clamp(max=4), random.uniform(0, 0.9))
    outside = outside * torch.exp(0.35 * waves((5,) * 3, brain.shape)[0] + random.uniform(-0.7, 1.4))
    image = (inside + outside) * torch.exp(waves((3,) * 3, brain.shape)[0] * random.uniform(0, 0.3))
    if random.random() < 0.3:
        image = torch.lerp(image, F.avg_pool3d(image[None], 3, 1, 1)[0], random.uniform(0, 0.6))
    return (image + 0.3 * random.random() ** 3 + torch.randn(brain.shape) * 0.04 * random.random()).abs()


def view(volumes, grid, window, answers):
    """A head in any pose and contrast, whole, stripped or cut short, with the truth about it."""
    wide = random.random() < 0.45
    matrix = jolt(np.array([40, 25, 25]), 0.15, 35) if wide else jolt(np.array([12, 7, 7]), 0.07, 11)
    matrix[:3, :3] *= 1.1 if wide else 1  # most heads are smaller than the template
    places = apply(matrix, window)
    cranium, brain, *parts = sample(
        volumes, grid, places + waves((4,) * 3, window.shape[:3], 3).permute(1, 2, 3, 0) * 2
    )
    image = contrast(places, cranium, brain, *parts)
    if random.random() < 0.2:
        image = image * (cranium if random.random() < 0.5 else (brain * 1.4).clamp(0, 1))
    elif random.random() < 0.3:  # defaced
        image = image * (1 - (1 - cranium) * (places[..., 1] - places[..., 2] > random.uniform(70, 110)))
    if random.random() < 0.3:
        axis, side = random.choice([0, 1, 2, 2]), random.choice([-1, 1])
        image = image * (side * (places[..., axis] - (0, -18, 8)[axis]) < random.uniform(10, 90))
    seen = (image > 0)[::4, ::4, ::4]
    truth = apply(np.diag([np.sign(np.linalg.det(matrix)), 1, 1, 1]) @ matrix, answers)
    inside = cranium[::4, ::4, ::4] * seen
    return torch.from_numpy(scaled(image.numpy()))[None], ((truth - answers) / UNIT_MM).permute(3, 0, 1, 2), inside


def loss(outputs, shifts, inside):
    misses = F.smooth_l1_loss(outputs[:, :3], shifts, reduction="none", beta=0.05).sum(dim=1)
    return (misses * inside).sum() / inside.sum() + F.binary_cross_entropy_with_logits(outputs[:, 3], inside)


def main(data, cache_folder, out, steps="7000"):
    scans = [coarse(scan) for scan in training_scans(data, cache_folder)]
    points = [torch.from_numpy(g.points().reshape(*g.shape, 3).astype(np.float32)) for g in (WINDOW, ANSWERS)]

    def batch():
        views = [view(*scans[random.integers(len(scans))], *points) for _ in range(SCANS)]
        return [torch.stack(each) for each in zip(*views, strict=True)]

    network = Network().to(memory_format=torch.channels_last_3d)
    fit(network, batch, loss, int(steps), 5e-3)
    export(network, batch()[0], out)


if __name__ == "__main__":
    main(*sys.argv[1:])
