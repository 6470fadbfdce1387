"""Files go through the queues. A request may wait for them."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice

from sqlalchemy import Connection, insert
from sqlalchemy.exc import IntegrityError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from overread.cases import Case
from overread.plan import Judging
from overread_gateway import intake
from overread_gateway.cohorts.queries import find_case
from overread_gateway.context import Context
from overread_gateway.models.queries import Version
from overread_gateway.readings.queries import Json, find_reading
from overread_gateway.readings.repeats import Once, Overtaken, mark
from overread_runtime.record.jobs import ACTIVE
from overread_runtime.record.schema import new_id, readings
from overread_runtime.record.worklist import search_keys

_QUICK_BATCH = 16  # more files than this are not what a clinician is waiting for
_LOOK_AGAIN_S = 1.0  # in case Redis lost the news


def accept(
    gateway: Context,
    version: Version,
    judging: Judging,
    cases: Sequence[tuple[Case, Sequence[UploadFile]]],
    once: Once | None = None,
    also: Callable[[Connection, list[str]], None] = lambda db, ids: None,
) -> list[str]:
    """Store and queue each case, and give the ids of their readings. `also` runs in the same transaction."""
    model = gateway.shelf.model(version.id)
    lane = "quick" if model.modality.quick and len(cases) <= _QUICK_BATCH else "slow"
    gateway.backlog.admit(lane, len(cases))
    uploads = [upload for _, its_uploads in cases for upload in its_uploads]
    ids, tickets = list[str](), []
    with intake.stored_uploads(gateway.store, uploads) as stored, gateway.record.write() as db:
        files = iter(stored)
        for case, its_uploads in cases:
            case_id = intake.add_case(db, model.modality, model.options, case, list(islice(files, len(its_uploads))))
            ids.append(add_reading(db, case_id, version, judging, once and once.after(len(ids))))
            tickets.append(intake.ask_to_measure(db, case_id, model.options, lane, ids[-1]))
        also(db, ids)
    gateway.queues.send(tickets)
    return ids


def accept_again(gateway: Context, version: Version, judging: Judging, case_id: str, once: Once | None) -> str:
    """Queue a stored case as it is annotated now, and give the id of its new reading."""
    model = gateway.shelf.model(version.id)
    gateway.backlog.admit(lane := "quick" if model.modality.quick else "slow")
    with gateway.record.write() as db:
        case = find_case(db, case_id, lock=True)
        reading_id = add_reading(db, case_id, version, judging, once)
        ticket = intake.ask_again(db, case_id, model.modality, model.options, lane, case.revision, reading_id)
    gateway.queues.send([ticket])
    return reading_id


def add_reading(db: Connection, case_id: str, version: Version, judging: Judging, once: Once | None = None) -> str:
    """Of the case's latest revision."""
    case = find_case(db, case_id)
    links = {"id": (new := new_id()), "case_id": case_id, "revision": case.revision, "model_id": version.id}
    keys = search_keys(case.patient, case.source, case.order) | mark(once, 0)
    try:
        db.execute(insert(readings), {**links, **keys, "judging": judging.model_dump(), "status": "queued"})
    except IntegrityError as error:
        raise Overtaken("The case or its model changed meanwhile. Try again.") from error
    return new


async def finished(gateway: Context, reading_ids: Sequence[str], wait_s: float) -> list[Json]:
    """The readings once they are finished, or as they stand after `wait_s`."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + wait_s

    async def one(reading_id: str) -> Json:
        with gateway.waiters.watch(reading_id) as announced:
            while True:
                reading = await run_in_threadpool(find_reading, gateway.record, reading_id)
                if reading["status"] not in ACTIVE or clock() >= deadline:
                    return reading
                with suppress(TimeoutError):
                    await asyncio.wait_for(announced.wait(), min(_LOOK_AGAIN_S, deadline - clock()))
                announced.clear()

    return [await one(reading_id) for reading_id in reading_ids]
