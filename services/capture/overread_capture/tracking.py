"""Follow faces from frame to frame, and search only when there is reason to. A search costs about thirty looks."""

import cv2
import numpy as np

from overread.arrays import Array
from overread.modalities.face.finding import TILT, cascade, confirm, distinct, find_faces, sweep, whole
from overread.modalities.face.landmarks import Face, Pyramid, Window, look

_SIDES = (220, 200, 240)  # the cascade sees faces of 20 px. A soft face can fall between its scales, so they vary
_FAR_SIDE = 400
_STILL_THERE = 1.0  # log odds
_SETTLED = 0.08  # a face that moved less, in its window's axes, needs no second look
_SKETCH = (40, 30)
_CHANGED = 0.1  # of the frame's mean grey, in a cell of its sketch
_STIR, _CUT = 0.003, 0.1  # shares of the cells
_OWN_AXES = 2.0  # to each side of a face, within which a change is that person's own
# In frames.
_SEARCH_EVERY_EMPTY, _SEARCH_EVERY, _SEARCH_ANYWAY = 2, 8, 45
_HARD_EVERY = 6
_SWEEPS, _HARD_SEARCHES = 4, 7


class Tracker:
    """A change in the scene starts a round of hard searches, one a frame so that no answer waits for them all.

    They go on when a face has been found: it may be a parent's, and the one that the cascade misses the patient's.
    """

    def __init__(self) -> None:
        self.faces: list[Face] = []
        self._frame, self._searches, self._searched = 0, 0, -_SEARCH_ANYWAY
        self._sketch = self._at_search = np.full(_SKETCH[::-1], np.inf)
        self._hard_left, self._allowance = 0, float(_HARD_SEARCHES)

    def find(self, photo: Pyramid) -> list[Face]:
        """All the faces in a photo that follows no other."""
        self.faces = find_faces(photo)
        return self.finish_searching(photo) if self.faces else []

    def follow(self, photo: Pyramid) -> list[Face]:
        grey, last = photo.levels[0], self._sketch
        self._frame += 1
        self._allowance = min(self._allowance + 1 / _HARD_EVERY, _HARD_SEARCHES)
        self._sketch = cv2.resize(grey[::4, ::4], _SKETCH, interpolation=cv2.INTER_AREA).astype(float)
        before = [face.window for face in self.faces]
        seen = zip(look(photo, before), before, strict=True)
        faces = [face if _is_settled(face, window) else look(photo, [face.window])[0] for face, window in seen]
        self.faces = distinct(faces, _STILL_THERE)
        waited = self._frame - self._searched
        stirred = self._change(self._at_search, grey) > _STIR
        is_cut = len(self.faces) < len(before) or self._change(last, grey) > _CUT
        due = waited >= (_SEARCH_EVERY if self.faces else _SEARCH_EVERY_EMPTY) and stirred
        if due or waited >= _SEARCH_ANYWAY or is_cut:
            self._search(photo)
            if is_cut or (stirred and not self._hard_left):
                self._hard_left = _HARD_SEARCHES
        if self._hard_left and self._allowance >= 1:
            self._allowance -= 1
            self._search_hard(photo)
        if self.faces and not before:
            self._hard_left = self._allowance = _HARD_SEARCHES
        return self.faces

    def finish_searching(self, photo: Pyramid) -> list[Face]:
        """Do now what later frames would."""
        if not self._searches or self._change(self._at_search, photo.levels[0]) > _STIR:
            self._search(photo)
            self._hard_left = _HARD_SEARCHES
        while self._hard_left:
            self._search_hard(photo)
        return self.faces

    def _change(self, sketch: Array, grey: Array) -> float:
        """The share of the scene that differs from an earlier sketch, away from the people who are followed."""
        x = (np.arange(_SKETCH[0]) + 0.5) * grey.shape[1] / _SKETCH[0]
        away = np.ones(len(x), bool)
        for window in (face.window for face in self.faces):
            away &= np.abs(x - window.centre.real) > _OWN_AXES * abs(window.axis)
        return float(((np.abs(self._sketch - sketch) > _CHANGED * self._sketch.mean() + 2) & away).mean())

    def _search(self, photo: Pyramid) -> None:
        grey, side = photo.levels[0], _SIDES[self._searches % len(_SIDES)]
        self._searched, self._at_search, self._searches = self._frame, self._sketch, self._searches + 1
        self._add(photo, cascade(grey, side, 0) + whole(grey, 0))

    def _search_hard(self, photo: Pyramid) -> None:
        """In turn: each part of a sweep for unusual faces, heads that lean either way, and far ones."""
        grey, turn = photo.levels[0], _HARD_SEARCHES - self._hard_left
        self._hard_left -= 1
        if turn < _SWEEPS:
            windows = sweep(grey)
            self._add(photo, windows[turn * len(windows) // _SWEEPS : (turn + 1) * len(windows) // _SWEEPS])
        elif self._hard_left:
            self._add(photo, cascade(grey, _SIDES[1], TILT if turn % 2 else -TILT))
        elif not self.faces:
            self._add(photo, cascade(grey, _FAR_SIDE, 0))

    def _add(self, photo: Pyramid, windows: list[Window]) -> None:
        def is_new(window: Window) -> bool:
            return all(abs(window.centre - face.window.centre) > abs(face.window.axis) for face in self.faces)

        self.faces = [*self.faces, *(f for f in confirm(photo, list(filter(is_new, windows))) if is_new(f.window))]


def _is_settled(face: Face, before: Window) -> bool:
    now = face.window
    return abs(now.centre - before.centre) + abs(now.axis - before.axis) < _SETTLED * abs(before.axis)
