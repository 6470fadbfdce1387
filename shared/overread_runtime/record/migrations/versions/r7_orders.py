"""The caller's order id, and the marks by which a repeated request finds its readings."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.add_column("cases", sa.Column("order", sa.Text()))
    for name in ("order_key", "request_key", "request_digest"):
        op.add_column("readings", sa.Column(name, sa.LargeBinary()))
    for key, columns in (("order_key", ["model_id", "order_key", "id"]), ("request_key", ["request_key"])):
        given, name = sa.text(f"{key} IS NOT NULL"), f"ix_readings_{'_'.join(columns)}"
        unique = key == "request_key"
        op.create_index(name, "readings", columns, unique=unique, sqlite_where=given, postgresql_where=given)
