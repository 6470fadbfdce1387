"""Store new cases. Nothing is acknowledged before its files and its row are durable."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, BinaryIO

from sqlalchemy import Connection, insert, update
from sqlalchemy.exc import DBAPIError
from starlette.datastructures import UploadFile

from overread.cases import Case, as_dict
from overread.modality import Modality, Options
from overread_gateway.bodies import name_of
from overread_runtime import artifacts
from overread_runtime.blocks import signature
from overread_runtime.outages import DiskFull, as_outage
from overread_runtime.record.jobs import Ticket, add_job
from overread_runtime.record.schema import cases, new_id
from overread_runtime.stores import Store


def case_row(case_id: str, modality: str, case: Case, status: str = "done") -> dict[str, Any]:
    return {
        "id": case_id,
        "modality": modality,
        "source": case.source,
        "patient": case.patient,
        "order": case.order,
        "attributes": as_dict(case.attributes),
        "measurements": as_dict(case.measurements),
        "status": status,
    }


def stored_uploads(store: Store, uploads: Sequence[UploadFile]) -> AbstractContextManager[list[artifacts.Stored]]:
    return stored(store, "upload", ((name_of(upload), upload.file) for upload in uploads))


@contextmanager
def stored(
    store: Store, kind: str, files: Iterable[tuple[str, bytes | BinaryIO]], keys: Mapping[str, str] | None = None
) -> Iterator[list[artifacts.Stored]]:
    """Put named files in the store, and take them out again if the block fails to give them an owner."""
    store.require_room()
    unowned = artifacts.put_all(store, ((kind, name, content, (keys or {}).get(name)) for name, content in files))
    try:
        store.require_room()
        yield unowned
    except Exception as error:
        if not isinstance(error, DBAPIError) or isinstance(as_outage(error), DiskFull):  # or it may be committed
            artifacts.discard(store, unowned)
        raise


def add_case(
    db: Connection, modality: Modality, options: Options, case: Case, files: Sequence[artifacts.Stored]
) -> str:
    row = case_row(new_id(), modality.name, case, "queued")
    db.execute(insert(cases), {**row, "signature": signature(modality, options)})
    artifacts.attach(db, files, case_id=row["id"])
    return str(row["id"])


def ask_to_measure(
    db: Connection, case_id: str, options: Options, lane: str, reading_id: str | None = None, **job: Any
) -> Ticket:
    """Keywords are the job's `revision` and first `stage`."""
    asked = options.model_dump(mode="json")
    return add_job(db, "measure", lane, case_id=case_id, reading_id=reading_id, options=asked, **job)


def ask_again(
    db: Connection,
    case_id: str,
    modality: Modality,
    options: Options,
    lane: str,
    revision: int,
    reading_id: str | None = None,
) -> Ticket:
    """Have a stored case measured at its latest revision. What is cached is not measured twice."""
    queued = {"signature": signature(modality, options), "status": "queued", "problem": None}
    db.execute(update(cases).where(cases.c.id == case_id).values(queued))
    return ask_to_measure(db, case_id, options, lane, reading_id, revision=revision)
