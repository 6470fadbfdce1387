"""Who may do what."""

from enum import StrEnum


class Action(StrEnum):
    VIEW_MODELS = "view models"
    REQUEST_READINGS = "request readings"
    VIEW_READINGS = "view readings"
    VIEW_CASES = "view cases"
    ADD_CASES = "add cases"
    DIRECT_CAPTURE = "force a capture, choose a face or mark the eyes"
    REVIEW = "confirm or correct readings"
    TRAIN = "train models"
    ADMINISTER = "manage people, keys and queues"
    ERASE = "erase patients and set retention"
    USE_OWN_ACCOUNT = "manage their own sign-in"


_CLINICAL = {
    Action.VIEW_MODELS,
    Action.REQUEST_READINGS,
    Action.VIEW_READINGS,
    Action.VIEW_CASES,
    Action.ADD_CASES,
    Action.DIRECT_CAPTURE,
    Action.USE_OWN_ACCOUNT,
}

ROLES: dict[str, set[Action]] = {
    "admin": set(Action),
    "trainer": set(Action) - {Action.ERASE, Action.ADMINISTER},
    "clinician": _CLINICAL | {Action.REVIEW},
    "integration": _CLINICAL,
    "kiosk": {Action.REQUEST_READINGS, Action.USE_OWN_ACCOUNT},
}
