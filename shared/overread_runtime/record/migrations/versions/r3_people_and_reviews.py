"""People and their sign-ins, reviews of readings, the worklist's indexes, and cases that a cohort excludes."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password", sa.Text()),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("locked_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_people"),
        sa.UniqueConstraint("username", name="uq_people_username"),
    )
    op.create_table(
        "invitations",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text()),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name="fk_invitations_person_id"),
        sa.PrimaryKeyConstraint("sha256", name="pk_invitations"),
    )
    op.create_table(
        "reviews",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("reading_id", sa.Text(), nullable=False),
        sa.Column("reviewer_id", sa.Text(), nullable=False),
        sa.Column("review", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["reading_id"], ["readings.id"], name="fk_reviews_reading_id"),
        sa.PrimaryKeyConstraint("id", name="pk_reviews"),
    )
    op.create_index("ix_reviews_reading_id", "reviews", ["reading_id"])
    op.add_column("keys", sa.Column("person_id", sa.Text()))
    op.add_column("keys", sa.Column("expires", sa.Double()))
    op.add_column("members", sa.Column("excluded", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("readings", sa.Column("state", sa.Text(), nullable=False, server_default="waiting"))
    op.add_column("readings", sa.Column("review", sa.JSON(none_as_null=True)))
    op.add_column("readings", sa.Column("patient_key", sa.LargeBinary()))
    op.add_column("readings", sa.Column("source_key", sa.LargeBinary()))
    _fill_in_readings(op.get_bind())
    op.drop_index("ix_readings_model_id_id", "readings")
    for key in ("state", "patient_key", "source_key"):
        op.create_index(f"ix_readings_model_id_{key}_id", "readings", ["model_id", key, "id"])


def _fill_in_readings(db: sa.Connection) -> None:
    read = sa.text(
        "SELECT readings.id, readings.status, finding, patient, source FROM readings JOIN cases ON cases.id = case_id "
        "WHERE readings.id > :after ORDER BY readings.id LIMIT 5000"
    ).columns(finding=sa.JSON())
    write = sa.text("UPDATE readings SET state = :state, patient_key = :patient, source_key = :source WHERE id = :id")
    after = ""
    while rows := db.execute(read, {"after": after}).all():
        db.execute(write, [_derived(*row) for row in rows])
        after = rows[-1].id


def _derived(
    reading_id: str, status: str, finding: dict[str, object] | None, patient: str | None, source: str
) -> dict[str, object]:
    state = {"queued": "waiting", "running": "waiting", "done": "answered"}.get(status, status)
    name = source.replace("\\", "/").rstrip("/").rpartition("/")[2]
    return {
        "id": reading_id,
        "state": "unknown" if status == "done" and finding and finding["unknown"] else state,
        "patient": patient.strip().casefold().encode()[:200] if patient else None,
        "source": name.strip().casefold().encode()[:200],
    }
