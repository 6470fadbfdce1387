"""Random 64 x 64 training windows, with and without a face, drawn on the GPU."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

SIDE = 64
# A window spans -1..1. These two must match overread.modalities.face.landmarks.
EYE_HALF_DISTANCE = 0.36
EYE_HEIGHT = -0.22


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(*shape)


def chance(share: float, *shape: int) -> Tensor:
    return (torch.rand(*shape) < share).float()


def grid(n: int, side: int) -> Tensor:
    """Pixel centres as complex numbers, shape (n, side * side)."""
    axis = (torch.arange(side) + 0.5) / side * 2 - 1
    return (axis[None, :] + 1j * axis[:, None]).reshape(1, -1).expand(n, -1)


def frame(points: Tensor) -> tuple[Tensor, Tensor]:
    """The (origin, axis) of the window that holds each face in the standard place."""
    eyes = (points[:, :1] + points[:, 1:2]) / 2
    across = points[:, 1:2] - points[:, :1]
    size = torch.maximum(across.abs(), 0.85 * (points[:, 3:4] - eyes).abs())
    axis = across / across.abs() * size / (2 * EYE_HALF_DISTANCE)
    return eyes - 1j * EYE_HEIGHT * axis, axis


def sample(images: Tensor, at: Tensor) -> Tensor:
    """Sample (n, 1, h, w) images at twice the window's resolution, and average down."""
    places = torch.view_as_real(at.contiguous()).reshape(-1, 2 * SIDE, 2 * SIDE, 2)
    return F.avg_pool2d(F.grid_sample(images, places, padding_mode="border", align_corners=False), 2)


def smooth_noise(n: int, cells: int, side: int = SIDE) -> Tensor:
    return F.interpolate(torch.randn(n, 1, cells, cells), side, mode="bicubic")


def faces(images: Tensor, points: Tensor, scenery: Tensor) -> tuple[Tensor, Tensor]:
    """Windows on turned, reshaped and cropped faces, and the four landmarks in each."""
    n = len(images)
    origin, axis = frame(points)
    target = (points - origin) / axis
    roughness = torch.where(torch.rand(n, 1) < 0.5, 0.25, 1.0)
    turn = torch.exp(roughness * (uniform(-0.35, 0.35, n, 1) + 1j * uniform(-0.6, 0.6, n, 1)))
    shift = roughness * (uniform(-0.3, 0.3, n, 1) + 1j * uniform(-0.3, 0.3, n, 1))
    stretch = uniform(-0.07, 0.07, n, 1)
    pose = uniform(-0.24, 0.24, n, 1) + 1j * uniform(-0.12, 0.12, n, 1)
    waves = 2.5 * torch.randn(n, 1, 4, dtype=torch.complex64)
    phases = uniform(0, 2 * math.pi, n, 1, 4)
    swings = 0.015 * torch.randn(n, 1, 4, dtype=torch.complex64)

    def source(window: Tensor) -> Tensor:
        at = window * turn + shift
        at = at + stretch * at.conj()
        # A turning head moves each point by its depth: a dome for the face, a peak for the nose.
        depth = torch.exp(-(at.real**2) / 0.6 - at.imag**2 / 3)
        depth = depth + 0.3 * torch.exp(-((at - pose - target[:, 2:3]).abs() ** 2) / 0.08)
        ripple = (swings * torch.sin((waves * at[..., None]).real + phases)).sum(-1)
        return at - pose * (depth - 0.7) + ripple

    seen = target.clone()
    for _ in range(10):
        seen = seen + 0.8 * (target - source(seen)) / turn

    at = source(grid(n, 2 * SIDE))
    loose = 9 * chance(0.5, n, 1)
    cropped = torch.complex(
        at.real.clamp(-uniform(0.6, 1.1, n, 1) - loose, uniform(0.6, 1.1, n, 1) + loose),
        at.imag.clamp(-uniform(0.5, 1.3, n, 1) - loose, uniform(0.75, 1.3, n, 1) + loose),
    )
    windows = sample(images, origin + axis * cropped)
    at = source(grid(n, SIDE)).reshape(n, 1, SIDE, SIDE)
    outside = torch.sigmoid(12 * ((at.real / 0.95) ** 2 + (at.imag / 1.35) ** 2 - 1))
    windows = torch.lerp(windows, scenery, outside * chance(0.5, n, 1, 1, 1))
    windows = dress(windows, at, target[:, :, None, None])

    mirror = torch.rand(n) < 0.5
    windows = torch.where(mirror[:, None, None, None], windows.flip(-1), windows)
    return windows, torch.where(mirror[:, None], -seen.conj()[:, [1, 0, 2, 3]], seen)


def dress(windows: Tensor, at: Tensor, target: Tensor) -> Tensor:
    """Darken skin, and paint glasses, beards and fringes, which the volunteers mostly lack."""
    shape = (len(windows), 1, 1, 1)
    skin = torch.sigmoid(10 * (1 - (at.real / 0.85) ** 2 - (at.imag / 1.2) ** 2))
    windows = windows * (1 - skin * uniform(0, 0.65, *shape) * chance(0.3, *shape))

    lens = at - torch.where(at.real < 0, target[:, :1], target[:, 1:2]) - 1j * uniform(-0.02, 0.09, *shape)
    power = uniform(2, 4, *shape)
    radius = (
        (lens.real.abs() / uniform(0.24, 0.34, *shape)) ** power
        + (lens.imag.abs() / uniform(0.13, 0.3, *shape)) ** power
    ) ** (1 / power)
    worn = chance(0.3, *shape)
    glare = (smooth_noise(len(windows), 14, windows.shape[-1]) - 1).clamp(0, 0.6) * chance(0.5, *shape)
    windows = windows + worn * (radius < 1) * (glare - windows * uniform(0, 0.3, *shape))
    rim = torch.exp(-(((radius - 1) / uniform(0.05, 0.17, *shape)) ** 2))
    windows = torch.lerp(windows, torch.rand(*shape) ** 2, worn * rim)

    ragged = 0.08 * smooth_noise(len(windows), 12, windows.shape[-1])
    jaw = torch.sigmoid(15 * (at.imag + 0.4 * at.real**2 + ragged - uniform(0.3, 0.7, *shape)))
    lips = at - target[:, 3:4]
    beard = jaw * (1 - torch.exp(-((lips.real / 0.25) ** 2) - (lips.imag / 0.09) ** 2))
    fringe = torch.sigmoid(20 * (ragged - at.imag - uniform(0.3, 0.8, *shape)))
    hair = (beard * chance(0.15, *shape) + fringe * chance(0.15, *shape)).clamp(0, 1)
    shade = 0.7 * torch.rand(*shape) ** 2 + 0.05 * torch.randn_like(windows)
    return torch.lerp(windows, shade, hair * uniform(0.5, 1, *shape))


def misses(images: Tensor, points: Tensor) -> Tensor:
    """Windows on a person that are off the face, far too near or far, or not upright."""
    n = len(images)
    origin, axis = frame(points)
    kind = torch.randint(4, (n, 1))
    angle = torch.where(kind == 0, uniform(1.2, 2 * math.pi - 1.2, n, 1), uniform(-0.4, 0.4, n, 1))
    zoom = torch.where(kind == 1, uniform(-1.8, -0.9, n, 1), uniform(-0.35, 0.35, n, 1))
    zoom = torch.where(kind == 2, uniform(0.9, 1.4, n, 1), zoom)
    reach = torch.where(kind == 3, uniform(0.9, 2.2, n, 1), uniform(0, 0.4, n, 1))
    reach = torch.where(kind == 1, uniform(0, 2, n, 1), reach)
    shift = torch.polar(reach, uniform(0, 2 * math.pi, n, 1))
    return sample(images, origin + axis * (grid(n, 2 * SIDE) * torch.exp(zoom + 1j * angle) + shift))


def views(images: Tensor, nearest: float, wander: float, tilt: float) -> Tensor:
    """Windows at random places and scales of pictures that hold no frontal face."""
    n = len(images)
    axis = torch.exp(uniform(math.log(nearest), 0, n, 1) + 1j * uniform(-tilt, tilt, n, 1))
    shift = wander * (uniform(-1, 1, n, 1) + 1j * uniform(-1, 1, n, 1))
    return sample(images, grid(n, 2 * SIDE) * axis + shift)


def shapes(n: int) -> Tensor:
    """Overlapping ellipses on clouds, half of them mirror-symmetric like a face or a scan."""
    at = grid(n, SIDE).reshape(n, 1, SIDE, SIDE)
    shape = (n, 1, 1, 1)
    at = torch.where(torch.rand(*shape) < 0.5, torch.complex(at.real.abs(), at.imag), at)
    windows = torch.rand(*shape) + 0.2 * smooth_noise(n, 5) * chance(0.6, *shape)
    for size in (0.9, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.2, 0.15, 0.1):
        centre = (1.1 - size) * torch.randn(*shape, dtype=torch.complex64)
        local = (at - centre) * torch.exp(1j * uniform(0, math.pi, *shape))
        radius = torch.hypot(local.real, local.imag / uniform(0.2, 1.3, *shape)) / size
        inside = torch.sigmoid((1 - radius) * uniform(3, 40, *shape)) * chance(0.7, *shape)
        windows = torch.lerp(windows, torch.rand(*shape), inside)
    return windows + 0.15 * smooth_noise(n, 20) * chance(0.3, *shape)


def rephotograph(windows: Tensor) -> Tensor:
    """Another camera and another light: shading, gamma, blur, an occlusion and noise."""
    n = len(windows)
    shape = (n, 1, 1, 1)
    at = grid(n, SIDE).reshape(n, 1, SIDE, SIDE)
    side = torch.tanh(4 * (at * torch.exp(1j * uniform(-0.7, 0.7, *shape))).real)
    light = uniform(-0.8, 0.8, *shape) * side * chance(0.4, *shape)
    windows = windows.clamp(1e-3, 1) * torch.exp(light + uniform(0, 0.25, *shape) * smooth_noise(n, 4))
    windows = windows.clamp(max=1.1) ** torch.exp(uniform(-0.7, 0.7, *shape))
    taps = torch.exp(-0.5 * (torch.arange(-4, 5) / (0.2 + 1.6 * torch.rand(n, 1) ** 3)) ** 2)
    taps = taps / taps.sum(1, keepdim=True)
    stack = F.pad(windows.transpose(0, 1), (4, 4, 4, 4), mode="replicate")
    stack = F.conv2d(F.conv2d(stack, taps[:, None, None, :], groups=n), taps[:, None, :, None], groups=n)
    windows = stack.transpose(0, 1)
    spot = at - torch.randn(*shape, dtype=torch.complex64)
    covered = (spot.abs() < uniform(0.1, 0.35, *shape)) * chance(0.2, *shape)
    windows = torch.lerp(windows, torch.rand(*shape), covered)
    return windows + 0.05 * torch.rand(*shape) ** 3 * torch.randn_like(windows)


def standardise(windows: Tensor) -> Tensor:
    mean, spread = windows.mean((2, 3), keepdim=True), windows.std((2, 3), keepdim=True)
    return (windows - mean) / (spread + 0.01)
