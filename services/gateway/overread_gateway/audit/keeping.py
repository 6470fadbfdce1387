"""The trail's upkeep: counts of refusals, and checkpoints outside the record."""

import asyncio
import logging
from contextlib import suppress
from itertools import count

from sqlalchemy.exc import SQLAlchemyError

from overread_gateway.audit.trail import Trail
from overread_runtime.auditing.witness import Checkpoint, Witness
from overread_runtime.record import Record

_ROUND_S = 5
_ROUNDS_A_COUNT, _ROUNDS_A_LINE = 12, 120

log = logging.getLogger(__name__)
log.setLevel(logging.INFO)  # where the home folder does not last, the log is the only witness


class Keeper:
    def __init__(self, record: Record, trail: Trail) -> None:
        self._trail, self._witness = trail, Witness(record)
        self._logged: Checkpoint | None = Checkpoint(0, "")

    async def serve(self) -> None:
        try:
            for number in count(1):
                await asyncio.sleep(_ROUND_S)
                await asyncio.to_thread(self._keep, number % _ROUNDS_A_COUNT == 0, number % _ROUNDS_A_LINE == 0)
        finally:
            self._keep(counts=True, line=False)

    def _keep(self, counts: bool, line: bool) -> None:
        with suppress(SQLAlchemyError):
            if counts:
                self._trail.write_counts()
            head = self._witness.advance()
            if head is None and self._logged:
                log.error("The audit trail has lost its checkpoint's entry. Run `overread audit verify`.")
                self._logged = None
            elif line and head != self._logged:
                log.info("The audit trail's checkpoint is %s", head)
                self._logged = head
