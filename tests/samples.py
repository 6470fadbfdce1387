"""Inputs made from what the dependencies ship."""

import io
import os
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import skimage.data
from PIL import Image
from sklearn.datasets import load_breast_cancer

DATA = Path(os.environ.get("TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


def wdbc():
    data = load_breast_cancer(as_frame=True)
    return data.data.assign(label=data.target_names[data.target])


def clinic(rows=120, seed=0):
    """A small lab table in which glucose and smoking carry the signal."""
    random = np.random.default_rng(seed)
    ill = np.arange(rows) % 2 == 1
    return pd.DataFrame(
        {
            "id": [f"P{seed}-{number:03}" for number in range(rows)],
            "age": random.integers(50, 86, rows),
            "glucose": random.normal(95 + 45 * ill, 12).round(1),
            "smoker": np.where(random.random(rows) < 0.2 + 0.5 * ill, "yes", "no"),
            "label": np.where(ill, "ill", "well"),
        }
    )


def portrait(person=0, photo=0):
    """NASA's portrait of Eileen Collins, reshaped and reshaded for each person, and shaken for each photo."""

    def waves(seed, size, cells):
        return size * cv2.resize(np.random.default_rng(seed).normal(size=(cells, cells, 3)), (256, 256), None, 0, 0, 2)

    field = waves([person], 2.5 * bool(person), 12) + waves([person, photo], 1.2 * bool(photo), 5)
    y, x = np.mgrid[:256, :256] + np.random.default_rng([person, photo]).uniform(-8, 8, (2, 1, 1)) * bool(photo)
    source = skimage.data.astronaut()[:256, 100:356]
    warped = cv2.remap(source, np.float32(x + field[..., 0]), np.float32(y + field[..., 1]), 1, None, 1)
    return Image.fromarray((warped * np.exp(field[..., 2:] / 20)).clip(0, 255).astype(np.uint8))


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def write_faces(folder, people, photos):
    for person in range(1, people + 1):
        (folder / f"p{person:02}").mkdir(parents=True, exist_ok=True)
        for photo in range(1, photos + 1):
            portrait(person, photo).save(folder / f"p{person:02}" / f"{photo:02}.jpg", quality=92)
    return folder


def subgroups(rows, seed=0):
    """`a` decides the subgroup. The log odds are 2b - 1 in the first, and 1 - b + 1.5c in the second."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    second = 4 * frame.a + random.logistic(size=rows) > 0
    log_odds = np.where(second, 1 - frame.b + 1.5 * frame.c, 2 * frame.b - 1)
    return frame.assign(label=(log_odds + random.logistic(size=rows) > 0) * 1)
