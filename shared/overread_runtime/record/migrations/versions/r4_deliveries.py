"""Destinations and their deliveries, FHIR mappings, and the callers, tokens and feedback of CDS Hooks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

_JSON = sa.JSON(none_as_null=True)


def _needed(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    op.create_table(
        "destinations",
        *_needed(id=sa.Text, name=sa.Text, kind=sa.Text, address=sa.Text, events=_JSON, options=_JSON),
        *_needed(paused=sa.Boolean, failures=sa.Integer, due=sa.Double),
        sa.Column("models", _JSON),
        sa.Column("secret", sa.Text()),
        sa.Column("courier", sa.Text()),
        sa.Column("problem", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_destinations"),
        sa.UniqueConstraint("name", name="uq_destinations_name"),
    )
    op.create_table(
        "deliveries",
        *_needed(id=sa.Text, destination_id=sa.Text, reading_id=sa.Text, event=sa.Text, status=sa.Text),
        *_needed(bulk=sa.Boolean, attempts=sa.Integer, due=sa.Double),
        sa.Column("problem", sa.Text()),
        sa.ForeignKeyConstraint(["destination_id"], ["destinations.id"], name="fk_deliveries_destination_id"),
        sa.ForeignKeyConstraint(["reading_id"], ["readings.id"], name="fk_deliveries_reading_id"),
        sa.PrimaryKeyConstraint("id", name="pk_deliveries"),
    )
    op.create_index("ix_deliveries_reading_id", "deliveries", ["reading_id"])
    op.create_index(
        "ix_deliveries_destination_id_status_bulk_due", "deliveries", ["destination_id", "status", "bulk", "due"]
    )
    op.create_table(
        "fhir_mappings",
        *_needed(name=sa.Text, mapping=_JSON),
        sa.ForeignKeyConstraint(["name"], ["model_names.name"], name="fk_fhir_mappings_name"),
        sa.PrimaryKeyConstraint("name", name="pk_fhir_mappings"),
    )
    op.create_table(
        "cds_callers",
        *_needed(id=sa.Text, name=sa.Text, issuer=sa.Text, settings=_JSON),
        sa.PrimaryKeyConstraint("id", name="pk_cds_callers"),
        sa.UniqueConstraint("name", name="uq_cds_callers_name"),
        sa.UniqueConstraint("issuer", name="uq_cds_callers_issuer"),
    )
    op.create_table(
        "cds_tokens",
        *_needed(sha256=sa.Text, expires=sa.Double),
        sa.PrimaryKeyConstraint("sha256", name="pk_cds_tokens"),
    )
    op.create_index("ix_cds_tokens_expires", "cds_tokens", ["expires"])
    op.create_table(
        "cds_feedback",
        *_needed(id=sa.Text, reading_id=sa.Text, feedback=_JSON),
        sa.ForeignKeyConstraint(["reading_id"], ["readings.id"], name="fk_cds_feedback_reading_id"),
        sa.PrimaryKeyConstraint("id", name="pk_cds_feedback"),
    )
    op.create_index("ix_cds_feedback_reading_id", "cds_feedback", ["reading_id"])
