"""The manifests, before a real API server, and run as a site."""

import json
import secrets
import subprocess
from contextlib import ExitStack
from itertools import product

import httpx
import psycopg
import pytest
import trustme

from overread_client import Client
from overread_runtime.record import Record, jobs
from overread_runtime.record.counts import QUEUES
from tests.operations import visits
from tests.operations.definitions import ROOT, WORKLOADS, new_secrets, of_kind, of_manifests, program
from tests.operations.sites import STORES, Site, free_ports
from tests.stacks import fresh_database, until

OVERLAYS = ("trial", "production")
INVITE = r"^kubectl -n overread exec deploy/(\S+) -- (overread invite.*)"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex(16)
    etcd, peers, api = (f"127.0.0.1:{port}" for port in free_ports(3))
    authority, pem = trustme.CA(), folder / "server.pem"
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    (folder / "tokens").write_text(f"{token},operator,1,system:masters\n")
    commands = (
        f"{program('etcd')} --data-dir=etcd --listen-client-urls=http://{etcd} --advertise-client-urls=http://{etcd} "
        f"--listen-peer-urls=http://{peers} --initial-advertise-peer-urls=http://{peers} "
        f"--initial-cluster=default=http://{peers} --heartbeat-interval=10 --election-timeout=100",
        f"{program('kube-apiserver')} --etcd-servers=http://{etcd} --bind-address=127.0.0.1 "
        f"--secure-port={api.partition(':')[2]} --advertise-address=127.0.0.1 --endpoint-reconciler-type=none "
        f"--tls-cert-file={pem} --tls-private-key-file={pem} --token-auth-file=tokens --authorization-mode=RBAC "
        f"--service-account-issuer=https://{api} --service-account-key-file={pem} "
        f"--service-account-signing-key-file={pem} --service-cluster-ip-range=10.96.0.0/24",
    )
    login = [program("kubectl"), f"--server=https://{api}", f"--token={token}", "--certificate-authority=ca.pem"]

    def kubectl(*arguments, given=None, fails=False):
        sent = (
            given if isinstance(given, str | None) else json.dumps({"apiVersion": "v1", "kind": "List", "items": given})
        )
        options = {"cwd": folder, "env": {"HOME": str(folder)}, "capture_output": True, "text": True, "timeout": 100}
        done = subprocess.run([*login, *map(str, arguments)], input=sent, **options)
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout + done.stderr

    def is_ready():
        asked = {"headers": {"Authorization": f"Bearer {token}"}, "verify": False, "trust_env": False}
        try:
            return httpx.get(f"https://{api}/readyz", **asked).is_success
        except httpx.TransportError:
            assert all(server.poll() is None for server in servers), (folder / "log").read_text()[-2000:]

    with ExitStack() as held:
        log = held.enter_context((folder / "log").open("w"))
        servers = [held.enter_context(subprocess.Popen(c.split(), cwd=folder, env={}, stderr=log)) for c in commands]
        for server in servers:
            held.callback(server.kill)
        until(is_ready, 100)
        kubectl("create", "-f-", given=[custom_kind(kind) for kind in ("ScaledObject", "TriggerAuthentication")])
        yield kubectl


def custom_kind(kind):
    """It takes any fields. Another test holds KEDA's objects to KEDA's schema."""
    plural, anything = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
    spec = {"group": "keda.sh", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]}
    return a("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.keda.sh", spec)


def a(version, kind, name, spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def pod_of(name, workload):
    """As its controller would make it. The security level is enforced only on pods."""
    spec = workload["spec"]["template"]["spec"]
    claims = [each["metadata"]["name"] for each in workload["spec"].get("volumeClaimTemplates", [])]
    volumes = [{"name": claim, "persistentVolumeClaim": {"claimName": claim}} for claim in claims]
    return a("v1", "Pod", name, spec | {"volumes": spec["volumes"] + volumes})


def test_an_api_server_takes_both_overlays_and_admits_their_pods_as_restricted(kubectl):
    kubectl("create", "namespace", "overread", "--save-config")
    secret = "".join(f"{name}={value}\n" for name, value in new_secrets("trial").items())
    kubectl("-n", "overread", "create", "secret", "generic", "overread", "--from-env-file=/dev/stdin", given=secret)
    kubectl("-n", "overread", "create", "serviceaccount", "default")  # a controller's work
    trying = ("-n", "overread", "create", "--dry-run=server", "--warnings-as-errors", "-f-")
    for overlay in OVERLAYS:
        said = kubectl("apply", "-k", ROOT / "deploy/k8s" / overlay, "--validate=strict", "--warnings-as-errors")
        assert "job.batch/migrate created" in said
        pods = [pod_of(*each) for each in of_kind(overlay, *WORKLOADS).items()]
        assert kubectl(*trying, given=pods).count("created") == len(pods)
        kubectl("-n", "overread", "delete", "job", "migrate", "--wait=false")
    careless = a("v1", "Pod", "careless", {"containers": [{"name": "main", "image": "overread:local"}]})
    assert 'violates PodSecurity "restricted' in kubectl(*trying, given=[careless], fails=True)
    behavior = of_kind("production", "ScaledObject")["train-slow"]["spec"]["advanced"]["horizontalPodAutoscalerConfig"]
    target = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "train-slow"}, "maxReplicas": 4}
    made = kubectl(
        *trying, "-ojson", given=[a("autoscaling/v2", "HorizontalPodAutoscaler", "train", target | behavior)]
    )
    assert json.loads(made)["spec"]["behavior"]["scaleDown"]["selectPolicy"] == "Disabled"


def test_kedas_objects_fit_its_schema():
    from cloudcoil.models.keda import v1alpha1  # generated from KEDA's definitions

    for each in of_kind("production", "ScaledObject", "TriggerAuthentication").values():
        known = getattr(v1alpha1, each["kind"]).model_validate(each)
        assert known.model_dump(mode="json", by_alias=True, exclude_unset=True) == each


def test_keda_counts_each_queues_queued_and_running_jobs():
    record = Record(url := fresh_database())
    with record.write() as db:
        for (count, queue), status in product(enumerate(QUEUES, 1), ("queued", "running", "waiting", "done", "failed")):
            for _ in range(count):
                jobs.add_job(db, "measure", queue[1], status, queue[0])
    record.close()
    scaled = {name: each["spec"] for name, each in of_kind("production", "ScaledObject").items()}
    with psycopg.connect(url) as db:
        counted = {
            spec["scaleTargetRef"]["name"]: db.execute(spec["triggers"][0]["metadata"]["query"]).fetchone()[0]
            for spec in scaled.values()
        }
    assert counted == {"-".join(queue): 2 * count for count, queue in enumerate(QUEUES, 1)}
    containers = {each.name: each for each in of_manifests("production", {})}
    for stage, lane in QUEUES:
        assert containers[f"{stage}-{lane}"].command[-3:] == [f"overread_{stage}", "--lane", lane]
        assert (
            "replicas" not in of_kind("production", "Deployment")[f"{stage}-{lane}"]["spec"]
        )  # or `apply` would scale
    always_on = set(json.loads(containers["gateway"].env["OVERREAD_ALWAYS_ON"]))
    assert always_on == {"capture", *(name for name, spec in scaled.items() if spec["minReplicaCount"])}


def selects(selector, labels):
    listed = all(labels.get(each["key"]) in each["values"] for each in selector.get("matchExpressions", []))
    return listed and selector.get("matchLabels", {}).items() <= labels.items()


def may_call(overlay, caller, callee, port):
    """Each is a workload's name, or the labels of another namespace."""
    pods = {name: each["spec"]["template"]["metadata"]["labels"] for name, each in of_kind(overlay, *WORKLOADS).items()}

    def is_peer(peer, other):
        if isinstance(other, str) and "podSelector" in peer:
            return selects(peer["podSelector"], pods[other])
        return "namespaceSelector" in peer and selects(
            peer["namespaceSelector"], {} if isinstance(other, str) else other
        )

    def lets(own, direction, peers, other):
        policies = [each["spec"] for each in of_kind(overlay, "NetworkPolicy").values()]
        return not isinstance(own, str) or any(
            port in [each["port"] for each in rule.get("ports", [{"port": port}])]
            and (peers not in rule or any(is_peer(peer, other) for peer in rule[peers]))
            for policy in policies
            if selects(policy["podSelector"], pods[own])
            for rule in policy.get(direction, [])
        )

    return lets(caller, "egress", "to", callee) and lets(callee, "ingress", "from", caller)


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_network_policies_allow_what_is_needed_and_no_more(overlay):
    ingress, monitoring, stranger = {"overread/calls": "true"}, {"overread/monitors": "true"}, {}
    ours = [name for name in of_kind(overlay, *WORKLOADS) if name not in STORES]
    stores = zip(STORES if overlay == "trial" else [stranger] * 3, (5432, 6379, 9000), strict=True)
    needed = [(name, *callee) for callee in (*stores, (stranger, 53), (monitoring, 4318)) for name in ours]
    needed += [(name, "classify", 8751) for name in ("gateway", "features-quick", "features-slow")]
    needed += [(name, "gateway", 8750) for name in (ingress, "capture", "features-quick")]
    needed += [(name, "capture", 8752) for name in (ingress, "gateway", "features-quick")]
    needed += [(monitoring, "gateway", 9464), ("gateway", stranger, 8443)]
    barred = [(stranger, "gateway", 8750), (ingress, "gateway", 9464), (ingress, "classify", 8751)]
    barred += [("preprocess-quick", "classify", 8751), ("preprocess-slow", stranger, 80)]
    if overlay == "trial":
        needed.append(({"kubernetes.io/metadata.name": "keda"}, "postgres", 5432))
        barred += [(ingress, "postgres", 5432), (stranger, "redis", 6379), ("minio", stranger, 443)]
    assert [call for call in needed if not may_call(overlay, *call)] == []
    assert [call for call in barred if may_call(overlay, *call)] == []


def test_services_and_budgets_select_their_pods():
    for overlay, kind in product(OVERLAYS, ("Service", "PodDisruptionBudget")):
        for name, each in of_kind(overlay, kind).items():
            selector = each["spec"]["selector"] if kind != "Service" else {"matchLabels": each["spec"]["selector"]}
            templates = {key: workload["spec"]["template"] for key, workload in of_kind(overlay, *WORKLOADS).items()}
            assert [key for key, pod in templates.items() if selects(selector, pod["metadata"]["labels"])] == [name]
    assert of_kind("production", "Service")["classify"]["spec"]["clusterIP"] == "None"


def test_productions_services_run_on_the_trials_stores_and_read_a_photo(faces):
    secret = new_secrets("trial")
    trial, production = ({each.name: each for each in of_manifests(overlay, secret)} for overlay in OVERLAYS)
    differing = {
        f"OVERREAD_{name}" for name in ("ALWAYS_ON", "WORKER_START_S", "PUBLIC_URL", "TRUSTED_PROXIES", "ERASURES_DIR")
    }
    for name, each in production.items():
        assert (each.command, each.probes) == (trial[name].command, trial[name].probes)
        assert {variable for variable, _ in each.env.items() ^ trial[name].env.items()} <= differing
    with Site((trial | production).values()) as site:
        site.up(migrate_first=False)
        key = visits.first_admin(site, visits.documented(INVITE))
        visits.train_faces(site, key, faces)
        assert visits.read_at_the_kiosk(site, key)["candidates"][0]["label"] == "p02"
        with Client(site.url, key) as client:
            system = client.system()
        assert (system.problems, [queue.workers for queue in system.queues]) == ([], [1] * 6)
        visits.stop_in_order(site, *production)
