"""A visit's kept photos, with all that the gateway must be told of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict
from pydantic import BaseModel, ConfigDict

from overread.arrays import Array
from overread.modalities.face import EYES
from overread.modalities.face.finding import find_faces, foreground
from overread_capture.frames import pixels_of, png
from overread_capture.visits import Shot
from overread_runtime.stubs import capture_pb2 as pb

_HEAD = 1.25 + 1.6j  # half the width and height of a head, in a face window's axes


class Parcel(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    visit: str
    model: str
    cohort: str
    label: str
    patient: str | None
    attributes: dict[str, Any]
    photos: list[bytes]


def pack(visit: str, asked: pb.Begin, shots: Sequence[Shot]) -> Parcel:
    photos, eyes = zip(*map(_photo, shots), strict=True)
    attributes = MessageToDict(asked.attributes) | {"consent": "given" if asked.consent else "not recorded"}
    attributes |= {"forced": "yes"} if any(shot.forced for shot in shots) else {}
    attributes |= {EYES: ";".join(eyes)} if any(eyes) else {}
    return Parcel(
        visit=visit, model=asked.model, cohort=asked.cohort, label=asked.label,
        patient=asked.patient or None, attributes=attributes, photos=list(photos),
    )  # fmt: skip


def _photo(shot: Shot) -> tuple[bytes, str]:
    """The image, and where its eyes are if the modality could not tell. Other people are cropped away."""
    frame, face = shot.judged.frame, shot.judged.face
    assert face is not None
    image = frame.image()
    eyes: Array = face.points[:2] * frame.scale
    if shot.judged.others:
        bgr, scale = pixels_of(image)
        centre, reach = (z * frame.scale / scale for z in (face.window.centre, abs(face.window.axis) * _HEAD))
        left, top, right, bottom = (
            max(0, round(v)) for z in (centre - reach, centre + reach) for v in (z.real, z.imag)
        )
        image, eyes = png(bgr[top:bottom, left:right]), eyes / scale - complex(left, top)
    elif not shot.forced and len(foreground(find_faces(shot.judged.photo))) == 1:
        return image, ""
    return image, ",".join(f"{value:.1f}" for value in np.column_stack([eyes.real, eyes.imag]).ravel())
