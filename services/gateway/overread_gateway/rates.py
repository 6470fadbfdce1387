"""Rate limits. A minute's calls may come at once, and the allowance then refills evenly."""

import asyncio
import math
import time
from contextlib import suppress
from ipaddress import IPv6Address, ip_address

from fastapi import HTTPException
from redis import RedisError
from redis.asyncio import Redis
from starlette.types import Scope

from overread_runtime.rates import Allowances
from overread_runtime.record.keys import Caller
from overread_runtime.settings import Settings

_MINUTE = 60
_REDIS_S, _WITHOUT_REDIS_S = 1, 5


class Rates:
    """Each gateway counts the default limits for itself. They share the count of a key that has a limit of its own."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._here = settings, Allowances(_MINUTE)
        self._redis, self._redis_after = Redis.from_url(settings.redis_url), 0.0

    async def charge(self, caller: Caller) -> None:
        rate = caller.rate or self._settings.rate_limit
        wait_s = self._here.spend(caller.person_id or caller.id, _MINUTE / rate)
        if caller.rate and not wait_s and time.monotonic() > self._redis_after:
            try:
                wait_s = await asyncio.wait_for(self._spend_everywhere(caller.id, _MINUTE / rate), _REDIS_S)
            except (RedisError, OSError):
                self._redis_after = time.monotonic() + _WITHOUT_REDIS_S
        if wait_s:
            raise too_many(f"This key's calls are limited to {rate:,} a minute.", wait_s)

    def charge_stranger(self, scope: Scope, calls: int = 1) -> HTTPException | None:
        """The refusal, if the address has used up its allowance. Calls with a valid key never count against that."""
        wait_s = self._here.spend(_network(scope), calls * _MINUTE / self._settings.anonymous_rate_limit)
        return too_many("Too many calls without a valid key came from this address.", wait_s) if wait_s else None

    async def close(self) -> None:
        await self._redis.aclose()

    async def _spend_everywhere(self, key_id: str, cost_s: float) -> float:
        """As `Allowances.spend`, with no script, which the stand-in for Redis cannot run."""
        name, now = f"overread:rate:{key_id}", time.time()
        steps = self._redis.pipeline()
        steps.zadd(name, {"repaid": now}, gt=True)
        steps.zincrby(name, cost_s, "repaid")
        steps.expire(name, 2 * _MINUTE)
        repaid: float = (await steps.execute())[1]
        if (wait_s := repaid - now - _MINUTE) < 1e-3:
            return 0
        await self._redis.zincrby(name, -cost_s, "repaid")
        return wait_s


def too_many(why: str, wait_s: float) -> HTTPException:
    seconds = math.ceil(wait_s)
    return HTTPException(429, f"{why} Try again in {seconds} s.", {"Retry-After": str(seconds)})


def _network(scope: Scope) -> bytes:
    """One machine can have a whole /64 of IPv6 addresses."""
    with suppress(ValueError, TypeError):
        address = ip_address(scope["client"][0])
        return (address.ipv4_mapped or address if isinstance(address, IPv6Address) else address).packed[:8]
    return b""
