"""What the training of both networks shares: random changes to scans, the loop and the export."""

import time

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import nn
from torch.nn import functional as F

random = np.random.default_rng(0)
torch.manual_seed(0)
torch.set_flush_denormal(True)


def jolt(degrees, scale, shift_mm):
    """A random affine change of MNI152 space, mirrored half of the time."""
    matrix = np.eye(4)
    turn = Rotation.from_rotvec(random.uniform(-1, 1, 3) * degrees, degrees=True).as_matrix()
    sizes = np.exp(random.uniform(-scale, scale) + random.uniform(-scale, scale, 3) / 2)
    matrix[:3, :3] = np.diag([random.choice([-1, 1]), 1, 1]) @ turn @ np.diag(sizes)
    matrix[:3, 3] = random.uniform(-1, 1, 3) * shift_mm
    return matrix


def apply(matrix, points):
    matrix = torch.as_tensor(matrix, dtype=torch.float32)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def sample(volumes, grid, points):
    """(channels, x, y, z) volumes at (..., 3) points in millimetres."""
    to_unit = np.diag([*(2 / (np.array(grid.shape) - 1)), 1])
    to_unit[:3, 3] = -1
    at = apply(to_unit @ np.linalg.inv(grid.affine), points).flip(-1)
    return F.grid_sample(volumes[None], at[None], align_corners=True)[0]


def waves(knots, shape, channels=1):
    """Smooth noise."""
    return F.interpolate(torch.randn(1, channels, *knots), tuple(shape), mode="trilinear", align_corners=True)[0]


def block(dimensions, inputs, outputs, stride=1):
    conv, norm = (nn.Conv2d, nn.BatchNorm2d) if dimensions == 2 else (nn.Conv3d, nn.BatchNorm3d)
    return nn.Sequential(conv(inputs, outputs, 3, stride, 1, bias=False), norm(outputs), nn.ReLU(inplace=True))


def fit(network, batch, loss, steps, rate):
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.08)
    losses, start = [], time.process_time()
    for step in range(1, steps + 1):
        inputs, *truth = batch()
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(inputs)
        losses.append(loss(outputs.float(), *truth))
        optimiser.zero_grad()
        losses[-1].backward()
        optimiser.step()
        schedule.step()
        losses[-1] = losses[-1].item()
        if step % 100 == 0 or step == 10:
            print(step, f"loss {np.mean(losses[-100:]):.4f}, {time.process_time() - start:.0f} s", flush=True)


def export(network, example, path):
    network.eval().to(memory_format=torch.contiguous_format)
    names = {"input_names": ["scan"], "output_names": ["answer"], "dynamic_axes": {"scan": [0], "answer": [0]}}
    torch.onnx.export(network, (example.contiguous(),), path, dynamo=False, **names)
