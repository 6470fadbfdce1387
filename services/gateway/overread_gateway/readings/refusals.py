"""A row that is rejected before the model sees it, and is still filed under its patient and order."""

from overread.cases import Case
from overread.errors import Rejected


class Refused(Rejected):
    def __init__(self, case: Case, code: str, cause: str) -> None:
        super().__init__(case.source, code, cause)
        self.case = case


def case_of(rejected: Rejected) -> Case:
    return rejected.case if isinstance(rejected, Refused) else Case(rejected.source)
