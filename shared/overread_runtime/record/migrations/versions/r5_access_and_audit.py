"""Limits on keys and people, sign-in by OpenID Connect, and the audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"

_REFUSAL = "'The audit trail is append-only.'"


def upgrade() -> None:
    for table in ("keys", "people"):
        op.add_column(table, sa.Column("cohorts", sa.JSON(none_as_null=True)))
        op.add_column(table, sa.Column("models", sa.JSON(none_as_null=True)))
    op.add_column("keys", sa.Column("rate", sa.Integer()))
    op.add_column("people", sa.Column("subject", sa.Text()))
    op.create_index("ix_people_subject", "people", ["subject"], unique=True)
    op.create_table(
        "audit",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False, autoincrement=False),
        sa.Column("time_ms", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("person", sa.Text()),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("status", sa.Integer()),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("about", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_audit"),
    )
    op.create_table(
        "audit_head",
        sa.Column("id", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_audit_head"),
    )
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
            )
    else:
        op.execute(
            "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {_REFUSAL}; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE ON audit "
            "FOR EACH ROW EXECUTE FUNCTION audit_refuse()"
        )
