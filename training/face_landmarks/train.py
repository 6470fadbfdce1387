"""Train the network that confirms a face and finds its eyes, nose and mouth.

    python training/face_landmarks/train.py FACES SCENERY landmarks.onnx

FACES holds `london/` and `orl/`, SCENERY is scikit-image's `data` folder; docs/faces.md gives
their credit and terms. Needs torch, onnx and Pillow, and about nine minutes on a GPU.

A first network learns from London's published landmarks. It then labels the other views and
half of ORL, and the shipped network learns from the published and the model-labelled points.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
import windows as draw
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

CANVAS = 240
LONDON_TRAINING_PEOPLE = 56  # the last 12 are the test split
ORL_TRAINING_PEOPLE = 20  # s21 to s40 are the test split
# WebMorph template points: each eye's corners (gaze does not move them), the nose tip, the mouth.
TEMPLATE = ([18, 22], [23, 27], [54, 60], [87, 93, 96])
SCENERY = (
    "brick.png", "cell.png", "chelsea.png", "clock_motion.png", "coffee.png", "grass.png",
    "gravel.png", "hubble_deep_field.jpg", "ihc.png", "retina.jpg", "rocket.jpg", "text.png",
)  # fmt: skip


def load(paths: list[Path], pad: bool = False) -> Tensor:
    def canvas(path: Path) -> np.ndarray:
        image = Image.open(path).convert("L")
        if not pad:
            return np.asarray(image.resize((CANVAS, CANVAS), Image.Resampling.LANCZOS))
        margins = [((CANVAS - side) // 2,) * 2 for side in (image.height, image.width)]
        return np.pad(np.asarray(image), margins, mode="edge")

    return torch.tensor(np.stack([canvas(path) for path in paths]))[:, None] / 255


def network() -> nn.Sequential:
    layers: list[nn.Module] = []
    before = 1
    for width, stride in ((16, 2), (24, 1), (32, 2), (48, 1), (64, 2), (64, 1), (64, 2)):
        layers += [nn.Conv2d(before, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU()]
        before = width
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(1024, 96), nn.ReLU(), nn.Linear(96, 9))


def fit(images: Tensor, points: Tensor, scenery: Tensor, profiles: Tensor, steps: int) -> nn.Sequential:
    net = network()
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    n = 768

    def some(pool: Tensor, count: int) -> Tensor:
        return pool[torch.randint(len(pool), (count,))]

    for step in range(steps):
        chosen = torch.randint(len(images), (n,))
        backdrop = draw.views(some(scenery, n), 0.1, 0.6, 3.2)
        positives, target = draw.faces(images[chosen], points[chosen], backdrop)
        negatives = [
            draw.misses(images[chosen[:200]], points[chosen[:200]]),
            draw.views(some(profiles, 56), 0.3, 0.25, 0.3),
            backdrop[:128],
            draw.shapes(128),
        ]
        batch = draw.standardise(draw.rephotograph(torch.cat([positives, *negatives])))
        out = net(batch)
        is_face = (torch.arange(len(batch)) < n).float()
        placing = F.smooth_l1_loss(out[:n, 1:], torch.view_as_real(target).flatten(1), beta=0.01)
        telling = F.binary_cross_entropy_with_logits(out[:, 0], is_face)
        optimiser.zero_grad()
        (placing + 0.15 * telling).backward()
        optimiser.step()
        schedule.step()
        if step % 1000 == 0 or step == steps - 1:
            print(f"step {step}: placing {placing.item():.4f}, telling {telling.item():.4f}", flush=True)
    return net.eval()


@torch.no_grad()
def label(net: nn.Module, images: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
    """The images on which jittered and mirrored looks agree, and the landmarks agreed on."""
    n = len(images)
    points = start.expand(n, 4)
    for _ in range(5):
        origin, axis = draw.frame(points)
        looks = []
        for look in range(12):
            shaken = axis * torch.exp(0.08 * torch.randn(n, 1, dtype=torch.complex64))
            window = draw.standardise(draw.sample(images, origin + shaken * draw.grid(n, 2 * draw.SIDE)))
            out = net(window.flip(-1) if look % 2 else window)
            seen = torch.complex(out[:, 1::2], out[:, 2::2])
            looks.append(origin + shaken * (-seen.conj()[:, [1, 0, 2, 3]] if look % 2 else seen))
        points = torch.stack(looks).mean(0)
    agreed = ((torch.stack(looks) - points) / axis).abs().mean((0, 2)) < 0.03
    print(f"model-labelled {int(agreed.sum())} of {n}", flush=True)
    return images[agreed], points[agreed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("faces", "scenery", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=10500)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")

    table = np.loadtxt(args.faces / "london/landmarks_neutral_front.csv", delimiter=",", skiprows=1)
    table = table[:LONDON_TRAINING_PEOPLE]
    people = [args.faces / f"london/{int(person):03}" for person in table[:, 0]]
    template = (table[:, 1::2] + 1j * table[:, 2::2]) / 240 - (1 + 1j)
    points = torch.tensor(np.stack([template[:, i].mean(1) for i in TEMPLATE], 1), dtype=torch.complex64)

    def london(pattern: str) -> Tensor:
        return load([path for person in people for path in sorted(person.glob(pattern))])

    fronts, profiles = london("neutral_front.jpg"), london("*_profile.jpg")
    scenery = load([args.scenery / name for name in SCENERY])
    teacher = fit(fronts, points, scenery, profiles, args.steps // 3)

    orl = load(sorted((args.faces / "orl").glob("s*/*.png"))[: 10 * ORL_TRAINING_PEOPLE], pad=True)
    sets = [(fronts, points)] * 4
    sets += [label(teacher, london("smiling_front.jpg"), points.mean(0))] * 2
    sets += [label(teacher, images, points.mean(0)) for images in (london("*_3quarter.jpg"), orl)]
    images, points = (torch.cat(part) for part in zip(*sets, strict=True))
    net = fit(images, points, scenery, profiles, args.steps)
    example = (torch.zeros(1, 1, draw.SIDE, draw.SIDE),)
    torch.onnx.export(net, example, args.out, input_names=["window"], dynamic_axes={"window": [0]}, dynamo=False)


if __name__ == "__main__":
    main()
