"""Services, queues and workers, for people and for Prometheus."""

from fastapi import APIRouter, Request, Response

from overread_client.administration import System
from overread_gateway.access import authorize
from overread_runtime.roles import Action

router = APIRouter(tags=["admin"], dependencies=[authorize(Action.ADMINISTER)])
metrics_router = APIRouter(tags=["admin"], dependencies=[authorize(Action.ADMINISTER)])

_PROMETHEUS = "text/plain; version=0.0.4; charset=utf-8"


@router.get("/system")
def get_system(request: Request) -> System:
    """Queues are counted in the record. A worker is listed while it has been heard from in the last ten seconds."""
    system: System = request.app.state.checkup()
    return system


@metrics_router.get("/metrics", response_class=Response, responses={200: {"content": {_PROMETHEUS: {}}}})
def get_metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    return Response(request.app.state.metrics().text(), media_type=_PROMETHEUS)
