"""File each instance under its series. One is acknowledged only once its bytes and its row are durable."""

import hashlib
import json
import logging
import time
from collections.abc import Collection, Sequence
from typing import Any

from pydicom import Dataset
from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from overread_gateway import intake
from overread_gateway.context import Context
from overread_gateway.dicom import headers
from overread_gateway.dicom.headers import OUT_OF_RESOURCES, Refused, text
from overread_runtime import artifacts
from overread_runtime.record import audit, schema
from overread_runtime.record.database import AnyRow
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import cases, new_id, series

MAX_INSTANCES = 20_000  # of a series
IDLE_S = 60  # of an association, or of one series within it

_HELD_S = 2.5 * IDLE_S  # a transfer that is alive has ended or renewed its hold by then

log = logging.getLogger(__name__)


class Transfer:
    """One association, or one STOW-RS request. Its series wait until it has ended."""

    def __init__(self, gateway: Context, caller: str, key: Caller | None = None) -> None:
        self._gateway, self._caller, self._key = gateway, caller, key
        self._models = None if key is None or key.models is None else sorted(key.models)
        self._open: dict[str, tuple[float, str]] = {}  # by id: when it last grew, and its UID
        self._refused: dict[str, str] = {}  # by an instance's UID, its series'

    def store(self, content: bytes, study: str | None = None) -> Dataset:
        """Its header, or `Refused`. Our own results are acknowledged and dropped."""
        try:
            header = headers.admit(content)
            if study not in (None, text(header, "StudyInstanceUID")):
                raise Refused(headers.DOES_NOT_MATCH, "It is of another study.", header)
            if not headers.is_ours(header):
                self._keep(header, content)
        except Refused as refusal:
            self._refused[text(refusal.header, "SOPInstanceUID")] = text(refusal.header, "SeriesInstanceUID")
            raise
        self._refused.pop(text(header, "SOPInstanceUID"), None)
        return header

    def end(self, in_order: bool) -> None:
        self._close(list(self._open), in_order)

    def _keep(self, header: Dataset, content: bytes) -> None:
        store, named = self._gateway.store, [(text(header, "SOPInstanceUID"), content)]
        try:
            self._close([each for each, (grew, _) in self._open.items() if grew < time.time() - IDLE_S], True)
            with intake.stored(store, "instance", named) as [stored]:
                try:
                    replaced = self._file(header, stored)
                except IntegrityError:  # another association was quicker to begin the series
                    replaced = self._file(header, stored)
            artifacts.discard(store, replaced)
        except Refused:
            raise
        except Exception as error:
            log.exception("A DICOM instance could not be stored.")
            raise Refused(OUT_OF_RESOURCES, "It cannot be stored now. Try again.", header) from error

    def _file(self, header: Dataset, stored: artifacts.Stored) -> Sequence[AnyRow]:
        """A repeat takes the place of the first, which mends a damaged one. Gives what it has replaced."""
        owned, now = schema.artifacts, time.time()
        with self._gateway.record.write() as db:
            found = self._series_of(db, header)
            its_own = owned.c.case_id == found.case_id
            same = delete(owned).where(its_own, owned.c.name == stored.name)
            replaced = db.execute(same.returning(owned.c.location)).all()
            held = 1 + db.execute(select(func.count()).where(its_own)).scalar_one()
            if held > MAX_INSTANCES:
                raise Refused(OUT_OF_RESOURCES, f"A series has at most {MAX_INSTANCES:,} instances.", header)
            artifacts.attach(db, [stored], case_id=found.case_id)
            grown = {"instances": max(held, found.instances), "arrivals": found.arrivals + 1, "caller": self._caller}
            waits = {"state": "receiving", "reason": None, "unfinished": True, "due": now + _HELD_S}
            db.execute(update(series).where(series.c.id == found.id), grown | waits)
            if found.id not in self._open:
                entry = self._key.did if self._key else audit.Entry
                audit.append(db, [entry("receive_series", "changed", [found.id, found.case_id])])
        self._open[found.id] = (now, found.uid)
        return replaced

    def _series_of(self, db: Connection, header: Dataset) -> AnyRow:
        """Locked. A file of another patient never joins a series, whatever its UIDs say."""
        patient, study, uid = (text(header, name) for name in ("PatientID", "StudyInstanceUID", "SeriesInstanceUID"))
        key = hashlib.sha256(json.dumps([patient, study, uid, self._models]).encode()).hexdigest()
        if found := db.execute(select(series).where(series.c.key == key).with_for_update()).first():
            return found
        db.execute(insert(cases), intake.case_row(case_id := new_id(), "dicom", headers.as_case(header)))
        named: dict[str, Any] = {"key": key, "uid": uid, "study": study, "modality": text(header, "Modality")}
        named |= {"models": self._models, "model": next(iter(self._models or ()), None)}
        begun = {"caller": self._caller, "instances": 0, "arrivals": 0, "unfinished": True, "state": "receiving"}
        return db.execute(insert(series).returning(series), {"id": new_id(), "case_id": case_id} | named | begun).one()

    def _close(self, ids: Collection[str], in_order: bool) -> None:
        if not ids:
            return
        with self._gateway.record.write() as db:
            for series_id in sorted(ids):
                grew, uid = self._open[series_id]
                # A later instance from another transfer has put the time further off, and that one will end it.
                ours = (series.c.id == series_id, series.c.state == "receiving", series.c.due <= grew + _HELD_S)
                due = time.time() + self._gateway.settings.dicom_quiet_s
                whole = in_order and uid not in self._refused.values()
                db.execute(update(series).where(*ours).values(due=due, unfinished=not whole))
        for series_id in ids:
            del self._open[series_id]
