"""Random crops of the stored photos, as other cameras and other eyes would give them."""

import torch
from torch import Tensor
from torch.nn import functional as F

SIDE = 384


def uniform(low: float, high: float, n: int) -> Tensor:
    return low + (high - low) * torch.rand(n, 1, 1, 1)


def sometimes(chance: float, n: int) -> Tensor:
    return (torch.rand(n, 1, 1, 1) < chance).float()


def waves(n: int, cells: int) -> Tensor:
    """Smooth noise with about `cells` bumps along a side."""
    return F.interpolate(torch.randn(n, 1, cells, cells), size=SIDE, mode="bicubic")


def cut(images: Tensor, labels: Tensor, zoom: Tensor, reach: float = 0.72) -> tuple[Tensor, Tensor]:
    """Turned, mirrored, stretched and bent crops, up to `reach` off centre. Bends stand in for tortuous vessels."""
    n, canvas = len(images), images.shape[-1]
    turn = torch.rand(n) * 2 * torch.pi
    rotation = torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], 1).view(n, 2, 2)
    stretch = torch.exp(0.05 * torch.randn(n, 1, 2)) * torch.where(torch.rand(n, 1, 2) < 0.5, -1, 1)
    linear = rotation * stretch * (SIDE / canvas / zoom).view(n, 1, 1)
    centre = torch.view_as_real(torch.polar(reach * torch.rand(n) ** 0.6, torch.rand(n) * 2 * torch.pi))
    steps = torch.linspace(-1, 1, SIDE)
    grid = linear[:, None, None, :, 0] * steps[:, None] + linear[:, None, None, :, 1] * steps[:, None, None]
    bends = torch.cat([waves(n, 14), waves(n, 14)], 1) * uniform(0, 8 / canvas, n) * sometimes(0.4, n)
    grid = grid + centre[:, None, None] + bends.permute(0, 2, 3, 1)
    return tuple(F.grid_sample(each.float(), grid, align_corners=False) for each in (images, labels))


def widen(vessels: Tensor, amount: Tensor) -> Tensor:
    """At an `amount` of 1, each wall moves out by about a third of a pixel."""
    around = F.avg_pool2d(vessels, 3, 1, 1)
    return (vessels + amount.view(-1, 1, 1, 1) * around).clamp(max=1)


def rephotograph(images: Tensor, inside: Tensor) -> Tensor:
    """Other colour responses, focus, contrast and noise, and marks that are not vessels."""
    n = len(images)
    strength = sometimes(0.8, n)
    mixing = torch.eye(3) + 0.12 * torch.randn(n, 3, 3) * strength[..., 0]
    gains = torch.exp(torch.randn(n, 3, 1, 1) * torch.tensor([0.35, 0.1, 0.5]).view(3, 1, 1) * strength)
    images = (mixing[..., None, None] * images[:, None]).sum(2) * gains
    images = images + _marks(n) * torch.exp(0.3 * torch.randn(n, 3, 1, 1)) * torch.tensor([0.5, 1, 0.6]).view(3, 1, 1)
    images = torch.lerp(images, images[:, 1:2].expand_as(images), sometimes(0.04, n))  # red-free
    blurred = F.avg_pool2d(F.avg_pool2d(images, 3, 1, 1), 3, 1, 1)
    images = torch.lerp(images, blurred, uniform(-0.8, 1, n) * sometimes(0.5, n))
    images = images * torch.exp(strength * (0.2 * torch.randn(n, 1, 1, 1) + 0.2 * waves(n, 4)))
    fine = torch.randn(n, 3, SIDE, SIDE) * uniform(0, 0.5, n) ** 2
    coarse = waves(n, SIDE // 3) * uniform(0, 0.45, n) ** 2
    return ((images + (fine + coarse) * sometimes(0.5, n)) * inside).clamp(-5, 5)


def _marks(n: int) -> Tensor:
    """Dark blots like haemorrhages, bright ones like exudates, and wide bands like the choroid's vessels."""
    dark = (waves(n, 28) + 0.3 * waves(n, 90) - uniform(2, 3, n)).mul(2).clamp(0, 1) * uniform(0.5, 2.5, n)
    bright = (waves(n, 70) + waves(n, 7) - uniform(2.6, 4, n)).mul(2).clamp(0, 1) * uniform(1, 4, n)
    bands = (torch.exp(-4 * waves(n, 12) ** 2) - 0.35) * uniform(0, 1.2, n)
    return (bright * sometimes(0.25, n) - dark * sometimes(0.3, n)) + bands * sometimes(0.2, n)
