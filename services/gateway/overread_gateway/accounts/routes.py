from fastapi import APIRouter, Request, Response
from sqlalchemy import select, update

from overread.errors import WrongCall
from overread_client import administration as a
from overread_gateway.access import authorize
from overread_gateway.accounts import signing_in
from overread_gateway.accounts.cookies import csrf_token, set_cookie
from overread_gateway.accounts.turns import in_turns
from overread_gateway.audit.notes import note
from overread_gateway.context import Context, Gateway
from overread_runtime.record.keys import digest, find_callers, revoke_key
from overread_runtime.record.schema import keys, people
from overread_runtime.roles import ROLES, Action

router = APIRouter(tags=["accounts"])
OWN = [authorize(Action.USE_OWN_ACCOUNT, minds_reach=True)]
HASHING = [in_turns(2)]  # a flood of sign-ins must leave the other cores to the readings


@router.post("/sign-in", dependencies=HASHING)
def sign_in(body: a.Credentials, gateway: Gateway, request: Request, response: Response) -> a.Caller:
    """The answer sets a cookie, which stands in for a key."""
    with gateway.record.read() as db:
        note(request.scope, db.scalars(select(people.c.id).where(people.c.username == body.username.casefold())))
    key = signing_in.sign_in(gateway.record, gateway.settings, body.username, body.password)
    return signed_in(gateway, request, response, key)


@router.post("/invitation")
def look_at_invitation(body: a.Token, gateway: Gateway) -> a.Invited:
    return signing_in.invited(gateway.record, body.token)


@router.post("/welcome", dependencies=HASHING)
def accept_invitation(body: a.Welcome, gateway: Gateway, request: Request, response: Response) -> a.Caller:
    """Choose a password with a one-time link's token, and sign in."""
    return signed_in(gateway, request, response, signing_in.welcome(gateway.record, gateway.settings, body))


@router.get("/me", dependencies=OWN)
def who_am_i(gateway: Gateway, request: Request) -> a.Caller:
    return _caller(gateway, request.scope["key"])


@router.post("/renew", dependencies=OWN)
def renew_sign_in(gateway: Gateway, request: Request) -> a.Caller:
    """Say that the person is still there. No other call keeps a sign-in alive."""
    with gateway.record.write() as db:
        signing_in.renew(db, gateway.settings, _sign_in_id(request))
    return who_am_i(gateway, request)


@router.post("/kiosk", dependencies=OWN)
def become_kiosk(gateway: Gateway, request: Request) -> a.Caller:
    """Lower this sign-in to the role `kiosk` for good, before a patient is left with it."""
    with gateway.record.write() as db:
        db.execute(update(keys).where(keys.c.id == _sign_in_id(request)).values(role="kiosk"))
    return who_am_i(gateway, request)


@router.put("/password", dependencies=[*OWN, *HASHING])
def change_password(body: a.NewPassword, gateway: Gateway, request: Request, response: Response) -> a.Caller:
    """It ends the person's other sign-ins."""
    _sign_in_id(request)
    username = who_am_i(gateway, request).username or ""
    key = signing_in.change_password(gateway.record, gateway.settings, username, body.old, body.new)
    return signed_in(gateway, request, response, key)


@router.post("/sign-out", status_code=204, dependencies=OWN)
def sign_out(gateway: Gateway, request: Request, response: Response) -> None:
    with gateway.record.write() as db:
        revoke_key(db, _sign_in_id(request))
    set_cookie(request, response, None)


def _sign_in_id(request: Request) -> str:
    if request.scope["caller"].person_id is None:
        raise WrongCall("This is for a person who has signed in, not for an API key.")
    return str(request.scope["caller"].id)


def signed_in(gateway: Context, request: Request, response: Response, key: str) -> a.Caller:
    set_cookie(request, response, key)
    with gateway.record.read() as db:
        request.scope["caller"] = find_callers(db, [key])[key]  # for the audit trail
    return _caller(gateway, key)


def _caller(gateway: Context, key: str) -> a.Caller:
    query = select(keys, people.c.username, people.c.subject.is_not(None).label("single_sign_on")).outerjoin(
        people, people.c.id == keys.c.person_id
    )
    with gateway.record.read() as db:
        row = db.execute(query.where(keys.c.sha256 == digest(key))).one()
    return a.Caller(**row._asdict(), may=sorted(ROLES[row.role]), csrf=csrf_token(key))
