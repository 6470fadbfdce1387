"""What the gateway does for DICOM once a second: listen while a caller is named, route series, and drop old ones."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, delete, exists, select, update

from overread_gateway.chores import surviving
from overread_gateway.context import Context
from overread_runtime.artifacts import discard
from overread_runtime.record.database import AnyRow
from overread_runtime.record.schema import artifacts, dicom_callers, series

if TYPE_CHECKING:
    from overread_gateway.dicom.listener import Listener

_EVERY_S = 1.0
_IS_DUE = series.c.due <= bindparam("now")
_GLANCE = select(exists(dicom_callers.select()), exists().where(_IS_DUE))
_DUE = select(series).where(_IS_DUE).order_by(series.c.due).limit(100)

log = logging.getLogger(__name__)


class Station:
    def __init__(self, gateway: Context) -> None:
        self._gateway, self._switching = gateway, asyncio.Lock()
        self._listener: Listener | None = None
        self.problem: str | None = None  # why it does not listen, though a caller is named

    @property
    def address(self) -> str | None:
        return self._listener.address if self._listener else None

    async def serve(self) -> None:
        working: asyncio.Future[None] | None = None
        try:
            while True:
                with surviving("The look for DICOM callers and series"):
                    if await self.glance() and (working is None or working.done()):
                        working = asyncio.ensure_future(asyncio.to_thread(self._work))
                await asyncio.sleep(_EVERY_S)
        finally:
            self._stop_listening()

    async def glance(self) -> bool:
        """Start or stop listening, as the record says now. True if a series is due."""
        async with self._switching:
            return await asyncio.to_thread(self._glance)

    def _glance(self) -> bool:
        with self._gateway.record.read() as db:
            has_callers, has_work = db.execute(_GLANCE, {"now": time.time()}).one()
        if not has_callers:
            self._stop_listening()
        elif self._listener is None:
            self._listen()
        return bool(has_work)

    def _listen(self) -> None:
        from overread_gateway.dicom.listener import Listener

        try:
            self._listener, self.problem = Listener(self._gateway), None
        except (OSError, OverflowError) as error:
            address, cause = self._gateway.settings.dicom_address, getattr(error, "strerror", None) or error
            problem = f"DICOM cannot be taken on {address} ({cause}). Check the OVERREAD_DICOM_ settings."
            if problem != self.problem:
                log.error("%s", problem)
            self.problem = problem

    def _stop_listening(self) -> None:
        listener, self._listener, self.problem = self._listener, None, None
        if listener:
            listener.close()

    def _work(self) -> None:
        from overread_gateway.dicom.routing import route

        with surviving("Work on DICOM series"):
            with self._gateway.record.read() as db:
                due = db.execute(_DUE, {"now": time.time()}).all()
            for each in due:
                if each.state == "receiving":
                    route(self._gateway, each)
                else:
                    self._drop_instances(each)

    def _drop_instances(self, seen: AnyRow) -> None:
        """A reading has its own copy of what it read."""
        with self._gateway.record.write() as db:
            unchanged = (series.c.id == seen.id, series.c.arrivals == seen.arrivals)
            if not db.execute(update(series).where(*unchanged).values(due=None)).rowcount:
                return
            its_own = delete(artifacts).where(artifacts.c.case_id == seen.case_id)
            dropped = db.execute(its_own.returning(artifacts.c.location)).all()
        discard(self._gateway.store, dropped)
