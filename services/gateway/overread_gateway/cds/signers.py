"""What the door needs of CDS Hooks: a health record signs each call with a JWT, in place of a key."""

import asyncio

from starlette.types import Scope

from overread_runtime.record.keys import Caller


def is_signed_call(path: str, token: str) -> bool:
    return "." in token and (path == "/cds-services" or path.startswith("/cds-services/"))


async def find_signer(scope: Scope, token: str) -> Caller:
    def find() -> Caller:
        from overread_gateway.cds.tokens import signed_caller  # slow to import

        return signed_caller(scope["app"].state.context.record, token, scope["path"])

    return await asyncio.to_thread(find)
