"""Put the gateway together."""

import asyncio
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning

from overread.heap import settle_heap
from overread.results import NOTICE
from overread_gateway import artifacts, capture, health, jobs, modalities, pictures, problems
from overread_gateway.accounts import routes as accounts
from overread_gateway.admin import keys, people, system
from overread_gateway.annotations import routes as annotations
from overread_gateway.audit import routes as audit
from overread_gateway.audit.keeping import Upkeep
from overread_gateway.cds import callers
from overread_gateway.cds import routes as cds
from overread_gateway.cohorts import routes as cohorts
from overread_gateway.console import routes as console
from overread_gateway.context import Context
from overread_gateway.deliveries import routes as deliveries
from overread_gateway.deliveries.courier import Courier
from overread_gateway.dicom import routes as dicom
from overread_gateway.dicom import setup as dicom_setup
from overread_gateway.dicom.station import Station
from overread_gateway.door import Door
from overread_gateway.erasure import routes as erasure
from overread_gateway.fhir import routes as fhir
from overread_gateway.models import routes as models
from overread_gateway.observing import NO_TELEMETRY, observe
from overread_gateway.openapi import describe
from overread_gateway.previews import routes as previews
from overread_gateway.readings import routes as readings
from overread_gateway.readings.shortcut import Shortcut
from overread_gateway.single_sign_on import routes as single_sign_on
from overread_gateway.sweeper import Sweeper
from overread_gateway.worklist import routes as worklist
from overread_runtime import tracing


def create_app() -> FastAPI:
    # FastAPI silences this itself while it wraps a body in a field, but objects are built later, on first use.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    context = Context()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        context.keeper.start()
        loops = (
            Sweeper(context.record, context.queues).serve(),
            health.watch_forever(app.state.checkup),
            context.waiters.listen(),
            Upkeep(context.record, context.trail).serve(),
            Courier(context).serve(),
            app.state.station.serve(),
        )
        tasks = [asyncio.create_task(loop) for loop in loops]
        settle_heap()
        yield
        context.keeper.stop()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=2)  # for their last words
        await context.line.close()
        tracing.flush()

    app = FastAPI(
        title="Overread",
        version=version("overread"),
        description=f"Train models on confirmed cases, and get ranked candidates for new ones. {NOTICE}",
        lifespan=lifespan,
        docs_url=None,  # FastAPI's pages load their scripts from the internet
        redoc_url=None,
        telemetry=NO_TELEMETRY,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    app.state.station = Station(context)
    app.include_router(health.router)
    clinical = (
        readings,
        worklist,
        models,
        cohorts,
        previews,
        annotations,
        jobs,
        artifacts,
        pictures,
        modalities,
        capture,
        fhir,
        cds,
        dicom,
        dicom_setup,
    )
    for feature in (*clinical, people, keys, audit, deliveries, callers, erasure, system):
        app.include_router(feature.router, prefix="/v1", responses=problems.DOCUMENTED)
    for feature in (accounts, single_sign_on):
        app.include_router(feature.router, prefix="/auth", responses=problems.DOCUMENTED)
    app.include_router(system.metrics_router, responses=problems.DOCUMENTED)
    app.include_router(cds.services, responses=problems.DOCUMENTED)
    app.include_router(console.router)
    problems.install(app)
    app.add_middleware(Shortcut, whole=app)
    app.add_middleware(Door, record=context.record, settings=context.settings, trail=context.trail)
    observe(app, context)
    describe(app)
    return app
