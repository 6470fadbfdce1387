"""Propose each photo's optic disc and fovea by brightness and vessels, and draw sheets to check them on.

    python training/vessels/propose.py DATA FOLDER

`landmarks.csv` beside this file holds the proposals that a model kept after looking at these sheets.
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np
import sets
from PIL import Image

from overread.arrays import probability
from overread.modalities.vessels.field import find_field, frame_of, inside_of, local_contrast, smooth_inside
from overread.modalities.vessels.networks import log_odds

DIAMETER = 672
TILE, ROWS, COLUMNS = 140, 9, 5
RAYS = np.exp(2j * np.pi * np.arange(48) / 48)


def standard(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    return (values - values[where].mean()) / values[where].std()


def best(score: np.ndarray, where: np.ndarray) -> complex:
    return complex(*np.unravel_index(np.where(where, score, -np.inf).argmax(), score.shape)[::-1])


def roundest_edge(light: np.ndarray, start: complex, radii: np.ndarray) -> tuple[complex, float]:
    """The circle across which the light falls on the most rays."""
    steps = np.arange(-32, 33, 2)
    centres = start + (steps + 1j * steps[:, None]).ravel()
    points = centres[:, None] + (np.arange(radii[0] - 2, radii[-1] + 3)[:, None] * RAYS).ravel()
    seen = cv2.remap(light, np.float32(points.real), np.float32(points.imag), cv2.INTER_LINEAR, None, 1)
    seen = seen.reshape(len(centres), -1, len(RAYS))
    fall = seen[:, :-4] - seen[:, 4:]
    score = (np.sign(fall) * np.sqrt(abs(fall))).mean(axis=2) * radii**0.3
    centre, radius = np.unravel_index(score.argmax(), score.shape)
    return centres[centre], radii[radius]


def propose(picture: np.ndarray, inside: np.ndarray, magnified: float) -> tuple[complex, float, complex]:
    vessels = probability(log_odds("vessels", local_contrast(picture, inside, DIAMETER)[0])[0]) * inside
    clear = inside & (cv2.dilate(vessels, np.ones((5, 5))) < 0.4)
    light = np.log(picture[..., :2].astype(np.float32) + 12).mean(axis=2)
    filled = smooth_inside(light, clear, 5)
    light = cv2.GaussianBlur(np.where(clear, light, filled), (0, 0), 1.5)
    blob = standard(smooth_inside(light, inside, 16) - smooth_inside(light, inside, 55), inside)
    upright = cv2.morphologyEx(vessels, cv2.MORPH_OPEN, np.ones((9, 3)))
    trunks = standard(cv2.GaussianBlur(upright, (0, 0), 22, sigmaY=45), inside)
    start = best(np.minimum(blob, 4) + trunks, inside)
    disc, radius = roundest_edge(light, start, np.arange(round(34 * magnified), round(62 * magnified)))
    y, x = np.indices(inside.shape)
    away = x + 1j * y - disc
    ring = (abs(away) > 165 * magnified) & (abs(away) < 290 * magnified) & (abs(away.imag) < 0.5 * abs(away.real))
    ring &= cv2.erode(inside.astype(np.uint8), np.ones((41, 41)), borderValue=0) > 0
    pit = standard(smooth_inside(light, inside, 9) - smooth_inside(light, inside, 40), inside)
    return disc, radius, best(-pit - standard(smooth_inside(vessels, inside, 30), inside), ring)


def main(data: Path, folder: Path) -> None:
    rows, tiles = [], []
    for number, path in enumerate(sets.for_landmarks(data)):
        photo = np.asarray(Image.open(path).convert("RGB"))
        field = find_field(photo)
        frame = frame_of(field, photo.shape[1::-1], DIAMETER)
        picture = frame.cut(photo)
        disc, radius, fovea = propose(picture, inside_of(field, frame, picture), 1.45 if "chase" in str(path) else 1)
        places = frame.to_source(np.array([disc, fovea])).view(float).round(1)
        rows.append([path.relative_to(data), *places[:2], round(radius / frame.zoom, 1), *places[2:]])
        for ray in RAYS[::2]:
            dot = disc + radius * ray
            cv2.circle(picture, (round(dot.real), round(dot.imag)), 2, (0, 80, 255), -1)
        close = cv2.getRectSubPix(picture, (round(3.6 * radius),) * 2, (disc.real, disc.imag))
        cv2.circle(picture, (round(disc.real), round(disc.imag)), int(radius), (0, 80, 255), 3)
        cv2.circle(picture, (round(fovea.real), round(fovea.imag)), 36, (0, 255, 0), 3)
        pair = [cv2.resize(each, (TILE, TILE), interpolation=cv2.INTER_AREA) for each in (close, picture)]
        tile = np.hstack([cv2.convertScaleAbs(each, alpha=230 / np.percentile(each[..., 0], 97)) for each in pair])
        tiles.append(cv2.putText(tile, str(number), (2, 16), 0, 0.6, (255, 255, 255), 2))
    tiles += [0 * tiles[0]] * (-len(tiles) % (COLUMNS * ROWS))
    for page, sheet in enumerate(np.reshape(tiles, (-1, ROWS, COLUMNS, *tiles[0].shape))):
        Image.fromarray(np.vstack([np.hstack(row) for row in sheet])).save(folder / f"{page}.png")
    with (folder / "proposals.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "disc_x", "disc_y", "disc_radius", "fovea_x", "fovea_y"], *rows])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
