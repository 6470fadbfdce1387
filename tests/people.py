"""Accounts on a running stack, and calls with their cookies."""

import secrets
from contextlib import contextmanager

import httpx

PASSWORD = "amber kettle on the ward"


def invited(stack, role, name="Test account", **reach):
    """A new person, and their link's token."""
    body = {"username": f"{role}.{secrets.token_hex(3)}", "name": name, "role": role, **reach}
    invitation = stack.http("POST", "/v1/people", json=body).json()
    return invitation["person"], invitation["path"].partition("token=")[2]


def browserlike(stack):
    return httpx.Client(base_url=stack.url, trust_env=False, verify=False, timeout=60)


@contextmanager
def signed_in(stack, role, name="Test account", **reach):
    """A client with a new person's cookie and CSRF token. Its `person` is that person."""
    person, token = invited(stack, role, name, **reach)
    with browserlike(stack) as client:
        caller = client.post("/auth/welcome", json={"token": token, "password": PASSWORD}).json()
        client.headers["X-CSRF-Token"], client.person = caller["csrf"], person
        yield client
