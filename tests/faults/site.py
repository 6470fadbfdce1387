"""An installation on eight hosts, whose processes are started again as an orchestrator would."""

import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import psycopg
from redis import Redis

from tests.faults.network import Network
from tests.stacks import Home, until

STORES = ("postgres", "redis", "minio")
HOSTS = (*STORES, "gateway-1", "gateway-2", "classify", "workers-1", "workers-2")
_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]  # PostgreSQL refuses to run as root


class Site:
    """With `spares` there are two gateways, and two workers for each stage of a reading."""

    def __init__(self, folder, spares):
        self.folder, self.network = folder, Network(HOSTS)
        at, secret = self.network.address, secrets.token_hex(12)
        self.gateways = [f"http://{at[name]}:8750" for name in ("gateway-1", "gateway-2")[: 1 + spares]]
        self.capture = f"{at['gateway-1']}:8752"
        self.home = Home(
            folder / "home",
            OVERREAD_DATABASE_URL=f"postgresql://overread@{at['postgres']}/postgres",
            OVERREAD_REDIS_URL=f"redis://:{secret}@{at['redis']}",
            OVERREAD_S3_URL=f"http://overread:{secret}@{at['minio']}:9000/overread",
            OVERREAD_CLASSIFY_ADDRESS=f"{at['classify']}:8751",
            OVERREAD_CAPTURE_ADDRESS=self.capture,
            OVERREAD_GATEWAY_URL=self.gateways[0],
            PATH=os.environ["PATH"],
            OMP_NUM_THREADS="1",
            OPENBLAS_NUM_THREADS="1",
            OPENCV_FOR_THREADS_NUM="1",
            MINIO_ROOT_USER="overread",
            MINIO_ROOT_PASSWORD=secret,
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",
        )
        self.redis = Redis.from_url(self.home.env["OVERREAD_REDIS_URL"])
        self._commands, self._processes, self._held, self._guard = {}, {}, set(), threading.Lock()
        threading.Thread(target=self._tend, daemon=True).start()
        self._start_stores(secret)
        self.key = self.home.run("keys", "create", "--role", "admin").stdout.strip()
        for number in range(1, 2 + spares):
            self._service("gateway", f"gateway-{number}", "--host", at[f"gateway-{number}"])
            self._service("preprocess", f"workers-{number}")
            self._service("features", f"workers-{number}")
        for service, host in (("classify", "classify"), ("capture", "gateway-1"), ("train", "workers-1")):
            self._service(service, host)
        until(lambda: all(_answers(f"{url}/readyz") for url in self.gateways))

    def _start_stores(self, secret):
        data = self.folder / "postgres"
        self.folder.chmod(0o755)
        data.mkdir()
        shutil.chown(data, "nobody")
        self._add("minio", "minio", ["minio", "server", self.folder / "minio"])
        self._add("redis", "redis", ["redis-server", "--requirepass", secret, "--save", "", "--dir", self.folder])
        initdb = [*_NOBODY, "initdb", "--no-sync", "-E", "UTF8", "-U", "overread", data]
        subprocess.run(initdb, cwd="/", check=True, capture_output=True)
        (data / "pg_hba.conf").write_text("host all all samenet trust\n")
        settings = ["-h", "0.0.0.0", "-k", "", "--dynamic_shared_memory_type=mmap"]
        self._add("postgres", "postgres", [*_NOBODY, "postgres", "-D", data, *settings])
        until(lambda: subprocess.run(["pg_isready", "-q", "-h", self.network.address["postgres"]]).returncode == 0)
        until(lambda: _answers(f"http://{self.network.address['minio']}:9000/minio/health/cluster"))

    def _service(self, service, host, *arguments):
        self._add(f"{service} on {host}", host, [sys.executable, "-m", f"overread_{service}", *arguments])

    def _add(self, name, host, command):
        with self._guard:
            self._commands[name] = [*self.network.on(host), *map(str, command)]

    def _tend(self):
        while True:
            with self._guard:
                for name, command in self._commands.items():
                    process = self._processes.get(name)
                    if name not in self._held and (process is None or process.poll() is not None):
                        with (self.folder / f"{name.replace(' ', '-')}.log").open("a") as log:
                            started = subprocess.Popen(command, cwd="/", env=self.home.env, stdout=log, stderr=log)
                        self._processes[name] = started
            time.sleep(0.2)

    def named(self, kind):
        return [name for name in self._commands if name.split()[0] == kind]

    def pid(self, name):
        return self._processes[name].pid

    @contextmanager
    def killed(self, name):
        """kill -9, with all its children. It is started again when the block ends."""
        with self._guard:
            self._held.add(name)
            process = self._processes[name]
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            parent.suspend()
            for each in (*parent.children(recursive=True), parent):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()
        yield
        self._held.remove(name)

    def query(self, statement):
        with psycopg.connect(self.home.env["OVERREAD_DATABASE_URL"], connect_timeout=2) as db:
            return db.execute(statement).fetchall()


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, verify=False).is_success
    return False
