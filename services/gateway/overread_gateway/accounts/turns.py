"""Slow work that a stranger can ask for takes turns. Calls wait on the event loop, and hold no thread meanwhile."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from fastapi import Depends


def in_turns(at_once: int) -> Any:
    """A dependency. The routes that share it share the turns."""
    turns = asyncio.Semaphore(at_once)

    async def wait() -> AsyncIterator[None]:
        async with turns:
            yield

    return Depends(wait, scope="function")
