"""What the Dockerfile, the compose file and the manifests say that each container runs."""

import json
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
WORKLOADS = ("Deployment", "StatefulSet", "Job")


@dataclass
class Container:
    """`probes` are as Kubernetes writes them. `mounts` gives the volume at each path."""

    name: str
    command: list[str]
    env: dict[str, str]
    mounts: dict[str, str]
    probes: list[dict] = field(default_factory=list)


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"needs {name}: see .ci/")


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pairs(words):
    return dict(word.split("=", 1) for word in words)


def dockerfile():
    """Each stage's (instruction, arguments)."""
    text = re.sub(r"(?m)^#.*\n|\\\n", "", (ROOT / "Dockerfile").read_text())
    stages = re.split(r"(?m)^FROM .*\n", text)[1:]
    return [[tuple(line.split(" ", 1)) for line in stage.splitlines() if line] for stage in stages]


def image_env():
    return pairs(shlex.split(dict(dockerfile()[-1])["ENV"]))


def new_secrets(*arguments):
    return pairs(output(ROOT / "deploy/secrets", *arguments).split())


def compose(folder, *files, **settings):
    """The project as Compose understands it, with a new `.env` in `folder`."""
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in (new_secrets() | settings).items()))
    chosen = [word for file in ("docker-compose.yml", *files) for word in ("--file", ROOT / file)]
    command = (program("docker-compose"), "--project-directory", folder, *chosen, "config", "--format", "json")
    return json.loads(output(*command, env={}).replace("$$", "$"))


def of_compose(project):
    for name, service in project["services"].items():
        mounts = {path: f"{name}{path}" for path in service.get("tmpfs", [])}
        mounts |= {each["target"]: each.get("source", name + each["target"]) for each in service.get("volumes", [])}
        probes = []
        if check := service.get("healthcheck"):
            how, *words = check["test"]
            probes.append({"exec": {"command": words if how == "CMD" else ["sh", "-c", *words]}})
        own = image_env() if service["image"].startswith("overread") else {}
        yield Container(name, service["command"], own | service["environment"], mounts, probes)


@cache
def manifests(overlay):
    return list(yaml.load_all(output(program("kubectl"), "kustomize", ROOT / "deploy/k8s" / overlay), yaml.CSafeLoader))


def of_kind(overlay, *kinds):
    return {each["metadata"]["name"]: each for each in manifests(overlay) if each["kind"] in kinds}


def of_manifests(overlay, secret):
    sources = {name: each["data"] for name, each in of_kind(overlay, "ConfigMap").items()} | {"overread": secret}
    for name, workload in of_kind(overlay, *WORKLOADS).items():
        [spec] = workload["spec"]["template"]["spec"]["containers"]
        env = image_env() if "overread" in spec["image"] else {}
        for source in spec.get("envFrom", []):
            [reference] = source.values()
            env |= sources[reference["name"]]
        env |= {each["name"]: _value(each, spec, sources) for each in spec.get("env", [])}
        words = spec.get("command", []) + spec.get("args", [])
        command = [re.sub(r"\$\((\w+)\)", lambda found, env=env: env[found[1]], word) for word in words]
        mounts = {each["mountPath"]: f"{name}/{each['name']}" for each in spec["volumeMounts"]}
        ports = {each["name"]: each["containerPort"] for each in spec.get("ports", [])}
        probes = [_numbered(probe, ports) for key, probe in spec.items() if key.endswith("Probe")]
        yield Container(name, command, env, mounts, probes)


def _value(variable, spec, sources):
    match variable:
        case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
            return sources[name][key]
        case {"valueFrom": {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}}:
            return str(1024 * int(spec["resources"]["limits"]["memory"].removesuffix("Gi")))
    return variable["value"]


def _numbered(probe, ports):
    [(kind, how)] = [(kind, how) for kind, how in probe.items() if isinstance(how, dict)]
    return {kind: how | ({"port": ports.get(how["port"], how["port"])} if "port" in how else {})}
