import math

import cv2
import numpy as np
import pytest

import overread
from overread import Case, File, WrongCall
from overread_capture.booth import Booth
from overread_capture.frames import Frame
from overread_capture.sources import open_source
from overread_runtime.stubs import capture_pb2 as pb
from tests import face_samples as samples
from tests.face_samples import scene


class Kiosk:
    """A booth at ten frames a second, and all that it has said."""

    def __init__(self, **begin):
        self.parcels, self.responses, self.frames = [], [], 0
        self._booth = Booth(self.parcels.append)
        if begin:
            self.ask(begin=pb.Begin(model="faces", consent=True, **begin))

    def ask(self, **request):
        self.responses += self._booth.obey(pb.Request(**request))
        return self

    def show(self, *frames):
        for frame in frames:
            self.responses += self._booth.see(Frame.of_pixels(self.frames, self.frames / 10, frame))
            self.frames += 1
        return self

    def all(self, kind):
        return [getattr(response, kind) for response in self.responses if response.HasField(kind)]

    @property
    def kept(self):
        return [kept.frame for kept in self.all("kept")]


ADVICE = {
    "GOOD": scene(0),
    "NO_FACE": scene(),
    "ONE_PERSON_ONLY": scene(0, 1),
    "COME_CLOSER": scene(0, size=112),
    "MORE_LIGHT": scene(0, light=0.1),
    "HOLD_STILL": scene(0, blur=2.6),
    "LOOK_STRAIGHT": cv2.warpAffine(scene(0), cv2.getRotationMatrix2D((320, 220), -32, 1), (640, 480)),
}


@pytest.mark.parametrize("advice", ADVICE)
def test_each_frame_is_told_what_to_change(advice):
    answers = Kiosk().show(*[ADVICE[advice]] * 12).all("answer")
    assert [answer.frame for answer in answers] == list(range(12))
    assert pb.Advice.Name(answers[-1].advice) == advice


def test_the_box_holds_the_face_and_nothing_is_kept_outside_a_visit():
    kiosk = Kiosk().show(*[scene(0)] * 15)
    box = kiosk.all("answer")[-1].face
    assert (box.x + box.width / 2, box.y + box.height / 2, box.width) == pytest.approx((317, 215, 100), abs=12)
    assert kiosk.kept == []


def test_the_sharpest_frame_is_kept_once_no_better_one_has_come_for_a_second():
    soft = scene(0, blur=1.2)
    kiosk = Kiosk(patient="P-1").show(soft, soft, scene(0), *[soft] * 9)
    assert kiosk.kept == []
    [parcel] = kiosk.show(soft, *[scene(0)] * 15).parcels
    assert (kiosk.kept, parcel.patient, parcel.attributes) == ([2], "P-1", {"consent": "given"})


def test_several_photos_lie_apart_and_are_one_parcel():
    kiosk = Kiosk(photos=3).show(*[scene(0)] * 20)
    assert [len(parcel.photos) for parcel in kiosk.parcels] == [3]
    assert np.diff(kiosk.kept).min() >= 3


def test_two_people_in_a_row_never_share_a_visit():
    kiosk = Kiosk(repeat=True, photos=2, settle_s=math.inf).show(*[scene(0)] * 8, *[scene(1)] * 8).ask(end=pb.End())
    assert [frame // 8 for frame in kiosk.kept] == [0, 0, 1, 1]
    assert len({parcel.visit for parcel in kiosk.parcels}) == 2


def test_the_next_person_does_not_get_the_patients_id():
    kiosk = Kiosk(patient="P-1", photos=3).show(scene(0), *[scene(1)] * 20)
    assert (kiosk.kept, kiosk.all("ended")[0].reason) == ([0], pb.Ended.ANOTHER_PERSON)


def test_a_patient_who_leaves_without_a_photo_ends_the_visit():
    kiosk = Kiosk(patient="P-1").show(*[ADVICE["HOLD_STILL"]] * 8, *[scene()] * 32, *[scene(1)] * 12)
    assert (kiosk.kept, kiosk.all("ended")[0].reason) == ([], pb.Ended.LEFT)


def test_a_patient_who_lingers_does_not_get_the_next_ones_id():
    kiosk = Kiosk(patient="P-1").show(*[scene(0)] * 12).ask(begin=pb.Begin(model="faces", patient="P-2"))
    assert kiosk.show(*[scene(0)] * 12).all("answer")[-1].advice == pb.NEXT_PATIENT
    kiosk.show(*[scene()] * 40, *[scene(1)] * 14)
    assert [(parcel.patient, frame >= 64) for parcel, frame in zip(kiosk.parcels, kiosk.kept, strict=True)] == [
        ("P-1", False),
        ("P-2", True),
    ]


def test_a_patient_who_never_comes_does_not_leave_the_id_to_a_stranger():
    kiosk = Kiosk(patient="P-1").show(scene())
    kiosk.frames += 3000
    assert (kiosk.show(*[scene(1)] * 14).kept, kiosk.all("ended")[0].reason) == ([], pb.Ended.LEFT)


def test_a_person_who_stays_is_captured_once():
    assert len(Kiosk(repeat=True).show(*[scene(0)] * 20, *[scene()] * 5, *[scene(0)] * 20).ask(end=pb.End()).kept) == 1


@pytest.mark.parametrize("settle_s", [0, 1, math.inf])
def test_a_face_that_the_cascade_misses_still_counts_as_a_second_person(settle_s):
    kiosk = Kiosk(settle_s=settle_s).show(*[scene(1, 2, blur=1.2)] * 14).ask(end=pb.End())
    assert (kiosk.kept, kiosk.all("answer")[-1].advice) == ([], pb.ONE_PERSON_ONLY)


def test_a_discarded_visit_leaves_nothing():
    kiosk = Kiosk(patient="P-1").show(scene(0)).ask(end=pb.End(discard=True))
    assert (kiosk.kept, kiosk.parcels) == ([], [])


def measured(parcel):
    return overread.measure("face", Case("", [File("", each) for each in parcel.photos], attributes=parcel.attributes))


def test_a_capture_can_be_forced():
    [parcel] = Kiosk(patient="P-1").ask(force=pb.Force()).show(scene(), ADVICE["HOLD_STILL"]).parcels
    assert (parcel.attributes["forced"], measured(parcel).scalars["eye_distance_px"]) == (
        "yes",
        pytest.approx(43, abs=3),
    )


def test_a_chosen_face_is_kept_without_the_other():
    kiosk = Kiosk(patient="P-1").ask(choose=pb.Point(x=470, y=215)).show(*[scene(0, 1)] * 12)
    likeness = [
        measured(kiosk.parcels[0]).blocks["lbp"] @ measured(Kiosk(settle_s=0).show(scene(n)).parcels[0]).blocks["lbp"]
        for n in (0, 1)
    ]
    assert likeness[1] > 0.98 > likeness[0]
    assert overread.measure("face", Case("", [File("", kiosk.all("kept")[0].image)])).scalars["quality"] > 0


def test_marked_eyes_keep_a_frame_in_which_no_face_is_found():
    covered = scene(0)
    covered[215:300] = 255
    kiosk = Kiosk(patient="P-1").show(covered)
    kiosk.ask(eyes=pb.Eyes(left=pb.Point(x=295, y=201), right=pb.Point(x=339, y=203)))
    assert measured(kiosk.parcels[0]).scalars["eye_distance_px"] == pytest.approx(44, abs=0.1)


@pytest.mark.parametrize(
    "request_",
    [
        {"begin": pb.Begin(model="a", cohort="b", label="c")},
        {"begin": pb.Begin(cohort="b")},
        {"begin": pb.Begin(patient="P-1", repeat=True)},
        {"begin": pb.Begin(patient="P" * 2000)},
        {"begin": pb.Begin(photos=11)},
        {"begin": pb.Begin(settle_s=math.nan)},
        {"choose": pb.Point(x=math.nan)},
        {"eyes": pb.Eyes(left=pb.Point(x=5), right=pb.Point(x=5000))},
        {"eyes": pb.Eyes()},
        {},
    ],
)
def test_a_wrong_request_is_refused(request_):
    with pytest.raises(WrongCall):
        Kiosk(patient="P-1").show(scene()).ask(**request_)


def test_of_unseen_people_fronts_are_good_even_if_asymmetric_and_turned_views_are_not(data):
    def is_good(image):
        return Kiosk().show(image).all("answer")[0].advice == pb.GOOD

    for (folder, points), trait in zip(samples.london()[-5:], samples.ASYMMETRIES.values(), strict=True):
        good = [path.stem for path in sorted(folder.glob("*.jpg")) if is_good(cv2.imread(str(path)))]
        assert good == ["neutral_front", "smiling_front"]
        assert is_good(samples.planted(cv2.imread(str(folder / "neutral_front.jpg")), points, trait))


@pytest.mark.parametrize(("clip", "frontal"), [("female", [{9, 18, 19}]), ("female-and-male", [])])
def test_a_real_clip_gives_one_frontal_frame_of_one_person_and_none_of_two(data, clip, frontal):
    source = open_source(str(data / f"face/head_turn_clips/head-pose-face-detection-{clip}.gif"), print, 1)
    kiosk = Kiosk(repeat=True, settle_s=math.inf).show(*(frame.picture for _, frame in source.frames)).ask(end=pb.End())
    assert all(frame in allowed for frame, allowed in zip(kiosk.kept, frontal, strict=True))
