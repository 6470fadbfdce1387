"""Files that no row owns, as when a process was killed between storing one and committing it."""

import re
import time
from itertools import islice

from sqlalchemy import func, select

from overread_gateway.erasure import ledger
from overread_runtime.artifacts import UNOWNED_S
from overread_runtime.backends import Backends
from overread_runtime.record import site
from overread_runtime.record.schema import artifacts, cases, created, erasures

GRACE_S = UNOWNED_S  # a younger file may still get its owner

_OURS = re.compile("[0-9a-f]{32}")
_AT_ONCE = 2000


def collect(backends: Backends, before: float) -> list[str]:
    """Delete those that were stored `before` a time, and give warnings of any that must stay."""
    with backends.record.read() as db:
        mark = site.installation(db)
        born = created(min(mark, db.scalar(select(func.min(cases.c.id))) or mark))
    if others := ledger.beside_the_artifacts(backends).marks() - {mark}:
        return [
            "Files with no owner were not looked for, since another installation has used this store. If it is gone, "
            f"delete its mark, installation-{min(others)}, from the bucket or from the home's folder erasures."
        ]
    # What is older than the record belongs to an earlier one. A second allows for a store's coarse clock.
    listed = (e for e in backends.store.listing() if born - 1 < e.modified < before and _OURS.fullmatch(e.location))
    young = 0
    while some := {each.location: each.modified for each in islice(listed, _AT_ONCE)}:
        ripe = time.time() - GRACE_S
        with backends.record.read() as db:
            strays = some.keys() - db.scalars(select(artifacts.c.location).where(artifacts.c.location.in_(some)))
            if strays:  # an erasure deletes its own, once no backup needs them
                strays = strays.difference(*db.scalars(select(erasures.c.files).where(erasures.c.due.is_not(None))))
        backends.store.purge(location for location in strays if some[location] < ripe)
        young += sum(some[location] >= ripe for location in strays)
    return [f"{young} new files have no owner yet. Any that get none are deleted within 20 minutes."] if young else []
