"""Follow faces from frame to frame. A look where a face just was costs a twentieth of a search."""

from overread.modalities.face.finding import TILT, cascade, confirm, distinct, sweep, whole
from overread.modalities.face.landmarks import Face, Pyramid, Window, look

_SIDE, _FAR_SIDE = 220, 400  # the cascade sees faces of 20 px: 9% and 5% of the longer side
_SIDES = (220, 200, 240)  # taken in turn, since a soft face can fall between the cascade's scales
_STILL_THERE = 1.0  # log odds
_SETTLED = 0.08  # a face that moved less, in its window's axes, needs no second look
_SEARCH_EVERY = 5  # frames, for newcomers
_RARE_SEARCHES = ((_FAR_SIDE, 0.0), (_SIDE, -TILT), (_SIDE, TILT))
_TILTS_EVERY = 8  # frames


class Tracker:
    def __init__(self) -> None:
        self.faces: list[Face] = []
        self._frames = self._empty = 0
        self._searched = self._searched_tilts = -_TILTS_EVERY

    def follow(self, photo: Pyramid) -> list[Face]:
        self._frames += 1
        before = [face.window for face in self.faces]
        seen = zip(look(photo, before), before, strict=True)
        faces = [face if _is_settled(face, window) else look(photo, [face.window])[0] for face, window in seen]
        self.faces = distinct(faces, _STILL_THERE)
        if not self.faces or self._frames - self._searched >= _SEARCH_EVERY:
            self._search(photo)
        if not self.faces:
            grey, (turn, pause) = photo.levels[0], divmod(self._empty, _SEARCH_EVERY)
            if pause:
                rare = sweep(grey)[pause - 1 :: _SEARCH_EVERY - 1]
            else:
                rare = cascade(grey, *_RARE_SEARCHES[turn % len(_RARE_SEARCHES)])
            self._add(photo, whole(grey, 0) + rare)
        self._empty = 0 if self.faces else self._empty + 1
        return self.faces

    def search_harder(self, photo: Pyramid) -> list[Face]:
        """Before a frame is kept, make sure that nobody else is in it."""
        if self._searched < self._frames:
            self._search(photo)
        if self._frames - self._searched_tilts >= _TILTS_EVERY:
            self._searched_tilts = self._frames
            self._add(photo, [window for angle in (-TILT, TILT) for window in cascade(photo.levels[0], _SIDE, angle)])
        return self.faces

    def _search(self, photo: Pyramid) -> None:
        self._searched = self._frames
        self._add(photo, cascade(photo.levels[0], _SIDES[self._frames % len(_SIDES)], 0))

    def _add(self, photo: Pyramid, windows: list[Window]) -> None:
        def is_new(window: Window) -> bool:
            return all(abs(window.centre - face.window.centre) > abs(face.window.axis) for face in self.faces)

        self.faces = [*self.faces, *(f for f in confirm(photo, list(filter(is_new, windows))) if is_new(f.window))]


def _is_settled(face: Face, before: Window) -> bool:
    now = face.window
    return abs(now.centre - before.centre) + abs(now.axis - before.axis) < _SETTLED * abs(before.axis)
