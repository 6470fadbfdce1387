"""Measure the average healthy adult's outline, and how shapes vary round it. Run it after training.

    python training/face_landmarks/usual_shape.py FACES usual.safetensors

It uses the people that the networks were trained on, as the networks see them.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import save_file

from overread.modalities.face.finding import find_faces
from overread.modalities.face.landmarks import Pyramid
from overread.modalities.face.outline import HAIRLINE, PAIRS, places, trace
from overread.modalities.face.settling import settled
from overread.modalities.face.shape import POINT_OF, as_numbers, fitted, shape_of

PEOPLE = 56
SMILES = 0.15  # most photos in a clinic are neutral
SMOOTH, LOOSE = 0.8, 0.05  # eye distances


def outline_of(path: Path) -> np.ndarray:
    photo = Pyramid(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    window = find_faces(photo)[0].window
    return settled(photo, window, trace(photo, window, careful=True).points)


neutral, smiling = (
    np.array([outline_of(path) for path in sorted(Path(sys.argv[1]).glob(f"london/*/{mood}_front.jpg"))[:PEOPLE]])
    for mood in ("neutral", "smiling")
)
mean = neutral[0] - neutral[0].mean()
for _ in range(5):
    mean = fitted(neutral, mean).mean(axis=0)
    mean /= np.abs(mean[places("inner eye", "outer eye")].real).mean() * 2
shapes = shape_of(fitted(np.vstack([neutral, smiling]), mean))
covariance = np.cov(shapes.T, aweights=np.repeat([1 - SMILES, SMILES], PEOPLE))

# So few people leave most ways of varying unseen. Half of the variance is therefore spread as smooth changes,
# and a point on an edge or on the hairline may be anywhere along it.
at, is_y, spread = mean[POINT_OF], np.arange(len(POINT_OF)) >= len(PAIRS), np.sqrt(np.diag(covariance))
smooth = np.exp(-(np.abs(at[:, None] - at) ** 2) / (2 * SMOOTH**2)) * (is_y[:, None] == is_y) * np.outer(spread, spread)
upright = np.isin(POINT_OF, places("temple", "cheek", "earlobe", "jaw angle", "jaw"))
level = np.isin(POINT_OF, places("lower jaw", "chin side", "brow", "under brow"))
loose = np.isin(POINT_OF, HAIRLINE) | np.where(is_y, upright, level)
covariance = (covariance + smooth) / 2 + np.diag(loose * LOOSE**2)
save_file({"outline": as_numbers(mean), "covariance": covariance}, sys.argv[2])
