"""The trail's upkeep: counts of refusals, and checkpoints outside the record."""

import logging
from itertools import count

from overread_gateway.audit.trail import Trail
from overread_gateway.chores import regularly, surviving
from overread_runtime.auditing.witness import Checkpoint, Witness
from overread_runtime.record import Record

_WHAT = "The audit trail's upkeep"
_ROUND_S = 5
_ROUNDS_A_COUNT, _ROUNDS_A_LINE = 12, 120

log = logging.getLogger(__name__)
log.setLevel(logging.INFO)  # where the home folder does not last, the log is the only witness


class Upkeep:
    def __init__(self, record: Record, trail: Trail) -> None:
        self._trail, self._witness, self._rounds = trail, Witness(record), count(1)
        self._logged: Checkpoint | None = Checkpoint(0, "")

    async def serve(self) -> None:
        try:
            await regularly(_ROUND_S, _WHAT, lambda: self._keep(next(self._rounds)))
        finally:
            with surviving(_WHAT):
                self._keep(_ROUNDS_A_COUNT)

    def _keep(self, number: int) -> None:
        if number % _ROUNDS_A_COUNT == 0:
            self._trail.write_counts()
        head = self._witness.advance()
        if head is None and self._logged:
            log.error("The audit trail has lost its checkpoint's entry. Run `overread audit verify`.")
            self._logged = None
        elif number % _ROUNDS_A_LINE == 0 and head != self._logged:
            log.info("The audit trail's checkpoint is %s", head)
            self._logged = head
