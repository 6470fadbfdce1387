"""Erasures, the installation's own facts, withdrawn and imported models, and the indexes that erasing needs."""

import secrets
import time

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    site = op.create_table(
        "site",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_site"),
    )
    # A backup of an earlier revision knows its installation by the first cohort's id.
    first = op.get_bind().scalar(sa.text("SELECT min(id) FROM cohorts"))
    op.bulk_insert(site, [{"name": "installation", "value": [first or f"{time.time_ns():016x}{secrets.token_hex(8)}"]}])
    op.create_table(
        "erasures",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("due", sa.Double()),
        sa.Column("entry", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("files", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("outcome", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_erasures"),
    )
    op.create_index("ix_erasures_due", "erasures", ["due"])
    for name in ("withdrawn", "imported"):
        op.add_column("models", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    for table, column in (
        ("members", "case_id"),
        ("snapshots", "case_id"),
        ("jobs", "reading_id"),
        ("artifacts", "location"),
    ):
        op.create_index(f"ix_{table}_{column}", table, [column])
