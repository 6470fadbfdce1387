"""Find the brain in a scan: a small network says where in MNI152 each part lies, and an affine transform is fitted."""

from functools import cache
from itertools import combinations_with_replacement, permutations, product

import numpy as np
from scipy.linalg import polar
from scipy.ndimage import map_coordinates
from scipy.optimize import least_squares
from scipy.special import expit

from overread.arrays import Array
from overread.modalities.brain.grids import WORK, Grid, blur, coarsened, resample, transformed
from overread.modalities.brain.template import template
from overread.networks import session

WINDOW = Grid.of((40, 40, 40), 6, (-108, -126, -108))
ANSWERS = Grid.of((10, 10, 10), 24, (-108, -126, -108))
UNIT_MM = 30

_CENTRE_MM, _BELOW_CROWN_MM = np.array([0, -18, 8]), 80  # the middle of the brain, in MNI152 and in a head
_SURE_FIT, _LIKE_A_T1, _DOUBT = 0.65, 0.4, 0.1  # correlations; a head that lies the wrong way has up to 0.56
_USUAL_LEVELS = np.sqrt([0.15, 0.7, 1.0])
_REACH_MM, _STIFFNESS, _SMALLER = 70, 0.015, 0.08
_SIGNED = (np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3))
_QUARTER_TURNS = list(_SIGNED)


def scaled(window: Array) -> Array:
    """The root keeps a brain visible beside fat that is several times as bright."""
    bright = window[window > 0.5 * window.mean()]
    return np.sqrt((window / np.quantile(bright, 0.7)).clip(0, 4), dtype=np.float32) if bright.size else window


def locate(values: Array, grid: Grid) -> Grid | None:
    """The scan's grid in MNI152 millimetres.

    Of the header only the voxels' shape and the handedness are trusted. Its axes give the first guess at which way is
    up, and if no brain lies that way, all other quarter turns are tried.
    """
    coarse, coarse_grid = coarsened(values, grid, 6)
    coarse = np.maximum(coarse - np.quantile(coarse, 0.1), 0)  # noise makes air grey
    rotation = polar(grid.affine[:3, :3])[0]
    turns = [turn @ rotation.T for turn in _QUARTER_TURNS if np.linalg.det(turn @ rotation) > 0]
    found: list[tuple[float, Array]] = []
    for turn in sorted(turns, key=lambda turn: -np.trace(turn)):
        if (matrix := _settle(coarse, coarse_grid, _centred(coarse, coarse_grid, turn))) is not None:
            fit, matrix = _refine(coarse, coarse_grid, matrix)
            found.append((fit - _DOUBT * bool(found), matrix))
            if found[-1][0] > _SURE_FIT:
                break
    return grid.moved(max(found, key=lambda each: each[0])[1]) if found else None


def _centred(values: Array, grid: Grid, turn: Array) -> Array:
    """The turn, and the shift that puts the top of the head where it belongs, whatever lies below."""
    some = values[::2, ::2, ::2]
    head = transformed(grid.affine, 2 * np.argwhere(some >= some[some >= some.mean()].mean() / 2)) @ turn.T
    crown = np.quantile(head[:, 2], 0.998)
    centre = np.append(head[head[:, 2] > crown - 1.5 * _BELOW_CROWN_MM, :2].mean(axis=0), crown - _BELOW_CROWN_MM)
    return np.vstack([np.column_stack([turn, _CENTRE_MM - centre]), [0, 0, 0, 1]])


def _settle(values: Array, grid: Grid, matrix: Array) -> Array | None:
    """Each look is from the last one's answer, where the network is more exact."""
    points = np.column_stack([ANSWERS.points(), np.ones(np.prod(ANSWERS.shape))])
    for _ in range(3):
        window = scaled(resample(values, grid.moved(matrix), WINDOW))
        *shifts, inside = session(__package__, "places").run(None, {"scan": window[None, None]})[0].reshape(4, -1)
        weights = expit(inside)[:, None] ** 2
        if weights.sum() < 15:  # of about 120 in a whole cranium
            return None
        step = np.eye(4)
        step[:3] += np.linalg.lstsq(points * weights, UNIT_MM * np.column_stack(shifts) * weights)[0].T
        if np.linalg.det(step) < 0.2:  # never a mirror image
            return None
        matrix = step @ matrix
    return matrix


@cache
def _samples() -> tuple[Array, Array, Array]:
    """Places in the cranium, an orthonormal basis of smooth shading there, and the average T1 without such shading."""
    priors, where = np.array([blur(each, 1) for each in template().priors]), np.zeros(WORK.shape, bool)
    where[::4, ::4, ::4] = priors.sum(axis=0)[::4, ::4, ::4] > 0.8
    points, usual = WORK.points(where), _USUAL_LEVELS @ priors[:, where]
    terms = [np.ones(len(points)), *(points - _CENTRE_MM).T / _REACH_MM]
    shading = np.linalg.qr(np.column_stack([a * b for a, b in combinations_with_replacement(terms, 2)]))[0]
    return points, shading, _detail(usual, shading)


def _detail(values: Array, shading: Array) -> Array:
    left = values - shading @ (shading.T @ values)
    return np.asarray(left / (np.linalg.norm(left) + 1e-9))


def _refine(values: Array, grid: Grid, matrix: Array) -> tuple[float, Array]:
    """The highest correlation with the average T1 near a transform, and the transform that gives it.

    The network knows the skulls that it was trained on, and this step needs none.
    """
    (points, shading, usual), to_voxels = _samples(), np.linalg.inv(matrix @ grid.affine)
    design = np.column_stack([(points - _CENTRE_MM) / _REACH_MM, np.ones(len(points))])
    start = transformed(to_voxels, points)

    def seen(shifts_mm: Array) -> Array:
        at = start + design @ (shifts_mm.reshape(4, 3) @ to_voxels[:3, :3].T)
        return _detail(np.sqrt(map_coordinates(values, at.T, float, order=1, mode="nearest")), shading)

    def misfit(shifts_mm: Array) -> Array:
        return np.append(seen(shifts_mm) - usual, _STIFFNESS * shifts_mm)

    if seen(np.zeros(12)) @ usual < -_LIKE_A_T1:
        return 1.0, matrix  # a T2, which is to be rejected as that
    guesses = (np.zeros(12), np.vstack([-_SMALLER * _REACH_MM * np.eye(3), np.zeros(3)]).ravel())
    best = least_squares(misfit, max(guesses, key=lambda each: seen(each) @ usual), ftol=3e-3, max_nfev=15)
    if (refined := float(seen(best.x) @ usual)) < _LIKE_A_T1:
        return _LIKE_A_T1, matrix  # any other contrast stays where the header and the network put it
    step = np.eye(4)
    slopes, shift = np.split(best.x.reshape(4, 3), [3])
    step[:3, :3] += slopes.T / _REACH_MM
    step[:3, 3] = shift[0] - slopes.T @ _CENTRE_MM / _REACH_MM
    return refined, np.linalg.solve(step, matrix)
