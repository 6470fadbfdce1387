"""Train the network that tells outside, fluid, grey and white matter apart, one axial slice at a time.

python training/brain/train_tissues.py DATA CACHE_FOLDER OUT.onnx [STEPS]
"""

import sys
from itertools import pairwise

import numpy as np
import torch
from fitting import apply, block, export, fit, jolt, random, sample, waves
from scans import FLUID, GREY, WHITE, priors, training_scans
from torch import nn
from torch.nn import functional as F

from overread.modalities.brain.bias import fit_brightness
from overread.modalities.brain.grids import WORK, blur, resample
from overread.modalities.brain.segmenting import BRIGHTEST, REACH

SLICES, SCANS = 3, 6  # in a batch
WIDTHS = (16, 32, 48, 64)


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        steps = zip((2 * REACH + 4, *WIDTHS), WIDTHS, (1, 2, 2, 2), strict=False)
        self.down = nn.ModuleList(nn.Sequential(block(2, a, b, stride), block(2, b, b)) for a, b, stride in steps)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(WIDTHS))
        self.up = nn.ModuleList(block(2, width, width) for width in WIDTHS[:-1])
        self.last = nn.Conv2d(WIDTHS[0], 4, 1)

    def forward(self, x):
        skips = []
        for layer in self.down:
            skips.append(x := layer(x))
        for skip, narrow, up in reversed(list(zip(skips, self.narrow, self.up, strict=False))):
            x = up(skip + F.interpolate(narrow(x), scale_factor=2.0))
        return self.last(x)


def levelled(scan, prior):
    """The scan with white matter near 1, its tissues, and the levels of fluid and grey matter."""
    brightness = fit_brightness(resample(scan.image, scan.grid, WORK), prior, 2)
    white = brightness.levels[2]
    field = resample(brightness.field - 1, WORK, scan.grid) + 1
    image = scan.image / field / white
    volumes = np.array([image, *(scan.tissues == tissue for tissue in (FLUID, GREY, WHITE))], np.float32)
    levels = np.quantile(image[scan.tissues == FLUID], 0.35), np.median(image[scan.tissues == GREY])
    return torch.from_numpy(volumes), scan.grid, levels


def soften(volume, amounts):
    """Blur each axis by mixing in the neighbours. A negative amount sharpens."""
    for axis, amount in enumerate(amounts):
        size = volume.shape[axis]
        before, after = (volume.index_select(axis, (torch.arange(size) + by).clamp(0, size - 1)) for by in (-1, 1))
        volume = volume + amount * (before + after - 2 * volume)
    return volume


def slab(volumes, grid, levels, points, inwards):
    """A few slices of a scan as another scanner might show another patient, and their tissues."""
    shape = points.shape[:3]
    points = points + waves((7, 8, 2), shape, 3).permute(1, 2, 3, 0) * random.uniform(0, 2)
    points = points + inwards * random.uniform(0, 1) * (random.random() < 0.4)  # large ventricles
    image, fluid, grey, white = sample(volumes, grid, apply(jolt(np.array([5, 4, 4]), 0.035, 3), points))
    if random.random() < 0.4:  # atrophy: grey matter gives way to fluid, mostly at its surface
        surface = soften(1 - grey - white, (0.3, 0.3, 0.3))
        lost = grey * (waves((9, 10, 2), shape)[0].clamp(0, 1) * (0.3 + 2 * surface)).clamp(0, 0.9)
        image, fluid, grey = image - lost * (image - levels[0]), fluid + lost, grey - lost
    cranium = fluid + grey + white
    if random.random() < 0.8:
        dark = random.uniform(0.05, 0.42)
        middle = dark + (1 - dark) * random.uniform(0.38, 0.75)
        knots = [dark * random.uniform(0, 0.5), dark, middle, 1, 1 + 2 * random.uniform(0.4, 1.8)]
        image = torch.from_numpy(np.interp(image, [0, *levels, 1, 3], knots).astype(np.float32))
    if random.random() < 0.6:  # fat and marrow differ most between sequences
        far = 1 - (2 * soften(cranium, (0.3, 0.3, 0.3))).clamp(0, 1)
        image = image * (1 + far * (torch.exp(0.25 * waves((6, 7, 2), shape)[0] + random.uniform(-0.4, 0.6)) - 1))
    if random.random() < 0.5:
        image = soften(image, random.uniform(-0.1, 0.15) + random.uniform(0, 0.17, 3))
    image = image * torch.exp(waves((4, 4, 1), shape)[0] * random.uniform(0, 0.07) + random.normal(0, 0.04))
    image = (image + soften(torch.randn(shape), (0.1, 0.1, 0.1)) * 0.12 * random.random() ** 2).abs()
    if random.random() < 0.25:  # stripped of its skull, loosely or tightly
        kept = cranium if random.random() < 0.4 else grey + white + fluid * soften(cranium, (0.33,) * 3).pow(30)
        kept = soften(soften(kept, (0.3, 0.3, 0.3)), (0.3, 0.3, 0)) + grey + white
        image = image * ((kept - random.uniform(0.1, 0.5)) * 4).clamp(0, 1)
    return image.clamp(0, BRIGHTEST), torch.stack([1 - cranium, fluid, grey, white])


def main(data, cache_folder, out, steps="6500"):
    scans = training_scans(data, cache_folder)
    prior = priors(scans).astype(np.float32) / 255
    scans = [levelled(scan, prior) for scan in scans]
    places = torch.from_numpy(WORK.points().reshape(*WORK.shape, 3).astype(np.float32))
    ventricles = blur(prior[0] * (blur(prior.sum(axis=0), 6) > 0.99) * (blur(prior[2], 5) > 0.35), 4)
    inwards = np.stack(np.gradient(ventricles), -1)
    inwards = torch.from_numpy(inwards * 9 / np.abs(inwards).max())
    prior = torch.from_numpy(prior)

    def batch():
        inputs, truths = [], []
        for _ in range(SCANS):
            first = int(np.clip(random.integers(-4, WORK.shape[2]), 0, WORK.shape[2] - SLICES))
            some = np.arange(first - REACH, first + SLICES + REACH).clip(0, WORK.shape[2] - 1)
            image, truth = slab(*scans[random.integers(len(scans))], places[:, :, some], inwards[:, :, some])
            for z in range(SLICES):
                inputs.append(torch.cat([image[:, :, z : z + 2 * REACH + 1].permute(2, 0, 1), prior[..., first + z]]))
                truths.append(truth[..., z + REACH])
        return torch.stack(inputs).contiguous(memory_format=torch.channels_last), torch.stack(truths)

    network = UNet().to(memory_format=torch.channels_last)
    fit(network, batch, F.cross_entropy, int(steps), 6e-3)
    export(network, batch()[0], out)


if __name__ == "__main__":
    main(*sys.argv[1:])
