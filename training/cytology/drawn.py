"""Drawn fields of the kinds that the labelled sets lack: Pap smears, needle aspirates and plain shapes."""

import cv2
import numpy as np
from numpy.random import Generator

from training.cytology.fields import Field

SIDE = 448
TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
# Optical densities in red, green and blue.
NUCLEAR = np.array([[0.65, 0.7, 0.3], [0.5, 0.85, 0.3], [0.75, 0.62, 0.25], [0.6, 0.6, 0.5], [0.4, 0.58, 0.72]])
CYTOPLASMIC = np.array([[0.85, 0.4, 0.35], [0.15, 0.85, 0.5], [0.1, 0.55, 0.85], [0.7, 0.65, 0.25]])


class Slide:
    """Stains add up as optical densities."""

    def __init__(self, random: Generator) -> None:
        self.random = random
        self.density = np.zeros((SIDE, SIDE, 3), np.float32)
        self.labels = np.zeros((SIDE, SIDE), np.uint16)
        self.grains = [self._noise(sigma) for sigma in (0.8, 1.4, 2.5, 9)]
        self.nuclear = NUCLEAR[random.integers(len(NUCLEAR))] + random.normal(0, 0.04, 3)

    def _noise(self, sigma: float) -> np.ndarray:
        noise = cv2.GaussianBlur(self.random.standard_normal((SIDE, SIDE), np.float32), (0, 0), sigma)
        return noise / noise.std()

    def place(self) -> complex:
        return complex(*self.random.uniform(0, SIDE, 2))

    def blob(self, at: complex, radius: float, long: float = 1, rough: float = 0.04, turn: float = -1) -> np.ndarray:
        orders = np.arange(2, 12)[:, None]
        waves = self.random.normal(0, 2 * rough, orders.shape) / (orders - 1) ** 1.1
        z = np.exp(1j * TURN + (waves * np.cos(orders * TURN + self.random.uniform(0, 7, orders.shape))).sum(0))
        turn = self.random.uniform(0, 7) if turn < 0 else turn
        return at + radius * (z.real * long**0.5 + 1j * z.imag / long**0.5) * np.exp(1j * turn)

    def stain(self, outline, colour, grain=0.0, rim=0.0, blur=0.6, nucleus=False) -> None:
        low = np.maximum([outline.real.min() - 8, outline.imag.min() - 8], 0).astype(int)
        high = np.minimum([outline.real.max() + 9, outline.imag.max() + 9], SIDE).astype(int)
        if (high - low < 2).any():
            return
        box = np.s_[low[1] : high[1], low[0] : high[0]]
        fine = np.zeros((high - low)[::-1] * 2, np.uint8)
        corners = (np.stack([outline.real, outline.imag], 1) - low) * 2 + 0.5
        cv2.fillPoly(fine, [(corners * 16).round().astype(np.int32)], 255, shift=4)
        cover = cv2.resize(fine, high - low, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        if nucleus:
            inside = cover > 0.45
            if not inside.any() or (self.labels[box][inside] > 0).mean() > 0.12:
                return
            self.labels[box][inside] = self.labels.max() + 1
        grains = self.grains[self.random.integers(3)][box] + 0.7 * self.grains[3][box]
        amount = cover * (np.exp(grain * grains) + rim * (1 - cv2.GaussianBlur(cover, (0, 0), 1.8)))
        self.density[box] += cv2.GaussianBlur(amount, (0, 0), blur)[..., None] * np.float32(colour)

    def nucleus(self, outline: np.ndarray, strength: float) -> None:
        grain, rim, blur = self.random.uniform([0.03, 0, 0.5], [0.28, 1.3, 1.2])
        self.stain(outline, self.nuclear * strength, grain, rim, blur, nucleus=True)

    def specks(self, count: int, around: complex, spread: float) -> None:
        for _ in range(count):
            at = around + complex(*self.random.normal(0, spread, 2))
            self.stain(self.blob(at, self.random.uniform(0.6, 2.6), 1.3, 0.15), self.nuclear * self.random.random())

    def field(self) -> Field:
        light = self.random.uniform(205, 255) * np.exp(-self.density.clip(0))
        return Field(light.astype(np.uint8), self.labels)


def pap_smear(random: Generator) -> Field:
    """Wide, folded, overlapping squames. Leukocytes and granules are not labelled, as in the real smears."""
    slide = Slide(random)
    for _ in range(random.integers(5, 20)):
        at, radius = slide.place(), random.uniform(30, 85)
        colour = CYTOPLASMIC[random.integers(4)] * np.exp(random.normal(-0.8, 0.5))
        outline = slide.blob(at, radius, random.uniform(1, 1.7), 0.08)
        slide.stain(outline, colour, random.uniform(0.04, 0.15), random.uniform(0, 0.5), random.uniform(0.6, 1.8))
        for _ in range(random.integers(4)):
            start = random.integers(len(outline))
            edge = np.roll(outline, start)[: random.integers(5, 14)]
            fold = at + (edge[::-1] - at) * (1 - random.uniform(0.05, 0.25) * np.hanning(len(edge)))
            slide.stain(np.r_[edge, fold], colour * random.uniform(0.5, 2), 0.15, 0, random.uniform(0.7, 2))
        size = random.uniform(7, 14)
        centre = at + complex(*random.normal(0, radius / 6, 2))
        slide.nucleus(slide.blob(centre, size, 1 + random.exponential(0.35), 0.03), random.uniform(45, 150) / size**2)
        slide.specks(int(random.random() < 0.3) * random.integers(30), at, radius / 2.5)
    for _ in range(random.integers(16)):
        at, strength = slide.place(), random.uniform(0.9, 2)
        slide.stain(slide.blob(at, random.uniform(8, 13), 1.2, 0.08), CYTOPLASMIC[0] * random.uniform(0.1, 0.6), 0.2)
        for lobe in np.exp(1j * (random.uniform(0, 7) + 1.9 * np.arange(random.integers(2, 5)))):
            outline = slide.blob(at + lobe * random.uniform(3, 6), random.uniform(2.8, 4.8), 1.4, 0.08)
            slide.stain(outline, slide.nuclear * strength, 0.15, 0, 0.9)
    return slide.field()


def aspirate(random: Generator) -> Field:
    """Crowded clusters and bare nuclei, among red cells."""
    slide = Slide(random)
    size, strength, variety = random.uniform([8, 0.7, 0.08], [14, 2, 0.28])
    cytoplasm = CYTOPLASMIC[random.integers(4)] * random.uniform(0.05, 0.3)
    red = np.array([0.2, 0.7, 0.6]) * random.uniform(0.2, 0.7)
    for _ in range(int(random.random() < 0.5) * random.integers(150)):
        slide.stain(slide.blob(slide.place(), 0.7 * size, 1.1, 0.02), red, 0.03, 1.5, 1)
    for _ in range(random.integers(5, 14)):
        centre, count, long = slide.place(), int(random.exponential(14)) + 1, 1 + random.exponential(0.5)
        turn = random.uniform(1, 4)
        for _ in range(count):
            at = centre + complex(*random.normal(0, 0.9 * size * count**0.5, 2))
            radius = size * np.exp(random.normal(0, variety))
            slide.stain(slide.blob(at, radius * random.uniform(1.3, 2.2), 1.3, 0.08), cytoplasm, 0.15, 0, 1.5)
            outline = slide.blob(at, radius, long * random.uniform(1, 1.4), variety / 4, turn + random.normal(0, 0.3))
            slide.nucleus(outline, strength * np.exp(random.normal(0, 0.2)))
    slide.specks(random.integers(25), slide.place(), SIDE / 2)
    return slide.field()


def single_cells(random: Generator) -> Field:
    """Small cells that lie apart with little or no cytoplasm, as benign ones do. They are not a smear's leukocytes."""
    slide = Slide(random)
    size, strength, body = random.uniform([6, 0.8, 1.15], [12, 2.2, 2.2])
    cytoplasm = CYTOPLASMIC[random.integers(4)] * random.uniform(0, 0.6)
    for _ in range(random.integers(25, 130)):
        at, radius = slide.place(), size * np.exp(random.normal(0, 0.12))
        around = slide.blob(at + complex(*random.normal(0, 1, 2)), radius * body, 1.2, 0.03)
        slide.stain(around, cytoplasm, 0.15, 0, random.uniform(0.7, 2))
        slide.nucleus(slide.blob(at, radius, random.uniform(1, 1.5), 0.02), strength * np.exp(random.normal(0, 0.15)))
    return slide.field()


def shapes(random: Generator) -> Field:
    """Flat ellipses and polygons, as on a calibration slide."""
    slide = Slide(random)
    slide.density += np.float32(CYTOPLASMIC[1] * random.uniform(0, 0.6) ** 2)
    size, strength = random.uniform([8, 0.8], [15, 3.5])
    for _ in range(random.integers(15, 90)):
        long = 1 + random.exponential(0.8) * (random.random() < 0.5)
        outline = slide.blob(slide.place(), size * np.exp(random.normal(0, 0.3)), long, 0)
        slide.stain(outline[:: random.choice([1, 1, 8])], slide.nuclear * strength, blur=0.3, nucleus=True)
    return slide.field()


def page(random: Generator) -> Field:
    """Print, whose letters are no nuclei."""
    picture, size = np.full((SIDE, SIDE, 3), random.integers(170, 256), np.uint8), random.uniform(0.4, 1)
    font, width, ink = (int(random.integers(*span)) for span in ((0, 5), (1, 4), (0, 110)))
    for base in range(0, SIDE, round(34 * size)):
        text = "".join(random.choice(list("abcdefghijklmnopqrstuvwxyz0123456789ABCDO      "), 80))
        cv2.putText(picture, text, (0, base), font, size, (ink,) * 3, width, cv2.LINE_AA)
    return Field(picture, np.zeros((SIDE, SIDE), np.uint16))
