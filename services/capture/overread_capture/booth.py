"""One camera's state: it answers each frame, and runs the visits."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from google.protobuf.json_format import MessageToDict

from overread.errors import WrongCall
from overread.modalities.face.finding import face_at
from overread.plan import checked
from overread_capture.frames import Frame
from overread_capture.judging import Judge, Judgement
from overread_capture.parcels import Parcel, pack
from overread_capture.visits import ALONE_S, Shot, Visit
from overread_client.schemas import About
from overread_runtime.stubs import capture_pb2 as pb

MOST_PHOTOS = 10
Responses = Iterator[pb.Response]


class Booth:
    """`send` gets each visit's photos before they are announced as kept. Frames are held only in memory."""

    def __init__(self, send: Callable[[Parcel], None]) -> None:
        self._send = send
        self._judge = Judge()
        self._asked = pb.Begin()
        self._visit: Visit | None = None
        self._before: Visit | None = None  # while its patient is still in view
        self._last: Judgement | None = None
        self._forcing = False

    def see(self, frame: Frame) -> Responses:
        judged = self._last = self._judge(frame)
        if self._visit and judged.look and not frame.still and self._may_keep_unchecked(self._visit, judged):
            judged = self._last = self._judge.looking_for_others(judged)
        if not frame.still and self._is_last_patient(judged):
            yield pb.Response(answer=replace(judged, advice=pb.NEXT_PATIENT if judged.face else judged.advice).answer)
            return
        yield pb.Response(answer=judged.answer)
        if frame.still:
            yield from self._see_still(judged)
            return
        if self._visit and self._visit.has_left(frame.time_s):
            yield from self._end(pb.Ended.LEFT)
        forced = self._forcing and judged.advice != pb.ONE_PERSON_ONLY and judged.face is not None
        if self._visit and not self._visit.admits(judged):
            yield from self._end(pb.Ended.ANOTHER_PERSON)
        if visit := self._visit:
            visit.offer(Shot(judged, forced))
            self._forcing &= not forced
            if visit.is_complete(frame.time_s):
                yield from self._complete(visit)

    def obey(self, request: pb.Request) -> Responses:
        """Carry out any request but a frame, or raise `WrongCall`."""
        match request.WhichOneof("kind"):
            case "begin":
                yield from self.close()
                check(request.begin)
                self._asked, self._visit = request.begin, _new_visit(request.begin)
            case "end":
                if self._visit and request.end.discard:
                    self._visit.shots.clear()
                yield from self.close()
            case "force":
                self._open_visit()
                self._forcing = True
            case "choose":
                self._judge.choose(_place(request.choose))
            case "eyes":
                visit = self._open_visit()
                visit.offer(Shot(self._marked(request.eyes), forced=True))
                yield from self._complete(visit)
            case _:
                raise WrongCall("A request is one of frame, begin, end, force, choose and eyes.")

    def pause(self) -> Responses:
        """The frames have stopped, so whoever comes next may be someone else."""
        if self._visit and self._visit.knows_its_face:
            yield from self._end(pb.Ended.LEFT)

    def close(self) -> Responses:
        self._asked.repeat = False
        yield from self._end(pb.Ended.ASKED)

    def _is_last_patient(self, judged: Judgement) -> bool:
        """Staff may name the next patient before the last one has stepped away."""
        before = self._before
        if before is None or before.has_left(judged.frame.time_s) or not before.admits(judged):
            self._before = None
            return False
        before.offer(Shot(judged))
        return self._visit is not None and self._visit.patient != before.patient and not self._forcing

    def _may_keep_unchecked(self, visit: Visit, judged: Judgement) -> bool:
        """Whether it may be kept before later frames have shown that the patient is alone."""
        hasty = not ALONE_S <= visit.settle_s < np.inf
        return hasty and (visit.wants(judged) if visit.admits(judged) else self._asked.repeat)

    def _see_still(self, judged: Judgement) -> Responses:
        forced = self._forcing and judged.advice != pb.ONE_PERSON_ONLY
        if self._visit and judged.face and (forced or judged.advice == pb.GOOD):
            self._visit.shots = [Shot(judged, forced)]
            yield from self._end(pb.Ended.COMPLETE)

    def _open_visit(self) -> Visit:
        if self._visit is None:
            raise WrongCall("No visit is under way. Begin one first.")
        if self._visit.done:
            self._visit = _new_visit(self._asked)
        return self._visit

    def _marked(self, eyes: pb.Eyes) -> Judgement:
        if self._last is None:
            raise WrongCall("There is no frame to mark the eyes in. Send one first.")
        last = self._last
        face = face_at(last.photo, np.array([_place(eyes.left), _place(eyes.right)]), last.frame.scale)
        found = (*last.others, *([last.face] if last.face else ()))
        others = [each for each in found if abs(each.window.centre - face.window.centre) > abs(face.window.axis)]
        return replace(
            last, face=face, others=others, advice=pb.NO_FACE, look=None
        )  # a person vouches for it, not the judge

    def _complete(self, visit: Visit) -> Responses:
        """A visit that repeats stays, done, until its patient has gone. Otherwise they would be captured again."""
        yield from self._hand_over(visit, pb.Ended.COMPLETE) if self._asked.repeat else self._end(pb.Ended.COMPLETE)

    def _end(self, reason: "pb.Ended.Reason.ValueType") -> Responses:
        visit, self._visit = self._visit, _new_visit(self._asked) if self._asked.repeat else None
        self._forcing = False
        if visit:
            self._judge.choose(None)
            self._before = visit if visit.patient and visit.knows_its_face else self._before
            yield from self._hand_over(visit, reason)

    def _hand_over(self, visit: Visit, reason: "pb.Ended.Reason.ValueType") -> Responses:
        if visit.done:
            return
        shots, visit.shots, visit.done = sorted(visit.shots, key=lambda shot: shot.time_s), [], True
        if shots:
            parcel = pack(visit.id, self._asked, shots)
            if parcel.model or parcel.cohort:
                self._send(parcel)
            for shot, image in zip(shots, parcel.photos, strict=True):
                number, quality = shot.judged.frame.number, shot.judged.quality
                kept = pb.Kept(visit=visit.id, frame=number, image=image, quality=quality, forced=shot.forced)
                yield pb.Response(kept=kept)
        yield pb.Response(ended=pb.Ended(visit=visit.id, reason=reason, photos=len(shots)))


def _new_visit(asked: pb.Begin) -> Visit:
    return Visit(
        secrets.token_hex(16), asked.patient, asked.photos or 1, asked.settle_s if asked.HasField("settle_s") else 1.0
    )


def _place(point: pb.Point) -> complex:
    if not np.isfinite([point.x, point.y]).all():
        raise WrongCall("A point needs two finite numbers.")
    return complex(point.x, point.y)


def check(begin: pb.Begin) -> None:
    if begin.model and begin.cohort:
        raise WrongCall("Photos go to a model or to a cohort, not to both.")
    if bool(begin.cohort) != bool(begin.label.strip()):
        raise WrongCall("A cohort and a label go together.")
    if begin.repeat and begin.patient:
        raise WrongCall("A patient's id belongs to one visit, so it cannot repeat.")
    if begin.photos > MOST_PHOTOS or not begin.settle_s >= 0:
        raise WrongCall(f"A visit keeps up to {MOST_PHOTOS} photos, and settle_s is not negative.")
    checked(About, patient=begin.patient or None, attributes=MessageToDict(begin.attributes))
