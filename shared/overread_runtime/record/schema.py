"""The record's tables. Every change here needs a migration, and a new REVISION."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy import Text as SqlText

REVISION = "10"


class Text(TypeDecorator[str]):
    """Any Python string: PostgreSQL refuses NUL, and UTF-8 a lone surrogate."""

    impl = SqlText
    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Callable[[str | None], str | None]:
        return _storable  # `process_bind_param` would add a call for each value


def _storable(text: str | None) -> str | None:
    if not text or (text.isascii() and "\0" not in text):
        return text
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def new_ids(count: int) -> list[str]:
    """Unguessable ids that sort by time and then by their place in the list."""
    now, salt = time.time_ns(), secrets.token_hex(8 * count)
    return [f"{now + index:016x}{salt[16 * index : 16 * index + 16]}" for index in range(count)]


def new_id() -> str:
    return new_ids(1)[0]


def created(row_id: str) -> float:
    """When an id was made, in seconds since 1970."""
    return int(row_id[:16], 16) // 10**6 / 1000


def first_id_at(seconds: float) -> str:
    """It sorts before every id that was made from then on."""
    return f"{min(max(round(seconds * 1000) * 10**6, 0), 2**64 - 1):016x}"


def _needed(name: str, *arguments: Any, **keywords: Any) -> Column[Any]:
    return Column(name, *arguments, nullable=False, **keywords)


def _id() -> Column[str]:
    return Column("id", SqlText, primary_key=True)


def _revision() -> Column[int]:
    """Of the case's annotations. 0 is the case as it came."""
    return _needed("revision", Integer, server_default="0")


def _sparse_index(*columns: str, on: str, unique: bool = False) -> Index:
    """Rows that leave `on` empty cost nothing."""
    given = text(f"{on} IS NOT NULL")
    return Index(None, *columns, unique=unique, sqlite_where=given, postgresql_where=given)


metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)
Json = JSON(none_as_null=True)

people = Table(
    "people", metadata, _id(),
    _needed("username", Text, unique=True),  # case-folded
    _needed("name", Text),
    _needed("role", Text),
    Column("password", Text),  # its hash, once an invitation has been used
    _needed("disabled", Boolean, default=False),
    _needed("failures", Integer, default=0),  # wrong passwords in a row
    _needed("locked_until", Double, default=0),
    Column("cohorts", Json),  # this and `models`: see `keys.Caller`
    Column("models", Json),
    Column("subject", Text, unique=True, index=True),  # a hash of who they are to an OpenID Connect provider
)  # fmt: skip

invitations = Table(
    "invitations", metadata,
    Column("sha256", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id")),  # none for the first admin
    _needed("expires", Double),
)  # fmt: skip

# A sign-in is a key with a person.
keys = Table(
    "keys", metadata, _id(),
    _needed("name", Text),
    _needed("role", Text),
    _needed("sha256", Text, unique=True),
    _needed("revoked", Boolean, default=False),
    Column("person_id", SqlText),
    Column("expires", Double),
    Column("cohorts", Json),
    Column("models", Json),
    Column("rate", Integer),  # calls a minute, if not the default
)  # fmt: skip

# Only `audit.append` writes these two. Triggers refuse to change or delete an entry.
audit = Table(
    "audit", metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    _needed("time_ms", BigInteger),
    Column("key", SqlText),
    Column("person", SqlText),
    _needed("outcome", SqlText),
    _needed("action", SqlText),
    Column("status", Integer),
    _needed("calls", Integer),
    _needed("about", SqlText),  # ids, with spaces between them
    _needed("hash", SqlText),
)  # fmt: skip

# One row, from the first entry on: the last entry's number and hash.
audit_head = Table(
    "audit_head", metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _needed("number", BigInteger),
    _needed("hash", SqlText),
)  # fmt: skip

cases = Table(
    "cases", metadata, _id(),
    _needed("modality", Text),
    _needed("source", Text),
    Column("patient", Text, index=True),
    _needed("attributes", Json),
    _needed("measurements", Json),
    _needed("missing", Json, default={}),
    _needed("status", Text),
    Column("signature", Text),  # the blocks that it was last asked to have
    Column("problem", Json),
    _revision(),  # the latest, which its measurements, status and problem describe
    Column("order", Text),
)  # fmt: skip

# A revision's files are the case's artifacts of the kind `annotation` with its number.
revisions = Table(
    "revisions", metadata, _id(),
    _needed("case_id", ForeignKey("cases.id")),
    _needed("number", Integer),
    UniqueConstraint("case_id", "number"),
)  # fmt: skip

cohorts = Table(
    "cohorts", metadata, _id(),
    _needed("name", Text, unique=True),
    _needed("modality", Text),
    _needed("options", Json),
    Column("id_column", Text),
)  # fmt: skip

members = Table(
    "members", metadata,
    Column("cohort_id", ForeignKey("cohorts.id"), primary_key=True),
    Column("case_id", ForeignKey("cases.id"), primary_key=True, index=True),
    _needed("label", Text),
    Column("key", Text),
    _needed("excluded", Boolean, server_default=false()),  # from training on the whole cohort
    UniqueConstraint("cohort_id", "key"),
)  # fmt: skip

model_names = Table(
    "model_names", metadata, _id(),
    _needed("name", Text, unique=True),
    Column("live_version", Integer),
)  # fmt: skip

# A row is made when training is asked for, and gets its version when that succeeds.
models = Table(
    "models", metadata, _id(),
    _needed("name", ForeignKey("model_names.name")),
    Column("version", Integer),
    _needed("cohort_id", ForeignKey("cohorts.id")),
    _needed("request", Json),
    Column("summary", Json),
    _needed("withdrawn", Boolean, server_default=false()),  # by an erasure, which took its artifacts
    _needed("imported", Boolean, server_default=false()),  # so it has no snapshot and no study
    UniqueConstraint("name", "version"),
)  # fmt: skip

# The cases and labels of a model or an evaluation, whose id is the snapshot's.
snapshots = Table(
    "snapshots", metadata,
    Column("snapshot_id", SqlText, primary_key=True),
    Column("case_id", ForeignKey("cases.id"), primary_key=True, index=True),
    _needed("position", Integer),
    _needed("label", Text),
    _revision(),
)  # fmt: skip

artifacts = Table(
    "artifacts", metadata, _id(),
    Column("case_id", ForeignKey("cases.id"), index=True),
    Column("model_id", ForeignKey("models.id"), index=True),
    _needed("kind", Text),  # upload, annotation, prepared, picture, block, weights, study, report or export
    _needed("name", Text),
    Column("cache_key", Text),
    _needed("location", Text, index=True),
    _needed("size", BigInteger),
    _needed("sha256", Text),
    _revision(),
)  # fmt: skip

readings = Table(
    "readings", metadata, _id(),
    _needed("case_id", ForeignKey("cases.id"), index=True),
    _needed("model_id", ForeignKey("models.id")),
    _needed("status", Text),
    _needed("judging", Json),
    Column("finding", Json),
    Column("problem", Json),
    _revision(),
    _needed("state", Text, server_default="waiting"),  # this and the keys: see worklist.py
    Column("review", Json),  # the latest
    Column("patient_key", LargeBinary),
    Column("source_key", LargeBinary),
    Column("order_key", LargeBinary),
    Column("request_key", LargeBinary),  # of its request's Idempotency-Key, and its place in that request
    Column("request_digest", LargeBinary),
    _sparse_index("request_key", on="request_key", unique=True),
    _sparse_index("model_id", "order_key", "id", on="order_key"),
    Index(None, "model_id", "state", "id"),
    Index(None, "model_id", "patient_key", "id"),
    Index(None, "model_id", "source_key", "id"),
)  # fmt: skip

reviews = Table(
    "reviews", metadata, _id(),
    _needed("reading_id", ForeignKey("readings.id"), index=True),
    _needed("reviewer_id", SqlText),  # a person's, or else a key's
    _needed("review", Json),
)  # fmt: skip

jobs = Table(
    "jobs", metadata, _id(),
    _needed("task", Text),  # measure, train, evaluate, report or export
    _needed("stage", Text),
    _needed("lane", Text),
    _needed("status", Text, index=True),  # a reading's statuses, and `waiting` for cases to be measured
    _needed("attempt", Integer, default=0),
    _needed("setbacks", Integer, server_default="0"),  # attempts that broke off, outages aside
    _needed("due", Double),  # when a running job's lease ends, or since when a queued one has waited
    Column("case_id", ForeignKey("cases.id"), index=True),
    _revision(),
    Column("reading_id", ForeignKey("readings.id"), index=True),
    Column("model_id", ForeignKey("models.id")),
    Column("snapshot_id", SqlText),
    Column("options", Json),
    Column("trace", SqlText),  # the W3C traceparent of what asked for it, while tracing is on
    Column("idempotency_key", Text, unique=True),
    Column("progress", Json),
    Column("result", Json),
    Column("problem", Json),
)  # fmt: skip

# The outside addresses that an admin has allowed.
destinations = Table(
    "destinations", metadata, _id(),
    _needed("name", Text, unique=True),
    _needed("kind", Text),  # webhook, fhir or dicom
    _needed("address", Text),
    Column("models", Json),  # names; none for all
    _needed("events", Json),
    _needed("options", Json),
    Column("secret", Text),
    _needed("paused", Boolean, default=False),
    _needed("failures", Integer, default=0),  # rounds in a row in which nothing got through
    _needed("due", Double, default=0),  # when its backoff, or its courier's lease, ends
    Column("courier", SqlText),  # who holds the lease
    Column("problem", Text),
)  # fmt: skip

deliveries = Table(
    "deliveries", metadata, _id(),
    _needed("destination_id", ForeignKey("destinations.id")),
    _needed("reading_id", ForeignKey("readings.id"), index=True),
    _needed("event", Text),
    _needed("status", Text),  # pending, delivered, skipped or failed
    _needed("bulk", Boolean),  # one of a table's many, which wait for the others
    _needed("attempts", Integer),
    _needed("due", Double),  # when it is tried next, or when it ended
    Column("problem", Text),
    Index(None, "destination_id", "status", "bulk", "due"),
)  # fmt: skip

# By a model's name, so that it outlasts retraining.
fhir_mappings = Table(
    "fhir_mappings", metadata,
    Column("name", ForeignKey("model_names.name"), primary_key=True),
    _needed("mapping", Json),
)  # fmt: skip

# The health records that may call the CDS Hooks services with a signed token.
cds_callers = Table(
    "cds_callers", metadata, _id(),
    _needed("name", Text, unique=True),
    _needed("issuer", Text, unique=True),
    _needed("settings", Json),
)  # fmt: skip

# Tokens that have been used, until they expire.
cds_tokens = Table(
    "cds_tokens", metadata,
    Column("sha256", SqlText, primary_key=True),
    _needed("expires", Double, index=True),
)  # fmt: skip

cds_feedback = Table(
    "cds_feedback", metadata, _id(),
    _needed("reading_id", ForeignKey("readings.id"), index=True),
    _needed("feedback", Json),
)  # fmt: skip

# The application entities that may send by C-STORE. With none, nothing listens.
dicom_callers = Table(
    "dicom_callers", metadata, _id(),
    _needed("ae_title", Text, unique=True),
    _needed("hosts", Json),  # networks; empty for any
)  # fmt: skip

dicom_rules = Table(
    "dicom_rules", metadata, _id(),
    _needed("name", Text, unique=True),
    _needed("rule", Json),
)  # fmt: skip

# A DICOM series as it arrives. Its case is never measured: it names the patient, and owns the instances for a while.
series = Table(
    "series", metadata, _id(),
    _needed("case_id", ForeignKey("cases.id"), index=True),
    _needed("key", SqlText, unique=True),  # a hash of its patient, its UIDs and `models`
    _needed("uid", Text, index=True),
    _needed("study", Text),
    _needed("modality", Text),
    _needed("caller", Text),  # the latest
    Column("models", Json),  # those that its sender's key was limited to
    Column("model", Text),  # the name of one that it was meant for, by which limited keys reach it
    _needed("instances", Integer),  # the most that it has held
    _needed("arrivals", Integer),  # repeats too
    _needed("unfinished", Boolean),  # its last transfer is under way, or broke off
    _needed("state", Text),
    Column("reason", Text),
    Column("due", Double, index=True),  # when it is routed, or after that when its instances are dropped
    Index(None, "state", "id"),
)  # fmt: skip

series_readings = Table(
    "series_readings", metadata,
    Column("reading_id", ForeignKey("readings.id"), primary_key=True),
    _needed("series_id", ForeignKey("series.id"), index=True),
    _needed("instances", SqlText),  # a hash of the UIDs that it read
    _needed("content", SqlText),  # and one of their bytes
)  # fmt: skip

# The installation's own facts: see site.py.
site = Table("site", metadata, Column("name", SqlText, primary_key=True), _needed("value", Json))

# It holds opaque ids only.
erasures = Table(
    "erasures", metadata, _id(),
    _needed("cause", SqlText),  # request, retention or restore
    _needed("step", SqlText),  # the next
    Column("due", Double, index=True),  # when that is taken; none after the last
    _needed("entry", Json),  # what a ledger says of it
    _needed("files", Json),  # the locations that are still to be deleted
    _needed("outcome", Json),
)  # fmt: skip
