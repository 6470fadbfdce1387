"""The network's layers, the loop that fits it, and its export."""

import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F


def convolution(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = convolution(width, width)[:2]

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.change(x))


class Network(nn.Module):
    """A U-Net that works at half of the resolution and below, where convolutions are cheap.

    `widths` run from half of the resolution down to a thirty-second. It gives two log odds for each pixel.
    """

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.down = nn.ModuleList([nn.Sequential(convolution(3, widths[0], 6, 2))])
        self.narrow, self.up = nn.ModuleList(), nn.ModuleList()
        for level, (fine, coarse) in enumerate(pairwise(widths)):
            blocks = [Residual(coarse) for _ in range((1, 2, 2, 3)[level])]
            self.down.append(nn.Sequential(convolution(fine, coarse, 3, 2), *blocks))
            self.narrow.append(convolution(coarse, fine, 1))
            self.up.append(nn.Sequential(*(Residual(fine) for _ in range((1, 1, 2, 2)[level]))))
        self.head = nn.Sequential(nn.Conv2d(widths[0], 8, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, x: Tensor) -> Tensor:
        levels = []
        for down in self.down:
            levels.append(x := down(x))
        for skip, narrow, up in reversed(list(zip(levels, self.narrow, self.up, strict=False))):
            x = up(skip + F.interpolate(narrow(x), scale_factor=2.0))
        return self.head(x)


def use_the_gpu() -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    net: nn.Module,
    draw: Callable[[], tuple[Tensor, Tensor]],
    loss_of: Callable[[Tensor, Tensor], Tensor],
    seconds: float,
    clock: Callable[[], float] = time.monotonic,
    rate: float = 4e-3,
) -> nn.Module:
    net = net.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, betas=(0.9, 0.98), fused=True)
    start, step = clock(), 0
    while (done := (clock() - start) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 150, 1, 1.4 * (1 - done))
        batch, truth = draw()
        with torch.autocast(batch.device.type, torch.bfloat16):
            log_odds = net(batch.contiguous(memory_format=torch.channels_last))
        loss = loss_of(log_odds.float(), truth)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2)
        optimiser.step()
        if (step := step + 1) % 2000 == 1:
            print(f"step {step}, {done:.0%}: loss {loss.item():.3f}", flush=True)
    print(f"{step} steps", flush=True)
    return net.eval()


def overlap_loss(log_odds: Tensor, truth: Tensor, counted: Tensor) -> Tensor:
    """Cross-entropy plus one minus Dice, over the pixels that are `counted`."""
    entropy = (F.binary_cross_entropy_with_logits(log_odds, truth, reduction="none") * counted).mean()
    found = log_odds.sigmoid() * counted
    return 2 * entropy + 1 - 2 * (found * truth).sum() / (found.square().sum() + (truth * counted).square().sum() + 1)


def export(net: nn.Module, path: Path, takes: str = "contrast", gives: str = "log_odds") -> None:
    """As ONNX, with the weights stored at half precision."""
    torch.set_default_device("cpu")
    axes = {takes: [2, 3], gives: [2, 3]}
    net = net.cpu().to(memory_format=torch.contiguous_format)
    names = {"input_names": [takes], "output_names": [gives]}
    torch.onnx.export(net, (torch.zeros(1, 3, 64, 64),), path, dynamic_axes=axes, dynamo=False, **names)
    model = onnx.load(path)
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) == 4:
            name, half = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)
