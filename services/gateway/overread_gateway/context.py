"""What the routes work with."""

from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from overread.learned import weights
from overread.model import Model
from overread_gateway.audit.trail import Trail
from overread_gateway.backlog import Backlog
from overread_gateway.erasure.keeper import Keeper
from overread_gateway.models.queries import Version, find_version
from overread_gateway.readings.line import Line
from overread_gateway.readings.rows import RowBatcher
from overread_gateway.readings.waiters import Waiters
from overread_runtime.backends import Backends
from overread_runtime.classifying import Classifying
from overread_runtime.queues import Queues
from overread_runtime.shelf import Shelf


class Context(Backends):
    def __init__(self) -> None:
        super().__init__()
        weights.keeper = self.weights
        self.queues = Queues(self.settings.redis_url)
        self.trail = Trail(self.record)
        self.backlog = Backlog(self.record, self.settings.queue_limit)
        self.shelf = Shelf(self)
        self.classifying = Classifying(self.settings, self.shelf)
        self.keeper = Keeper(self)
        self.waiters = Waiters(self.settings.redis_url)
        self.line = Line(self.settings, self.record)
        self.rows = RowBatcher(self.record, self.shelf, self.line)

    def find_model(self, name: str) -> tuple[Version, Model]:
        """The live version of `name`, or the one that `name@2` names, loaded."""
        with self.record.read() as db:
            version = find_version(db, name)
        return version, self.shelf.model(version.id)


async def _context(request: HTTPConnection) -> Context:
    context: Context = request.app.state.context
    return context


Gateway = Annotated[Context, Depends(_context)]
