"""Store new cases. Nothing is acknowledged before its files and its row are durable."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, insert
from sqlalchemy.exc import DBAPIError
from starlette.datastructures import UploadFile

from overread.cases import Case
from overread.modality import Modality, Options
from overread_gateway.bodies import name_of
from overread_runtime import artifacts
from overread_runtime.blocks import signature
from overread_runtime.record.jobs import Ticket, add_job
from overread_runtime.record.schema import cases, new_id
from overread_runtime.stores import Store


def case_row(case_id: str, modality: str, case: Case, status: str = "done") -> dict[str, Any]:
    return {
        "id": case_id,
        "modality": modality,
        "source": case.source,
        "patient": case.patient,
        "attributes": dict(case.attributes),
        "measurements": dict(case.measurements),
        "status": status,
    }


@contextmanager
def stored_uploads(store: Store, uploads: Sequence[UploadFile]) -> Iterator[list[artifacts.Stored]]:
    """Put uploads in the store, and take them out again if the block fails to give them an owner."""
    stored: list[artifacts.Stored] = []
    try:
        stored.extend(artifacts.put(store, "upload", name_of(upload), upload.file) for upload in uploads)
        yield stored
    except DBAPIError:
        raise  # the commit may have gone through
    except Exception:
        artifacts.discard(store, stored)
        raise


def add_case(
    db: Connection, modality: Modality, options: Options, case: Case, files: Sequence[artifacts.Stored]
) -> str:
    row = case_row(new_id(), modality.name, case, "queued")
    db.execute(insert(cases), {**row, "signature": signature(modality, options)})
    artifacts.attach(db, files, case_id=row["id"])
    return str(row["id"])


def ask_to_measure(db: Connection, case_id: str, options: Options, lane: str, reading_id: str | None = None) -> Ticket:
    return add_job(
        db,
        "measure",
        lane,
        case_id=case_id,
        reading_id=reading_id,
        options=options.model_dump(mode="json"),
    )
