"""Run the real commands and the real services."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
from redis import Redis

from overread_client import Client

BIN = Path(sys.executable).parent
_redis_databases = count(1 + 32 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))


def fresh_database():
    if "TEST_POSTGRES_URL" not in os.environ:
        pytest.skip("needs PostgreSQL, Redis and MinIO: run it under .ci/servers")
    name = f"test{secrets.token_hex(6)}"
    with psycopg.connect(os.environ["TEST_POSTGRES_URL"], autocommit=True) as db:
        db.execute(f"CREATE DATABASE {name}")
    return f"{os.environ['TEST_POSTGRES_URL'].rpartition('/')[0]}/{name}"


def fresh_servers():
    """Settings for an empty database, Redis database and bucket."""
    database_url = fresh_database()
    name = database_url.rpartition("/")[2]
    redis_url = f"{os.environ['TEST_REDIS_URL']}/{next(_redis_databases)}"
    with Redis.from_url(redis_url) as redis:
        redis.flushdb()
    return {
        "OVERREAD_DATABASE_URL": database_url,
        "OVERREAD_REDIS_URL": redis_url,
        "OVERREAD_S3_URL": f"{os.environ['TEST_S3_URL']}/{name}",
    }


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


class Home:
    """The command line, on a home folder of its own. No Redis server is on its PATH."""

    def __init__(self, path, **settings):
        self.path = path
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("OVERREAD_")}
        self.env = {**inherited, "PATH": str(BIN), "OVERREAD_HOME": str(path), **settings}

    def start(self, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        command = [BIN / "overread", *map(str, arguments)]
        return subprocess.Popen(command, env=self.env, stdout=stdout, stderr=stderr, text=True)

    def run(self, *arguments, status=0):
        command = [BIN / "overread", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=180)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, status=0):
        return [json.loads(line) for line in self.run(*arguments, "--json", status=status).stdout.splitlines()]

    def processes(self, named=""):
        """The live processes that run on this home."""
        home = str(self.path)
        return [
            process
            for process in psutil.process_iter(["environ", "cmdline"])
            if (process.info["environ"] or {}).get("OVERREAD_HOME") == home
            and named in " ".join(process.info["cmdline"] or [])
        ]


class Stack(Home):
    def up(self, port=0):
        with self.log.open("a") as log:
            self.supervisor = self.start("up", "--port", port, stderr=log)
        with self.supervisor.stdout as output:
            line, self.way_in = output.readline(), output.readline()
        assert "ready at" in line, self.log.read_text()
        self.url = line.split()[4]

    @property
    def log(self):
        return self.path / "up.log"

    def key(self, role, **limits):
        return self.http("POST", "/v1/keys", json={"name": role, "role": role, **limits}).json()["key"]

    @cached_property
    def admin_key(self):
        return self.run("keys", "create", "--role", "admin").stdout.strip()

    def client(self):
        return Client(self.url, self.admin_key, ca=self.env.get("OVERREAD_TLS_CA"))

    def http(self, method, path, key=None, headers=None, **request):
        headers = {"Authorization": f"Bearer {key or self.admin_key}", **(headers or {})}
        return httpx.request(
            method, self.url + path, headers=headers, timeout=60, trust_env=False, verify=False, **request
        )


@contextmanager
def running_stack(path, kind, port=0, **settings):
    settings = {"OVERREAD_DICOM_ADDRESS": "127.0.0.1:0", "OVERREAD_DICOM_QUIET_S": "0.2", **settings}
    stack = Stack(path, **(fresh_servers() if kind == "servers" else {}), **settings)
    stack.up(port)
    try:
        yield stack
    finally:
        stack.supervisor.terminate()
        stack.supervisor.wait(30)
