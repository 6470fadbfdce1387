"""One person's time in front of the camera, and the best frames of it."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from overread_capture.judging import Judgement
from overread_capture.likeness import Look
from overread_runtime.stubs import capture_pb2 as pb

GONE_S = 3.0  # with no face, after which the patient has left
SAME_PERSON = 0.42  # the most difference from one of the visit's looks; two visits for one person are the lesser fault

ALONE_S = 0.8  # within which a second person in a live picture has been found
_NO_SHOW_S = 120.0  # after which whoever comes is unlikely to be the patient who was named
_PASSING_S = 0.5  # a face that was seen for less, and gave no photo, was a passer-by's
_APART_S = 0.3  # between two photos of a visit
_CLEARLY_BETTER = 1.1  # a gain that is worth another wait, as when the patient is still walking up
_MOST_WAITS = 3
_LOOKS, _NEW_LOOK = 32, 0.1


@dataclass(frozen=True)
class Shot:
    judged: Judgement
    forced: bool = False

    @property
    def time_s(self) -> float:
        return self.judged.frame.time_s

    @property
    def merit(self) -> float:
        return self.judged.quality + self.forced


@dataclass
class Visit:
    """`shots` are the best so far, best first. Once they are handed over, the visit is `done`."""

    id: str
    patient: str
    photos: int
    settle_s: float
    shots: list[Shot] = field(default_factory=list)
    done: bool = False
    _looks: deque[Look] = field(default_factory=lambda: deque(maxlen=_LOOKS))
    _begun_s: float = np.inf
    _first_seen_s: float = np.inf
    _last_seen_s: float = -np.inf
    _first_shot_s: float = np.inf
    _improved_s: float = np.inf

    @property
    def knows_its_face(self) -> bool:
        return bool(self._looks)

    def admits(self, judged: Judgement) -> bool:
        """False for a frame that could be kept, but shows someone else."""
        return judged.look is None or not self._looks or self._has_seen(judged.look, SAME_PERSON)

    def wants(self, judged: Judgement) -> bool:
        return not self.done and any(shot.judged is judged for shot in self._best_with(Shot(judged)))

    def offer(self, shot: Shot) -> None:
        now = shot.time_s
        self._begun_s = min(now, self._begun_s)
        if shot.judged.face:
            away = not 0 <= now - self._last_seen_s <= GONE_S
            self._first_seen_s, self._last_seen_s = now if away else self._first_seen_s, now
        if shot.judged.look and not self._has_seen(shot.judged.look, _NEW_LOOK):
            self._looks.append(shot.judged.look)
        if shot.judged.advice == pb.ONE_PERSON_ONLY and self.settle_s < np.inf:
            self.shots = [each for each in self.shots if now - each.time_s > ALONE_S]
            self._first_shot_s = self._first_shot_s if self.shots else np.inf
        if self.done or not (shot.forced or shot.judged.advice == pb.GOOD):
            return
        if not self.shots or shot.merit > _CLEARLY_BETTER * self.shots[0].merit:
            self._first_shot_s, self._improved_s = min(now, self._first_shot_s), now
        self.shots = self._best_with(shot)

    def is_complete(self, now_s: float) -> bool:
        if not self.shots:
            return False
        settled = len(self.shots) == self.photos and now_s - self._improved_s >= self.settle_s
        longest_s = _MOST_WAITS * self.settle_s + 2 * _APART_S * (self.photos - 1)
        return self.shots[0].forced or settled or now_s - self._first_shot_s >= longest_s

    def has_left(self, now_s: float) -> bool:
        if self.knows_its_face or self.done or self._last_seen_s >= self._first_seen_s + _PASSING_S:
            return abs(now_s - self._last_seen_s) > GONE_S
        is_live = self.settle_s < np.inf
        return bool(self.patient) and is_live and now_s > self._begun_s + _NO_SHOW_S

    def _has_seen(self, look: Look, within: float) -> bool:
        return any(look.difference(seen) <= within for seen in self._looks)

    def _best_with(self, shot: Shot) -> list[Shot]:
        best: list[Shot] = []
        for each in sorted([*self.shots, shot], key=lambda each: -each.merit):
            if all(abs(each.time_s - other.time_s) >= _APART_S for other in best):
                best.append(each)
        return best[: self.photos]
