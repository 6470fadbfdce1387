"""A field's nuclei: those that the network finds, as the user's marks amend them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial import KDTree

from overread.arrays import Array
from overread.modalities.cytology import contours as c
from overread.modalities.cytology import snakes
from overread.modalities.cytology.fields import Field
from overread.modalities.cytology.finding import Found, find
from overread.modalities.cytology.marks import Mark
from overread.modalities.cytology.network import MARGIN, USUAL_DIAMETER, Lens, Maps, focus

ORIGINS = ("found", "clicked", "outlined", "locked")

_SEAM = 2  # zoomed px within which two tiles' centres are one nucleus
_NEAR_MISS = 3  # zoomed px by which a click may miss
_LEAST_RADIUS = 1.0  # px
_EDGE = 0.75  # px from the outermost pixels' centres, within which a contour is cut


@dataclass(frozen=True)
class Nuclei:
    """`origins` index ORIGINS. `certainty` is NaN for a nucleus that the user marked."""

    contours: Array
    certainty: Array
    origins: Array

    def __getitem__(self, which: Array) -> "Nuclei":
        return Nuclei(*(getattr(self, part.name)[which] for part in fields(self)))

    def __add__(self, other: "Nuclei") -> "Nuclei":
        return Nuclei(*(np.concatenate([getattr(each, part.name) for each in (self, other)]) for part in fields(self)))

    @property
    def coarse(self) -> "Nuclei":
        """With a quarter of the points."""
        return Nuclei(self.contours[:, ::4], self.certainty, self.origins)

    def whole(self, shape: tuple[int, ...]) -> Array:
        """Which are not cut by the picture's edge."""
        x, y = self.contours.real, self.contours.imag
        room = [x.min(axis=1), y.min(axis=1), shape[1] - 1 - x.max(axis=1), shape[0] - 1 - y.max(axis=1)]
        return np.asarray(np.min(room, axis=0) > _EDGE)


@dataclass(frozen=True)
class Survey:
    """`found` is all that the network found, and `chosen` what the marks make of that.

    `steps` holds, for each outline or click, its contour from the rough one to the settled one, if that was asked for.
    """

    found: Nuclei
    chosen: Nuclei
    zoom: float
    steps: Sequence[Array]


def survey(field: Field, only_marks: bool = False) -> Survey:
    """With `only_marks`, only the tiles that hold an outline or a click are looked at, and steps are kept."""
    marks = field.marks.of("choose", "add")
    clicks = np.array([mark.is_click for mark in marks], bool)
    locked = np.array([mark.locked for mark in marks], bool) & ~clicks
    own = c.from_polygons([mark.points + c.CIRCLE if mark.is_click else mark.points for mark in marks])
    drawn = c.radii(own)[~clicks]
    lens = focus(field.picture, USUAL_DIAMETER / max(2 * np.median(drawn), 1) if len(drawn) else 1)
    _check(field, marks, c.radii(own), clicks, locked, lens)
    places, parts = lens.from_field(c.centroids(own)), []
    steps = [contour[None].copy() for contour in own] if only_marks else []
    for tile in lens.tiles():
        here = tile.owns(places) & ~locked
        if only_marks and not here.any():
            continue
        maps = lens.look(tile.corner, tile.size)
        found = find(maps)
        if not only_marks:
            its_own = found[tile.owns(c.centroids(found.contours), _SEAM)]
            parts.append(
                Found(snakes.sharpen(lens.to_field(its_own.contours), field.grey, lens.zoom), its_own.certainty)
            )
        for some in (np.flatnonzero(here)[batch] for batch in c.batches(here.sum())):
            path = _settled(places[some], own[some], clicks[some], found, maps, lens, field.grey)
            own[some] = path[-1]
            for column, index in enumerate(some if only_marks else ()):
                steps[index] = path[:, column]
    whole, parts = Found.joined(parts), []
    whole = _without_twins(whole, _SEAM / lens.zoom)
    all_found = Nuclei(whole.contours, whole.certainty, np.zeros(len(whole.contours), int))
    marked = Nuclei(own, np.full(len(own), np.nan), np.where(clicks, 1, 2 + locked))
    return Survey(all_found, _amended(all_found, marked, field), lens.zoom, steps)


def _check(field: Field, marks: Sequence[Mark], radii: Array, clicks: Array, locked: Array, lens: Lens) -> None:
    for index in np.flatnonzero((radii < _LEAST_RADIUS) & ~clicks)[:1]:
        raise field.marks.rejection(f"its object {marks[index].number} encloses nothing. Draw it round the nucleus.")
    for index in np.flatnonzero((radii * lens.zoom > MARGIN * 2 / 3) & ~locked)[:1]:
        raise field.marks.rejection(
            f"its object {marks[index].number} is far larger than the field's nuclei. "
            "Give it the class Region to measure the nuclei in it, or lock it to measure it as drawn."
        )


def _settled(places: Array, rough: Array, clicks: Array, found: Found, maps: Maps, lens: Lens, grey: Array) -> Array:
    """(steps, marks, points). A click on a nucleus that was found takes that; any other starts from a small circle."""
    start, taken = rough.copy(), np.zeros(len(rough), bool)
    middles = c.centroids(found.contours)
    for index in np.flatnonzero(clicks):
        near = found.contours[np.argsort(abs(middles - places[index]))[:6]]
        misses = [0 if c.hold(each, places[index, None])[0] else abs(each - places[index]).min() for each in near]
        taken[index] = min(misses, default=np.inf) <= _NEAR_MISS
        circle = places[index] + 0.4 * USUAL_DIAMETER * c.CIRCLE
        start[index] = lens.to_field(near[np.argmin(misses)] if taken[index] else circle)
    path = [start, *(np.where(taken[:, None], start, step) for step in snakes.settle(start, maps, grey, lens))]
    last = np.where((c.radii(path[-1]) < 0.4 * c.radii(start))[:, None], start, path[-1])  # it found nothing to hold
    return np.array([*path, snakes.sharpen(last, grey, lens.zoom)])


def _without_twins(found: Found, within: float) -> Found:
    """In reading order."""
    middles = c.centroids(found.contours)
    kept = np.delete(np.arange(len(middles)), tree(middles).query_pairs(within, output_type="ndarray")[:, 1])
    return found[kept[np.lexsort((middles[kept].real, middles[kept].imag.round()))]]


def tree(points: Array) -> KDTree:
    return KDTree(np.column_stack([points.real, points.imag]))


def _amended(found: Nuclei, marked: Nuclei, field: Field) -> Nuclei:
    """A later mark replaces an earlier one on the same nucleus, and any mark the network's outline."""
    if not field.marks.marks:
        return found
    regions = field.marks.of("region")
    if regions or field.marks.of("choose"):
        found = found[_marked(found, regions)]
    both = found + marked
    middles, radii = c.centroids(both.contours), c.radii(both.contours)
    nearby, replaced = tree(middles), np.zeros(len(middles), bool)
    for later in range(len(found.contours), len(middles)):
        others = np.array(nearby.query_ball_point((middles[later].real, middles[later].imag), 2 * radii[later]), int)
        for other in others[others < later]:
            covered = c.hold(both.contours[later], middles[other, None])[0]
            if other < len(found.contours):
                replaced[other] |= covered or c.hold(both.contours[other], middles[later, None])[0]
            else:
                replaced[other] |= abs(middles[other] - middles[later]) < 0.5 * min(radii[other], radii[later])
    return both[~replaced & ~_marked(both, field.marks.of("remove"))]


def _marked(nuclei: Nuclei, marks: Sequence[Mark]) -> Array:
    """Which hold one of the clicks, or have their centres in one of the polygons."""
    middles, marked = c.centroids(nuclei.contours), np.zeros(len(nuclei.contours), bool)
    for mark in marks:
        if mark.is_click:
            for near in np.argsort(abs(middles - mark.points[0]))[:6]:
                marked[near] |= c.hold(nuclei.contours[near], mark.points)[0]
        else:
            marked |= c.hold(mark.points, middles) & ~np.any([c.hold(hole, middles) for hole in mark.holes], axis=0)
    return marked
