"""DICOM callers, routing rules, and the series that arrive."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.create_table(
        "dicom_callers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("ae_title", sa.Text(), nullable=False),
        sa.Column("hosts", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_dicom_callers"),
        sa.UniqueConstraint("ae_title", name="uq_dicom_callers_ae_title"),
    )
    op.create_table(
        "dicom_rules",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("rule", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_dicom_rules"),
        sa.UniqueConstraint("name", name="uq_dicom_rules_name"),
    )
    op.create_table(
        "series",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("study", sa.Text(), nullable=False),
        sa.Column("modality", sa.Text(), nullable=False),
        sa.Column("caller", sa.Text(), nullable=False),
        sa.Column("models", sa.JSON(none_as_null=True)),
        sa.Column("model", sa.Text()),
        sa.Column("instances", sa.Integer(), nullable=False),
        sa.Column("arrivals", sa.Integer(), nullable=False),
        sa.Column("unfinished", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("due", sa.Double()),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_series_case_id"),
        sa.PrimaryKeyConstraint("id", name="pk_series"),
        sa.UniqueConstraint("key", name="uq_series_key"),
    )
    for column in ("case_id", "uid", "due"):
        op.create_index(f"ix_series_{column}", "series", [column])
    op.create_index("ix_series_state_id", "series", ["state", "id"])
    op.create_table(
        "series_readings",
        sa.Column("reading_id", sa.Text(), nullable=False),
        sa.Column("series_id", sa.Text(), nullable=False),
        sa.Column("instances", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["reading_id"], ["readings.id"], name="fk_series_readings_reading_id"),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name="fk_series_readings_series_id"),
        sa.PrimaryKeyConstraint("reading_id", name="pk_series_readings"),
    )
    op.create_index("ix_series_readings_series_id", "series_readings", ["series_id"])
