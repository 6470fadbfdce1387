"""One site, started as the compose file says, and watched by a collector and a real Prometheus."""

import json
import re
import signal
import subprocess
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

import grpc
import httpx
import numpy as np
import pytest
import trustme
import yaml

from overread import File
from overread.plan import Judging
from overread_client import Client
from overread_gateway.models.queries import find_version
from overread_runtime.backends import Backends
from overread_runtime.classifying import Classifying
from overread_runtime.shelf import Shelf
from tests.face_samples import jpeg, scene
from tests.operations import visits
from tests.operations.collector import Collector
from tests.operations.definitions import ROOT, compose, of_compose, output, pairs, program
from tests.operations.sites import STORES, Site, free_ports
from tests.operations.visits import PATIENT
from tests.samples import clinic
from tests.stacks import until

MONITORING = ROOT / "deploy/monitoring"
ROW = {"age": 71, "glucose": 131.25, "smoker": "yes"}


def background(held, *command):
    process = held.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    held.callback(process.kill)
    return process


@pytest.fixture(scope="module")
def site(tmp_path_factory, faces):
    folder = tmp_path_factory.mktemp("compose")
    with ExitStack() as held:
        collector = held.enter_context(Collector())
        watched = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": 200}
        site = held.enter_context(Site(of_compose(compose(folder, **watched, OVERREAD_WORKER_START_S=5))))
        config = (MONITORING / "prometheus.yml").read_text().replace("15s", "500ms")
        config = config.replace("gateway:9464", f"127.0.0.1:{site.ports[9464]}")
        (folder / "prometheus.yml").write_text(config.replace("alerts.yml", str(MONITORING / "alerts.yml")))
        site.project, site.collector, site.prometheus = folder, collector, f"127.0.0.1:{free_ports(1)[0]}"
        places = (f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/series")
        background(held, program("prometheus"), *places, f"--web.listen-address={site.prometheus}")
        site.up(migrate_first=True)
        site.key = visits.first_admin(site, visits.documented(r"^docker compose exec (\S+) (overread invite.*)"))
        site.client = held.enter_context(Client(site.url, site.key))
        visits.train_faces(site, site.key, faces)
        clinic().to_csv(folder / "labs.csv", index=False)
        site.client.create_cohort("labs", "table")
        site.client.add_tables("labs", folder / "labs.csv")
        site.client.train("labs", classifier="logistic")
        site.reading = visits.read_at_the_kiosk(site, site.key)
        yield site


def call(site, method, path, headers=None, **request):
    headers = {"Authorization": f"Bearer {site.key}", "Prefer": "wait=20", **(headers or {})}
    return httpx.request(method, site.url + path, headers=headers, trust_env=False, verify=False, timeout=60, **request)


def query(site, expression):
    asked = {"params": {"query": expression}, "trust_env": False, "verify": False}
    return httpx.get(f"http://{site.prometheus}/api/v1/query", **asked).raise_for_status().json()["data"]["result"]


def trace_of(site, trace, count):
    """Each span as its service and name, after those of its parents."""
    spans = until(
        lambda: len(found := {s.id: s for s in site.collector.spans() if s.trace == trace}) >= count and found
    )

    def path(span):
        own = f"{span.service.removeprefix('overread-')}: {span.name}"
        return (*path(spans[span.parent]), own) if span.parent in spans else (own,)

    return {path(span) for span in spans.values()}


def test_there_is_no_default_password(tmp_path):
    command = [program("docker-compose"), "--project-directory", tmp_path, "-f", ROOT / "docker-compose.yml", "config"]
    refused = subprocess.run(command, env={}, capture_output=True, text=True)
    assert refused.returncode
    assert "run deploy/secrets > .env" in refused.stderr


def test_only_the_gateway_and_capture_publish_ports_and_all_are_checked(tmp_path):
    services = compose(tmp_path)["services"]
    published = {
        name: {port["host_ip"] for port in each["ports"]} for name, each in services.items() if "ports" in each
    }
    assert published == {"gateway": {"127.0.0.1"}, "capture": {"127.0.0.1"}}
    assert [name for name, each in services.items() if "healthcheck" not in each] == ["migrate"]
    always_on = json.loads(services["gateway"]["environment"]["OVERREAD_ALWAYS_ON"])
    assert set(always_on) == set(services) - {"gateway", "classify", "migrate", *STORES}


def test_a_photo_from_the_kiosk_is_read(site):
    assert (site.reading["status"], site.reading["candidates"][0]["label"]) == ("done", "p02")


def test_the_gateway_takes_dicom_once_a_caller_is_named(site):
    call(site, "POST", "/v1/dicom/callers", json={"ae_title": "PACS"}).raise_for_status()
    output(program("echoscu"), "-aet", "PACS", "-aec", "OVERREAD", "127.0.0.1", site.ports[11112])
    assert site.client.system().services["dicom"]


def test_the_stores_refuse_a_caller_without_the_password(site):
    assert "NOAUTH" in output(program("redis-cli"), "-p", site.ports[6379], "ping")
    psql = [program("psql"), "-w", "-h", "127.0.0.1", "-p", str(site.ports[5432]), "-U", "overread", "-c", ""]
    assert "password" in subprocess.run(psql, capture_output=True, text=True).stderr
    assert httpx.get(f"http://127.0.0.1:{site.ports[9000]}/overread", trust_env=False).status_code == 403


def test_one_trace_and_the_logs_follow_a_reading_through_every_service(site):
    services = ("capture", "gateway", "preprocess-quick", "features-quick", "classify")
    about = [[line for line in site.lines(name) if line.get("reading") == site.reading["id"]] for name in services]
    assert all(about)
    assert about[3][-1]["outcome"] == "done"
    trace = about[0][0]["trace_id"]
    assert all(trace in {line["trace_id"] for line in lines} for lines in about)
    queued = ("capture: deliver photos", "gateway: POST /v1/models/{name}/readings", "gateway: queue")
    assert trace_of(site, trace, 6) >= {
        (*queued, "preprocess: preprocess"),
        (*queued, "features: features", "classify: classify"),
    }


def test_a_row_goes_on_in_its_callers_trace(site):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    headers = {"traceparent": f"00-{trace}-00f067aa0ba902b7-01"}
    reading = call(site, "POST", "/v1/models/labs/readings", headers, json={"measurements": ROW}).json()
    request = "gateway: POST /v1/models/{name}/readings"
    assert (request, "gateway: read rows", "classify: classify") in trace_of(site, trace, 3)
    assert reading["id"] in [span.attributes.get("overread.reading") for span in site.collector.spans()]
    assert call(site, "GET", "/v1/models", {"traceparent": "nonsense"}).status_code == 200


def test_nothing_of_a_patient_is_in_the_logs_the_traces_or_the_metrics(site):
    call(site, "POST", "/v1/models/labs/readings", json={"measurements": ROW, "patient": PATIENT})
    call(site, "POST", "/v1/models/labs/readings", json={"measurements": {"age": PATIENT}, PATIENT: 1})
    rejected = call(site, "POST", "/v1/models/faces/readings", files={"file": (f"{PATIENT}.jpg", PATIENT.encode())})
    assert rejected.json()["status"] == "rejected"
    for path in (f"/v1/readings?patient={PATIENT}", f"/v1/readings/{PATIENT}", f"/{PATIENT}", f"/console/{PATIENT}"):
        call(site, "GET", path)
    assert call(site, "GET", "/v1/jobs").is_success
    until(
        lambda: (
            {"GET /v1/jobs", "rejected"}
            <= {s.attributes.get("overread.outcome", s.name) for s in site.collector.spans()}
        )
    )
    told = [site.log(name) for name in site.containers] + [call(site, "GET", "/metrics").text]
    told += [body.decode("latin-1") for _, body in site.collector.received]
    assert not [text for text in told if PATIENT in text or site.key in text or "131.25," in text]
    assert {path for path, _ in site.collector.received} == {"/v1/traces"}


def test_metrics_need_an_admins_key_and_are_well_formed(site):
    assert httpx.get(f"{site.url}/metrics", trust_env=False).status_code == 401
    text = call(site, "GET", "/metrics").text
    output(program("promtool"), "check", "metrics", input=text)
    assert 'overread_requests_total{method="POST",route="/v1/cohorts/{name}/cases",status="201"} 9.0' in text
    assert 'overread_requests_total{method="GET",route="none",status="401"} 1.0' in text
    assert 'overread_recent_readings{model="faces",state="answered"} 1.0' in text


def test_prometheus_has_data_for_each_query_of_the_dashboard_and_each_metric_of_the_alerts(site):
    [closed] = free_ports(1)
    destination = {"name": "emr", "kind": "webhook", "address": f"http://127.0.0.1:{closed}/"}
    call(site, "POST", "/v1/destinations", json=destination).raise_for_status()
    site.client.read("labs", ROW)
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [each["expr"].replace("$__rate_interval", "1m") for panel in panels for each in panel["targets"]]
    [group] = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"]
    names = {name for rule in group["rules"] for name in re.findall(r"overread_\w+", rule["expr"])}
    until(lambda: query(site, 'overread_deliveries_pending{destination="emr"} == 1'))
    site.client.read("labs", ROW)
    for expression in (*queries, *names):
        until(lambda expression=expression: [r for r in query(site, expression) if r["value"][1] != "NaN"], 10)


def test_classify_replicas_behind_one_name_share_the_load_and_a_new_one_is_found(site, tmp_path, monkeypatch):
    dns, port = free_ports(2)
    hosts, replicas = tmp_path / "hosts", {"classify-a": "127.0.0.2", "classify-b": "127.0.0.3"}
    for name, host in replicas.items():
        site.containers[name] = replace(site.containers["classify"], probes=[])
        site.start(name, OVERREAD_CLASSIFY_ADDRESS=f"{host}:{port}", OVERREAD_CLASSIFY_RECONNECT_S="1")
    for variable in ("OVERREAD_DATABASE_URL", "OVERREAD_S3_URL"):
        monkeypatch.setenv(variable, site.setting("gateway", variable))
    monkeypatch.setenv("OVERREAD_CLASSIFY_ADDRESS", f"dns://127.0.0.1:{dns}/classify.test.:{port}")
    hosts.write_text("127.0.0.2 classify.test\n")
    with ExitStack() as held:
        private = ("--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces", "--local=/test/")
        at = ("--listen-address=127.0.0.1", f"--port={dns}", f"--addn-hosts={hosts}")
        names = background(held, program("dnsmasq"), "--no-daemon", *private, *at)
        backends = Backends()
        held.callback(backends.record.close)
        with backends.record.read() as db:
            shelf, model = Shelf(backends), find_version(db, "labs").id
        classifying, X = Classifying(backends.settings, shelf), np.zeros((1, shelf.model(model).width))

        def served(calls):
            before = Counter({name: len(site.lines(name)) for name in replicas})
            for _ in range(calls):
                classifying.findings(model, X, Judging())
            return Counter({name: len(site.lines(name)) for name in replicas}) - before

        assert served(10) == {"classify-a": 10}
        hosts.write_text("127.0.0.2 classify.test\n127.0.0.3 classify.test\n")
        names.send_signal(signal.SIGHUP)
        until(lambda: served(2)["classify-b"])
        shares = served(200)
        assert min(shares["classify-a"], shares["classify-b"]) >= 80, shares
        site.processes["classify-a"].kill()
        assert served(20) == {"classify-b": 20}


def test_a_dead_worker_fails_readiness_and_status_and_raises_an_alert(site):
    site.processes["features-quick"].kill()
    site.processes["features-quick"].wait()
    waiting = site.client.start_reading("faces", File("a.jpg", jpeg(scene(1))))
    until(lambda: call(site, "GET", "/readyz").status_code == 503)
    assert call(site, "GET", "/readyz").json()["detail"] == "No worker: features-quick."
    assert call(site, "GET", "/readyz?workers=false").status_code == 200
    assert not site.is_well("gateway")
    status = site.exec(*visits.documented(r"^docker compose exec (\S+) (overread status.*)"))
    assert status.returncode == 1
    assert re.findall("Wrong: (.*)", status.stdout) == ["No worker serves features-quick, which holds 1 job."]
    until(lambda: query(site, 'ALERTS{alertname="OverreadQueueStalled", queue="features-quick"}'))
    assert query(site, 'overread_jobs_queued{queue="features-quick"} == 1')
    site.start("features-quick")
    assert site.client.wait_for(waiting).status == "done"
    assert site.is_well("gateway")


def test_the_site_goes_on_with_tls(site):
    authority, tls = trustme.CA(), site.project / "tls"
    tls.mkdir()
    issued = authority.issue_cert("overread.example.org", "127.0.0.1")
    for name, pem in (("ca", authority.cert_pem), ("cert", issued.cert_chain_pems[0]), ("key", issued.private_key_pem)):
        pem.write_to_path(tls / f"{name}.pem")
    settings = pairs((site.project / ".env").read_text().split()) | {"OVERREAD_TLS_NAME": "overread.example.org"}
    changed = ("gateway", "classify", "capture", "features-quick")
    visits.stop_in_order(site, *changed)
    site.containers |= {c.name: c for c in of_compose(compose(site.project, "deploy/compose.tls.yml", **settings))}
    site.start(*changed)
    reading = visits.read_at_the_kiosk(site, site.key, grpc.ssl_channel_credentials(authority.cert_pem.bytes()))
    assert reading["status"] == "done"
    with pytest.raises(httpx.TransportError):
        call(site, "GET", "/healthz")


def test_the_alerts_fire_on_their_faults_alone():
    output(program("promtool"), "check", "config", MONITORING / "prometheus.yml")
    output(program("promtool"), "test", "rules", ROOT / "tests/operations/alerts.yml")
    alerts = re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text())
    fired = re.findall(r"alertname: (\w+)\n +exp_alerts", (ROOT / "tests/operations/alerts.yml").read_text())
    assert sorted(alerts) == sorted(fired)
