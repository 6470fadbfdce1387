"""What a route tells the door about its entry in the audit trail.

The door finds the ids in the path, in a page and in `Location` for itself.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from starlette.requests import HTTPConnection
from starlette.types import Scope

from overread_runtime.record import Record, audit


def note(scope: Scope, ids: Iterable[str]) -> None:
    """The call showed or made these too. A stream notes each piece's ids before it yields the piece."""
    scope["about"].extend(ids)


def note_name(scope: Scope, kind: str, name: str) -> None:
    """The call's body or query named one of the `models` or `cohorts`."""
    scope.setdefault("named", []).append((kind, name))


def written(scope: Scope) -> None:
    """The route has committed this call's entry itself, with `audit.append(db, [caller.did(...)])`."""
    scope["audited"] = True


@contextmanager
def recorded(record: Record, request: HTTPConnection, status: int = 200) -> Iterator[Connection]:
    """A transaction that holds the call's entry too, so that no crash can part the change from it."""
    scope = request.scope
    with record.write() as db:
        yield db
        about = [request.path_params.get("id", ""), *scope["about"]]
        audit.append(db, [scope["caller"].did(scope["route"].name, "changed", about, status)])
    written(scope)
