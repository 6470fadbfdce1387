"""Fit the gateway with readiness, metrics and traces."""

import time
from functools import cache, partial
from typing import TYPE_CHECKING

from fastapi import FastAPI
from fastapi.telemetry import TelemetryConfig

from overread.errors import OverreadError
from overread_gateway.context import Context
from overread_gateway.dicom.station import Station
from overread_gateway.metering import Metering, Tally
from overread_runtime.checks import checks_of
from overread_runtime.checkup import Checkup

if TYPE_CHECKING:
    from overread_gateway.metrics import Metrics

# FastAPI's own would export paths, queries and exceptions' messages, all of which can name a patient.
NO_TELEMETRY = TelemetryConfig(tracing=False, metrics=False, logs=False, auto_configure=False)


def _listens(station: Station) -> bool | None:
    if station.problem:
        raise OverreadError(station.problem)
    return True if station.address else None


def observe(app: FastAPI, gateway: Context) -> None:
    """Call it after all other middleware is added, so that every request is counted."""
    checks = checks_of(gateway.settings, lambda: gateway.record, lambda: gateway.store)
    checks |= {"classify": gateway.classifying.is_up, "dicom": partial(_listens, app.state.station)}
    checkup = Checkup(gateway.settings, checks, since=time.time())
    tally = Tally()

    @cache
    def metrics() -> "Metrics":
        from overread_gateway.metrics import Metrics

        return Metrics(checkup, gateway.record, tally)

    app.state.checkup, app.state.metrics = checkup, metrics
    app.add_middleware(Metering, tally=tally)
    if address := gateway.settings.metrics_address:
        metrics().serve(address)
