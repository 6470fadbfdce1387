"""Who may do what."""

from enum import StrEnum


class Action(StrEnum):
    VIEW_MODELS = "view models"
    REQUEST_READINGS = "request readings"
    VIEW_READINGS = "view readings"
    VIEW_CASES = "view cases"
    ADD_CASES = "add cases"
    DIRECT_CAPTURE = "force a capture, choose a face or mark the eyes"
    TRAIN = "train models"


_CLINICAL = {
    Action.VIEW_MODELS,
    Action.REQUEST_READINGS,
    Action.VIEW_READINGS,
    Action.VIEW_CASES,
    Action.ADD_CASES,
    Action.DIRECT_CAPTURE,
}

ROLES: dict[str, set[Action]] = {
    "admin": set(Action),
    "trainer": set(Action),
    "clinician": _CLINICAL,
    "integration": _CLINICAL,
    "kiosk": {Action.REQUEST_READINGS},
}
