"""The routes by which an admin names callers and rules."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from sqlalchemy import Table, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError
from starlette.concurrency import run_in_threadpool

from overread.errors import WrongCall
from overread_client import dicom as d
from overread_gateway.access import authorize
from overread_gateway.context import Context, Gateway
from overread_gateway.dicom.queries import all_callers, all_rules
from overread_gateway.dicom.station import Station
from overread_runtime.record.database import Conflict, NotFound
from overread_runtime.record.schema import dicom_callers, dicom_rules, new_id
from overread_runtime.roles import Action

MAX_NAMED = 1000  # callers, and rules

router = APIRouter(prefix="/dicom", tags=["dicom"], dependencies=[authorize(Action.ADMINISTER)])

_NAMES = {dicom_callers: dicom_callers.c.ae_title, dicom_rules: dicom_rules.c.name}


@router.get("")
async def get_dicom(gateway: Gateway, request: Request) -> d.DicomSetup:
    """The callers, the rules, and whether this gateway listens."""
    station: Station = request.app.state.station
    await station.glance()

    def read() -> d.DicomSetup:
        with gateway.record.read() as db:
            return d.DicomSetup(
                ae_title=gateway.settings.dicom_ae_title, tls=bool(gateway.settings.dicom_tls_cert),
                listening=station.address, problem=station.problem, callers=all_callers(db), rules=all_rules(db),
            )  # fmt: skip

    return await run_in_threadpool(read)


@router.post("/callers")
async def name_dicom_caller(body: d.DicomCaller, gateway: Gateway, request: Request) -> d.DicomSetup:
    """Let an application entity send, or change its hosts. The first one opens the port."""
    await run_in_threadpool(_put, gateway, dicom_callers, body.ae_title, hosts=list(map(str, body.hosts)))
    return await get_dicom(gateway, request)


@router.delete("/callers/{ae_title:path}", status_code=204)
async def remove_dicom_caller(
    ae_title: Annotated[str, Path(examples=["PACS"])], gateway: Gateway, request: Request
) -> None:
    """Its next instance is refused. With the last caller, the port closes."""
    await run_in_threadpool(_remove, gateway, dicom_callers, ae_title)
    await request.app.state.station.glance()


@router.post("/rules")
def set_dicom_rule(body: d.DicomRule, gateway: Gateway) -> d.DicomRule:
    """Add a rule, or replace the one of that name."""
    from overread_gateway.dicom.rules import as_spelt

    if not body.match:
        raise WrongCall("A rule must match at least one tag, such as Modality.")
    version, model = gateway.find_model(body.model)
    if model.modality.takes_rows:
        raise WrongCall(f"{version.label} reads rows of numbers, not images.")
    spelt = {side: {as_spelt(tag): each for tag, each in getattr(body, side).items()} for side in ("match", "unless")}
    rule = body.model_copy(update=spelt)
    _put(gateway, dicom_rules, rule.name, rule=rule.model_dump())
    return rule


@router.delete("/rules/{rule}", status_code=204)
def remove_dicom_rule(rule: Annotated[str, Path(examples=["t1"])], gateway: Gateway) -> None:
    _remove(gateway, dicom_rules, rule)


def _put(gateway: Context, table: Table, name: str, **values: object) -> None:
    try:
        with gateway.record.write() as db:
            if not db.execute(update(table).where(_NAMES[table] == name).values(values)).rowcount:
                if db.execute(select(func.count()).select_from(table)).scalar_one() >= MAX_NAMED:
                    raise Conflict(f"There are {MAX_NAMED:,} already. Remove one.")
                db.execute(insert(table), {"id": new_id(), _NAMES[table].name: name, **values})
    except IntegrityError:
        raise Conflict(f"{name} has just been added by someone else.") from None


def _remove(gateway: Context, table: Table, name: str) -> None:
    with gateway.record.write() as db:
        if not db.execute(delete(table).where(_NAMES[table] == name)).rowcount:
            raise NotFound(f"There is no {name!r}. `overread dicom show` lists the callers and the rules.")
