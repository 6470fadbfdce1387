"""How each store and service is asked whether it is up."""

from collections.abc import Callable
from functools import partial

from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from sqlalchemy import Connection

from overread_runtime import tls
from overread_runtime.checkup import DEADLINE_S, Check
from overread_runtime.heartbeats import living_workers
from overread_runtime.queues import Queues
from overread_runtime.record import Record, counts
from overread_runtime.settings import Settings
from overread_runtime.stores import Store


def checks_of(settings: Settings, record: Callable[[], Record], store: Callable[[], Store]) -> dict[str, Check]:
    """The record and the store are opened inside their checks, since that can fail too."""

    def counted(count: Callable[[Connection], object]) -> object:
        with record().read() as db:
            return count(db)

    checks: dict[str, Check] = {
        "record": partial(counted, counts.queues),
        "deliveries": partial(counted, counts.backlogs),
        "store": lambda: store().is_up(),
        "redis": partial(living_workers, Queues(settings.redis_url).redis),
        "classify": partial(_serving, settings, settings.classify_address, *settings.classify_addresses.values()),
    }
    if "capture" in settings.always_on:
        checks["capture"] = partial(_serving, settings, settings.capture_address)
    return checks


def _serving(settings: Settings, *addresses: str) -> bool:
    for address in addresses:
        with tls.channel(address, [("grpc.enable_http_proxy", 0)], settings) as channel:
            if HealthStub(channel).Check(HealthCheckRequest(), DEADLINE_S).status != HealthCheckResponse.SERVING:
                return False
    return True
