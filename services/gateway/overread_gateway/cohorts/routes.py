from itertools import islice

from fastapi import APIRouter, Request, Response
from sqlalchemy import delete, or_, select
from starlette.concurrency import run_in_threadpool

from overread.errors import WrongCall
from overread.results import Status
from overread_client import schemas as s
from overread_gateway import bodies
from overread_gateway.access import Calling, among, authorize
from overread_gateway.audit.notes import note, note_name
from overread_gateway.cohorts import importing, queries
from overread_gateway.context import Gateway
from overread_gateway.paging import Paged
from overread_gateway.paths import Id, Name
from overread_runtime.record.database import NotFound
from overread_runtime.record.schema import cases, cohorts, members
from overread_runtime.roles import Action

router = APIRouter(tags=["cohorts"])
VIEW, ADD, TRAIN = ([authorize(action)] for action in (Action.VIEW_CASES, Action.ADD_CASES, Action.TRAIN))


@router.post(
    "/cohorts",
    status_code=201,
    dependencies=[authorize(Action.TRAIN, minds_reach=True)],
    responses={200: {"model": s.Cohort}},
)
def create_cohort(
    body: s.NewCohort, gateway: Gateway, caller: Calling, request: Request, response: Response
) -> s.Cohort:
    """Create a cohort. If it exists with this modality, the answer is 200 and given options replace its own."""
    note_name(request.scope, "cohorts", body.name)
    caller.need_cohort(body.name)
    if not importing.create_cohort(gateway.record, body):
        response.status_code = 200
    return get_cohort(body.name, gateway)


@router.get("/cohorts", dependencies=[authorize(Action.VIEW_CASES, minds_reach=True)])
def list_cohorts(gateway: Gateway, caller: Calling, paging: Paged) -> s.Page[s.Cohort]:
    query = select(cohorts).where(among(cohorts.c.name, caller.cohorts))
    with gateway.record.read() as db:
        return paging.page(db, query, lambda rows: [queries.present_cohort(db, row) for row in rows])


@router.get("/cohorts/{name}", dependencies=VIEW)
def get_cohort(name: Name, gateway: Gateway) -> s.Cohort:
    with gateway.record.read() as db:
        return queries.present_cohort(db, queries.find_cohort(db, name))


@router.get("/cohorts/{name}/cases", dependencies=VIEW)
def list_cases(
    name: Name,
    gateway: Gateway,
    paging: Paged,
    status: Status | None = None,
    label: str | None = None,
    excluded: bool | None = None,
    search: str = "",
) -> s.Page[s.Case]:
    """`search` is any part of a case's source or its patient's id."""
    with gateway.record.read() as db:
        query = queries.members_of(queries.find_cohort(db, name).id)
        for column, wanted in ((cases.c.status, status), (members.c.label, label), (members.c.excluded, excluded)):
            query = query if wanted is None else query.where(column == wanted)
        if search:
            query = query.where(or_(*(c.icontains(search, autoescape=True) for c in (cases.c.source, cases.c.patient))))
        return paging.page(db, query, lambda rows: queries.present_cases(db, rows))


@router.post(
    "/cohorts/{name}/cases",
    status_code=201,
    dependencies=ADD,
    openapi_extra=bodies.documented(s.Membership, s.LabelledRow),
)
async def add_case(name: Name, gateway: Gateway, request: Request) -> s.Case:
    """Add one labelled case, as files or as a row. Files are measured in the background."""
    if not bodies.is_form(request):
        row = await bodies.json_body(request, s.LabelledRow)
        added = await run_in_threadpool(importing.add_row, gateway, name, row)
    else:
        async with bodies.form_body(request, s.Membership) as (about, files):
            [added] = await run_in_threadpool(importing.add_files, gateway, name, [(about, files)])
    note(request.scope, [added.id])
    return added


@router.post(
    "/cohorts/{name}/cases/batch", status_code=201, dependencies=ADD, openapi_extra=bodies.documented(s.Memberships)
)
async def add_cases(name: Name, gateway: Gateway, request: Request) -> s.Cases:
    """Add many labelled cases at once, which costs far less than one by one. Each takes the next of the files."""
    async with bodies.form_body(request, s.Memberships) as (form, files):
        described, rest = bodies.parsed(s.Members, form.cases).root, iter(files)
        if (wanted := sum(each.files for each in described)) != len(files):
            raise WrongCall(f"The cases take {wanted} files, and {len(files)} were sent.")
        sent = [(each, list(islice(rest, each.files))) for each in described]
        added = await run_in_threadpool(importing.add_files, gateway, name, sent)
    note(request.scope, [case.id for case in added])
    return s.Cases(items=added)


@router.post("/cohorts/{name}/tables", dependencies=ADD, openapi_extra=bodies.documented(s.TableColumns))
async def add_tables(name: Name, gateway: Gateway, request: Request) -> s.Import:
    """Add each labelled row of CSV, TSV or Excel files. Sending them again adds nothing."""
    async with bodies.form_body(request, s.TableColumns) as (columns, uploads):
        files = [await bodies.in_memory(upload) for upload in uploads]
        added = await run_in_threadpool(importing.add_tables, gateway, name, columns, files)
    note(request.scope, added.cases)
    return added


@router.patch("/cohorts/{name}/cases/{id}", dependencies=TRAIN)
def change_case(name: Name, id: Id, body: s.MemberChange, gateway: Gateway) -> s.Case:
    """Relabel a case, or exclude it. Models that were trained on it stay as they are."""
    return importing.change_member(gateway.record, name, id, body)


@router.delete("/cohorts/{name}/cases/{id}", status_code=204, dependencies=TRAIN)
def remove_case(name: Name, id: Id, gateway: Gateway) -> None:
    """Take a case out of a cohort. It stays in the record, and in the models that were trained on it."""
    with gateway.record.write() as db:
        its_place = (members.c.cohort_id == queries.find_cohort(db, name).id, members.c.case_id == id)
        if not db.execute(delete(members).where(*its_place)).rowcount:
            raise NotFound(f"The cohort {name!r} has no case {id}.")


@router.get("/cases/{id}", dependencies=VIEW)
def get_case(id: Id, gateway: Gateway) -> s.Case:
    with gateway.record.read() as db:
        return queries.present_cases(db, [queries.find_case(db, id)])[0]
