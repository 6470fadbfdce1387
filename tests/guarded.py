"""A stack as a hospital runs it: TLS from its own authority on every port, and single sign-on."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import trustme

from tests.stacks import running_stack

GROUPS = {
    "it": "admin",
    "ward": "clinician",
    "eyes": {"role": "clinician", "models": ["fundus"]},
    "labs": {"role": "clinician", "models": ["labs"], "cohorts": ["labs"]},
}


def certify(authority, folder, *names):
    certificate = authority.issue_cert(*names)
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _identity_provider():
    command = [sys.executable, Path(__file__).with_name("identity_provider.py")]
    env = {**os.environ, "AUTHLIB_INSECURE_TRANSPORT": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}"
            with httpx.Client(base_url=url, trust_env=False, verify=False) as provider:
                yield provider
        finally:
            process.terminate()


@contextmanager
def guarded_stack(path):
    authority, port = trustme.CA(), _free_port()
    authority.cert_pem.write_to_path(path / "ca.pem")
    certify(authority, path, "localhost")
    with _identity_provider() as provider:
        way_back = f"https://127.0.0.1:{port}/auth/oidc/callback"
        client = provider.post("/oauth2/clients", json={"redirect_uris": [way_back]}).json()
        settings = {
            "TLS_CERT": path / "cert.pem", "TLS_KEY": path / "key.pem", "TLS_CA": path / "ca.pem",
            "TLS_CLIENT_CA": path / "ca.pem", "TLS_NAME": "localhost",
            "CLASSIFY_ADDRESS": f"127.0.0.1:{_free_port()}", "CAPTURE_ADDRESS": f"127.0.0.1:{_free_port()}",
            "OIDC_ISSUER": provider.base_url, "OIDC_ROLES": json.dumps(GROUPS),
            "OIDC_CLIENT_ID": client["client_id"], "OIDC_CLIENT_SECRET": client["client_secret"],
        }  # fmt: skip
        named = {f"OVERREAD_{name}": str(value) for name, value in settings.items()}
        with running_stack(path, "embedded", port, **named) as stack:
            stack.authority, stack.provider = authority, provider
            yield stack
