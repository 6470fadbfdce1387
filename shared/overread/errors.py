"""Every error that Overread raises on purpose."""

from overread.results import Problem, Reading


class OverreadError(Exception):
    """Carries a message for the user, and the same as a problem object."""

    code = "error"
    status = 422

    @property
    def problem(self) -> Problem:
        return Problem.of(self.code, str(self), self.status)


class Rejected(OverreadError):
    """An input cannot be used. The message names its file, the cause and the remedy.

    `source` is the file too, unless only one `row` of it is meant.
    """

    def __init__(self, file: str, code: str, cause: str, row: str | None = None) -> None:
        super().__init__(file, code, cause, row)
        self.file, self.code, self.cause, self.source = file, code, cause, row or file

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"

    @property
    def reading(self) -> Reading:
        return Reading(source=self.source, status="rejected", problem=self.problem)


class WrongCall(OverreadError, ValueError):
    """An argument or option is wrong."""

    code = "wrong-call"


class CannotTrain(OverreadError):
    """The cases cannot give a model."""

    code = "cannot-train"


class UnreadableModel(OverreadError):
    """A stored model is damaged, or does not fit this release."""

    code = "unreadable-model"
    status = 409


class HoldsCases(OverreadError):
    """A model's file would hold patients' data, and that was not asked for. The message says which."""

    code = "holds-cases"
    status = 409


class AbsentWeights(OverreadError):
    """A vision model's weights, or the extra that runs them, cannot be had. The message says how to get them."""

    code = "absent-weights"
    status = 409
