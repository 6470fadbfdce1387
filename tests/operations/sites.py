"""Run containers' commands as processes, with nothing changed but their addresses and their paths."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import grpc
import httpx
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.operations.definitions import program
from tests.stacks import BIN, until

STORES = ("postgres", "redis", "minio")
PORTS = (8750, 8751, 8752, 9464, 11112, 5432, 6379, 9000)


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Site:
    """TEST_IMAGE_BIN runs Overread from another environment, such as one that the Dockerfile's steps have made."""

    def __init__(self, containers):
        self.containers = {each.name: each for each in containers}
        self.ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.url, self.processes = f"http://127.0.0.1:{self.ports[8750]}", {}
        found = {str(Path(program(name)).parent) for name in ("initdb", "redis-server", "minio")}
        self._path = os.pathsep.join([os.environ.get("TEST_IMAGE_BIN", str(BIN)), *found, "/usr/bin", "/bin"])

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="site-"))
        self.folder.chmod(0o755)  # pytest's folders are closed to the user that runs PostgreSQL
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.send_signal(signal.SIGQUIT if process.args[0] == "postgres" else signal.SIGKILL)
        for process in self.processes.values():
            process.wait()
        shutil.rmtree(self.folder)

    def up(self, migrate_first):
        """Compose runs the migration before the services, and Kubernetes beside them."""
        self.start(*STORES)
        self.start("migrate", wait=migrate_first)
        self.start(*(name for name in self.containers if name not in self.processes))
        self._wait("migrate")

    def start(self, *names, wait=True, **settings):
        for name in names:
            container = self.containers[name]
            command, user = self._as_its_image_would(container)
            with (self.folder / f"{name}.log").open("ab") as log:
                options = self._options(container, **settings) | user
                self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, **options)
        for name in names if wait else ():
            self._wait(name)

    def _wait(self, name):
        process = self.processes[name]
        if name == "migrate":
            assert process.wait(100) == 0, self.log(name)
        else:
            until(lambda: process.poll() is not None or self.is_well(name), 100)
            assert process.poll() is None, self.log(name)

    def exec(self, name, *command):
        """As `docker compose exec` and `kubectl exec` do."""
        container = self.containers[name]
        words = [self._local(word, container) for word in command]
        if words[0] == "redis-cli":
            words[1:1] = ["-p", str(self.ports[6379])]
        return subprocess.run(words, capture_output=True, text=True, timeout=100, **self._options(container))

    def is_well(self, name):
        with suppress(OSError, httpx.TransportError, grpc.RpcError):
            return all(self._passes(name, probe) for probe in self.containers[name].probes)
        return False

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def lines(self, name):
        return [json.loads(line) for line in self.log(name).splitlines()]

    def setting(self, name, variable):
        return self._options(self.containers[name])["env"][variable]

    def _passes(self, name, probe):
        match probe:
            case {"exec": {"command": command}}:
                return self.exec(name, *command).returncode == 0
            case {"httpGet": {"port": port, "path": path}}:
                return httpx.get(f"http://127.0.0.1:{self.ports[port]}{path}", trust_env=False, verify=False).is_success
            case {"grpc": {"port": port}}:
                with grpc.insecure_channel(f"127.0.0.1:{self.ports[port]}", [("grpc.enable_http_proxy", 0)]) as channel:
                    return HealthStub(channel).Check(HealthCheckRequest(), 5).status == HealthCheckResponse.SERVING
        with socket.create_connection(("127.0.0.1", self.ports[probe["tcpSocket"]["port"]])):
            return True

    def _options(self, container, **settings):
        env = {"PGPORT": "5432"} if container.name in STORES else {"TMPDIR": "/tmp"}
        env = {name: self._local(value, container) for name, value in (env | container.env).items() if name != "PATH"}
        return {"env": env | settings | {"PATH": self._path}, "cwd": self.folder, "stdin": subprocess.DEVNULL}

    def _local(self, text, container):
        """A host must be one of the site's, and a path must be on one of the container's volumes."""
        ports = "|".join(map(str, PORTS))
        hosts = "|".join([*self.containers, r"0\.0\.0\.0", r"127\.0\.0\.1", "localhost"])

        def path(found):
            [mount] = [each for each in container.mounts if Path(found[0]).is_relative_to(each)]
            return str(self.volume(container.mounts[mount])) + found[0].removeprefix(mount)

        text = re.sub(r"(?<![\w/])/(tmp|var|data|etc)\b[\w/.]*", path, text)
        text = re.sub(rf"\b({hosts})(\.overread\.svc)?(?=[:/]({ports})\b)|^0\.0\.0\.0$", "127.0.0.1", text)
        assert not re.search(rf"(?<!127\.0\.0\.1)(?<!example\.org):({ports})\b", text), text
        return re.sub(
            rf"(^|(?<=127\.0\.0\.1[:/]))({ports})\b(?=$|\W)", lambda port: str(self.ports[int(port[2])]), text
        )

    def volume(self, name):
        """One that is bound from the host has its path for a name."""
        if not (path := self.folder / "volumes" / name).exists():
            path.mkdir(parents=True)
        return path

    def _as_its_image_would(self, container):
        """The stores' images have entry points, and listen on their usual ports. Gives the command and its user."""
        command = [self._local(word, container) for word in container.command]
        match container.name:
            case "minio":
                return ["minio", *command], {}
            case "redis":
                return [*command, "--bind", "127.0.0.1", "--port", str(self.ports[6379])], {}
            case "postgres":
                data, user = Path(self._local("/var/lib/postgresql/data", container)), {}
                if os.geteuid() == 0:
                    shutil.chown(data.parent, "nobody")
                    user = {"user": "nobody"}
                name, password = container.env["POSTGRES_USER"], data.with_name("password")
                password.write_text(container.env["POSTGRES_PASSWORD"])
                options = self._options(container) | user | {"stdin": None, "check": True, "capture_output": True}
                initdb = ["initdb", "--no-sync", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", password, "-U", name]
                subprocess.run([*initdb, data], **options)
                single = ["postgres", "--single", "-F", "-D", data, "postgres"]
                subprocess.run(single, input=f"CREATE DATABASE {name}".encode(), **options)
                return [*command, "-D", data, "-h", "127.0.0.1", "-k", ""], user
        return command, {}
