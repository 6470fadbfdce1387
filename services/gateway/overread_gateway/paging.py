"""Cursor paging. Ids sort by time, so the last id of a page is the cursor of the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request
from sqlalchemy import Connection, Select

from overread_client.schemas import Page
from overread_gateway.audit.notes import note
from overread_runtime.record.database import AnyRow

T = TypeVar("T")


@dataclass
class Paging:
    request: Request
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    cursor: Annotated[str | None, Query(pattern="^[0-9a-f]{32}$", description="A page's `next_cursor`.")] = None
    newest: Annotated[bool, Query(description="Newest first, instead of oldest.")] = False

    def page(
        self,
        db: Connection,
        query: Select[*tuple[Any, ...]],
        present: Callable[[Sequence[AnyRow]], list[T]],
    ) -> Page[T]:
        """The query's next rows. It must select an `id`."""
        order = query.selected_columns.id
        rest = query.where(order < self.cursor if self.newest else order > self.cursor) if self.cursor else query
        return self.of(
            db.execute(rest.order_by(order.desc() if self.newest else order).limit(self.limit + 1)).all(), present
        )

    def of(self, rows: Sequence[AnyRow], present: Callable[[Sequence[AnyRow]], list[T]]) -> Page[T]:
        """`rows` has one more than the limit if there is another page."""
        more = len(rows) > self.limit
        note(self.request.scope, (row.id for row in rows[: self.limit]))
        return Page(items=present(rows[: self.limit]), next_cursor=rows[-2].id if more else None)


Paged = Annotated[Paging, Depends()]
