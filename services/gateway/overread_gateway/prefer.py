"""The `Prefer: wait` header (RFC 7240)."""

import re
from functools import lru_cache
from typing import Annotated

from fastapi import Header

MAX_WAIT_S = 300

Prefer = Annotated[str, Header(description=f"`wait=SECONDS`, up to {MAX_WAIT_S}.", examples=["wait=10"])]


@lru_cache
def wait_s(prefer: str) -> float | None:
    wait = re.search(r'\bwait\s*=\s*"?([0-9]+(\.[0-9]+)?)', prefer, re.IGNORECASE)
    return min(float(wait[1]), MAX_WAIT_S) if wait else None
