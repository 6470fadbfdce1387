"""A job counts the attempts that may be its input's fault apart from those that an outage cut short."""

import sqlalchemy as sa
from alembic import op

revision = "9"
down_revision = "8"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("setbacks", sa.Integer(), nullable=False, server_default="0"))
