"""From the network's maps to one contour for each nucleus."""

from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array, probability
from overread.modalities.cytology import contours as c
from overread.modalities.cytology.network import Maps

_CORE = 0.4  # the log odds of the depth from which a cell is a nucleus's core
_LEAST_AREA = 40  # px
_LEAST_CERTAINTY = 0.7
_HOPS = 3
_VOTES = 3  # cells that end in one, which make it a core however shallow
_RIPPLE_PX = 8  # the wavelength below which a traced outline shows only its pixels


@dataclass(frozen=True)
class Found:
    """`certainty` is the network's mean probability over each nucleus."""

    contours: Array
    certainty: Array

    def __getitem__(self, which: Array) -> "Found":
        return Found(self.contours[which], self.certainty[which])

    @classmethod
    def joined(cls, parts: "list[Found]") -> "Found":
        contours, certainty = [c.NONE, *(p.contours for p in parts)], [np.empty(0), *(p.certainty for p in parts)]
        return cls(np.vstack(contours), np.concatenate(certainty))


def find(maps: Maps) -> Found:
    """Each pixel of a nucleus follows the pointers to a core, so touching nuclei part and long ones stay whole."""
    height, width = maps.odds.shape
    inside = np.flatnonzero(maps.odds > 0)
    rows, columns = np.divmod(inside, width)
    cells, cell_of = np.unique(rows // 2 * maps.depth.shape[1] + columns // 2, return_inverse=True)
    ends = cells
    for _ in range(_HOPS):
        x, y = (maps.centres.reshape(-1, 2)[ends] / 2 + 0.25).astype(int).T
        ends = np.ravel_multi_index((y, x), maps.depth.shape, mode="clip")
    votes = np.bincount(ends, minlength=maps.depth.size).reshape(maps.depth.shape)
    count, cores = cv2.connectedComponents(((maps.depth > _CORE) | (votes >= _VOTES)).view(np.uint8))
    owners = cores.ravel()[ends][cell_of]
    areas = np.bincount(owners, minlength=count)
    certainty = np.bincount(owners, probability(maps.odds.ravel()[inside]), count) / np.maximum(areas, 1)
    labels = np.zeros((height, width), np.int32)
    labels.ravel()[inside] = owners
    order, starts = np.argsort(owners, kind="stable"), np.cumsum(areas) - areas
    kept = np.flatnonzero((areas >= _LEAST_AREA) & (certainty >= _LEAST_CERTAINTY) & (np.arange(count) > 0))
    polygons = []
    for number in kept:
        its = order[starts[number] : starts[number] + areas[number]]
        left, top = int(columns[its].min()), int(rows[its[0]])
        mask = labels[top : rows[its[-1]] + 1, left : columns[its].max() + 1] == number
        pieces, _ = cv2.findContours(mask.view("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
        polygons.append(max(pieces, key=cv2.contourArea)[:, 0] @ np.array([1, 1j]))
    if not polygons:
        return Found.joined([])
    traced = c.from_polygons(polygons)
    smooth = c.stiffened(traced, np.maximum(c.perimeters(traced) / _RIPPLE_PX, 3))
    # The trace runs through the outermost pixels' centres, half a pixel inside the edge.
    found = Found(smooth + 0.5 * c.normals(smooth) + maps.corner, certainty[kept])
    return found[c.areas(found.contours) >= _LEAST_AREA / 2]
