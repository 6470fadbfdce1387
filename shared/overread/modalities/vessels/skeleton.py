"""Thin a mask into a graph: branches of pixels that run between junctions and free ends."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.vessels.thinning import thinned

_ARM = 15  # pixels, over which a heading is taken
_STRAIGHT = ((0, 1), (1, 0), (0, -1), (-1, 0))
_DIAGONAL = ((1, 1), (1, -1), (-1, 1), (-1, -1))


@dataclass(frozen=True)
class Skeleton:
    """`points` are its pixels and `depths` their distances to the background. A branch lists indices of them."""

    points: Array
    depths: Array
    branches: list[list[int]]
    mask: Array

    def covers(self, starts: Array, ends: Array) -> Array:
        """Whether each straight line runs inside the mask, as it does where one vessel hides another."""
        lines = starts[:, None] + (ends - starts)[:, None] * np.linspace(0, 1, 16)
        return np.asarray(self.mask[lines.imag.round().astype(int), lines.real.round().astype(int)].mean(axis=1) > 0.8)


def thin(mask: Array, arteries: Array | None, skipped: Array | None) -> Skeleton:
    """The graph of a boolean mask, less the pixels that are `skipped` and the spurs that rough walls cause.

    Arteries are thinned apart from the rest, as an artery and a vein often touch along their length.
    """
    points, depths, branches = np.empty(0, complex), np.empty(0), []
    for part in [mask] if arteries is None else [mask & arteries, mask & ~arteries]:
        its_points, its_depths, its_branches = _graph(part, skipped)
        branches += [np.add(branch, len(points)).tolist() for branch in its_branches]
        points, depths = np.append(points, its_points), np.append(depths, its_depths)
    return Skeleton(points, depths, branches, mask)


def _graph(mask: Array, skipped: Array | None) -> tuple[Array, Array, list[list[int]]]:
    lines = thinned(mask) if skipped is None else thinned(mask) & ~np.pad(skipped, 1)
    rows, columns = np.divmod(np.flatnonzero(lines), lines.shape[1])
    depths = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 5)[rows, columns]
    branches = _walk(_neighbours(lines, rows, columns))
    points = columns - 1 + 1j * (rows - 1)
    for _ in range(2):
        branches = _spliced(_without_spurs(branches, depths), points)
    return points, depths, branches


def _neighbours(lines: Array, rows: Array, columns: Array) -> Array:
    """(8, pixels) indices, or -1.

    A diagonal step counts only where no two straight steps make it, or each stair would be a junction.
    """
    index = np.full(lines.shape, -1, np.int32)
    index[rows, columns] = np.arange(len(rows))
    steps = [index[rows + down, columns + right] for down, right in _STRAIGHT]
    for down, right in _DIAGONAL:
        around = lines[rows + down, columns] | lines[rows, columns + right]
        steps.append(np.where(around, -1, index[rows + down, columns + right]))
    return np.array(steps)


def _walk(neighbours: Array) -> list[list[int]]:
    exists = neighbours >= 0
    on_the_way = exists.sum(axis=0) == 2
    # A pixel on the way has two neighbours, so their sum less the last pixel is the next.
    sums = np.where(on_the_way, (neighbours * exists).sum(axis=0), -1).tolist()
    starts, ways = np.nonzero((exists & ~on_the_way).T)
    branches, arrivals = [], set()
    for last, here in zip(starts.tolist(), neighbours[ways, starts].tolist(), strict=True):
        if (last, here) not in arrivals:
            branch = [last, here]
            while sums[here] >= 0:
                last, here = here, sums[here] - last
                branch.append(here)
            arrivals.add((here, last))
            branches.append(branch)
    return branches


def _by_end(branches: list[list[int]]) -> dict[int, list[list[int]]]:
    meeting = defaultdict(list)
    for branch in branches:
        meeting[branch[0]].append(branch)
        meeting[branch[-1]].append(branch)
    return meeting


def _without_spurs(branches: list[list[int]], depths: Array) -> list[list[int]]:
    meeting = _by_end(branches)

    def is_spur(branch: list[int]) -> bool:
        free = branch[0] == branch[-1] or min(len(meeting[branch[0]]), len(meeting[branch[-1]])) == 1
        return free and bool(len(branch) < 1.5 * max(depths[branch[0]], depths[branch[-1]]) + 3)

    return [branch for branch in branches if not is_spur(branch)]


def _spliced(branches: list[list[int]], points: Array) -> list[list[int]]:
    """Where just two branches meet, they become one, unless they meet in a V: those are two vessels."""
    meeting = _by_end(branches)
    for pixel, pair in meeting.items():
        if len(pair) == 2 and pair[0] is not pair[1]:
            first, second = pair
            if first[-1] != pixel:
                first.reverse()
            onward = second[1:] if second[0] == pixel else second[-2::-1]
            back, ahead = points[[first[-_ARM:][0], onward[:_ARM][-1]]] - points[pixel]
            if (back * ahead.conjugate()).real > 0:
                continue
            first += onward
            far = meeting[first[-1]]
            far[:] = [first if each is second else each for each in far]
            second.clear()
    return [branch for branch in branches if branch]
