"""Ask the classify service, and turn its answers into findings."""

import json
from typing import Any

from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from overread.arrays import Array
from overread.plan import Judging
from overread_runtime import tls, tracing
from overread_runtime.packing import MESSAGE_LIMITS, pack_matrix, unpack_answers
from overread_runtime.settings import Settings
from overread_runtime.shelf import Shelf
from overread_runtime.stubs.classify_pb2 import AnswerRequest
from overread_runtime.stubs.classify_pb2_grpc import ClassifyStub

DEADLINE_S = 30
SECRET = "overread-secret"  # the metadata that `Read` needs

_RETRY = {
    "maxAttempts": 5,
    "initialBackoff": "0.1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
# By default gRPC would send every call to the first address of a name.
_SERVICE = {"loadBalancingConfig": [{"round_robin": {}}], "methodConfig": [{"name": [{}], "retryPolicy": _RETRY}]}
_CHANNEL_OPTIONS = [
    *MESSAGE_LIMITS,
    ("grpc.enable_http_proxy", 0),
    # A restarted server is back within a second or two; gRPC would back off for up to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),  # not 30 s, in which all replicas may have been replaced
    ("grpc.service_config", json.dumps(_SERVICE)),
]


def channels(settings: Settings, module: Any = None) -> dict[str, Any]:
    """By kind of classifier, and under "" for all others. `module` may be `grpc.aio`."""
    addresses = {"": settings.classify_address, **settings.classify_addresses}
    return {kind: tls.channel(at, _CHANNEL_OPTIONS, settings, module) for kind, at in addresses.items()}


class Classifying:
    def __init__(self, settings: Settings, shelf: Shelf) -> None:
        self._shelf, self._channels = shelf, channels(settings)
        self._stubs = {kind: ClassifyStub(channel) for kind, channel in self._channels.items()}

    def findings(self, model_id: str, X: Array, judging: Judging) -> list[dict[str, Any]]:
        """For each row of `X`, the fields of its reading."""
        model = self._shelf.model(model_id)
        stub = self._stubs.get(model.summary.classifier, self._stubs[""])
        request = AnswerRequest(model_id=model_id, inputs=pack_matrix(X), **judging.model_dump())
        carried = tuple(tracing.carried().items())
        answers = unpack_answers(stub.Answer(request, timeout=DEADLINE_S, metadata=carried, wait_for_ready=True))
        return list(model.findings(X, answers, self._shelf.cases(model_id).__getitem__))

    def is_up(self) -> bool:
        checks = (HealthStub(channel).Check for channel in self._channels.values())
        return all(check(HealthCheckRequest(), timeout=1).status == 1 for check in checks)
