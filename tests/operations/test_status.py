import json
import os
import signal
import socket
import threading
import time
from datetime import UTC, datetime

import pytest

from overread_client.administration import Backlog, Queue, Worker
from overread_runtime.checkup import Checkup
from overread_runtime.settings import Settings
from tests.stacks import Home, until


def ago(seconds):
    return datetime.fromtimestamp(time.time() - seconds, UTC)


def judged(name, *, waiting_s=None, heard=False, watched_s=100, **counts):
    stage, lane = name.split("-")
    oldest = None if waiting_s is None else ago(waiting_s)
    queue = Queue(stage=stage, lane=lane, oldest=oldest, **{"queued": int(bool(oldest)), "running": 0, **counts})
    workers = [Worker(name="w", stage=stage, lanes=[lane], job=None, seen=ago(1))] if heard else []
    checks = {"record": lambda: [queue], "redis": lambda: workers}
    return Checkup(Settings(), checks, since=time.time() - watched_s)()


@pytest.mark.parametrize(
    ("name", "state", "problems"),
    [
        ("features-quick", {"heard": True}, []),
        ("features-quick", {}, ["No worker serves features-quick."]),
        ("features-quick", {"watched_s": 5}, []),  # all has just started
        ("train-slow", {}, []),  # on demand, and rightly absent
        ("train-slow", {"waiting_s": 30}, []),  # on its way
        ("train-slow", {"waiting_s": 70}, ["No worker serves train-slow, which holds 1 job."]),
        ("train-slow", {"running": 2}, ["No worker serves train-slow, which holds 2 jobs."]),
        ("train-slow", {"waiting_s": 5000, "heard": True}, []),
    ],
)
def test_a_queue_is_stalled_only_if_it_has_long_needed_a_worker(name, state, problems):
    assert judged(name, **state).problems == problems


def test_an_old_job_that_has_just_reached_its_queue_leaves_a_worker_time_to_start():
    queue = Queue(stage="train", lane="slow", queued=0, running=0, oldest=None)
    check = Checkup(Settings(), {"record": lambda: [queue], "redis": list}, since=0)
    check()
    queue.queued, queue.oldest = 1, ago(3600)  # it had waited for its cases to be measured
    assert check().problems == []


def test_failures_and_long_waits_are_warnings():
    system = judged("features-quick", heard=True, waiting_s=90, failed=2)
    assert (system.problems, len(system.warnings)) == ([], 2)
    stuck = Backlog(destination="emr", kind="fhir", state="failing", pending=3, failed=0, oldest=ago(9))
    [warning] = Checkup(Settings(), {"deliveries": lambda: [stuck]}, since=0)().warnings
    assert warning == "The destination emr is failing, with 3 to deliver."


def test_a_check_that_hangs_counts_as_down_and_is_not_started_twice():
    started, back = [], threading.Event()
    check = Checkup(Settings(), {"store": lambda: started.append(1) or back.wait()}, since=0)
    assert [check(deadline_s=0.05).services for _ in range(3)] == [{"store": False}] * 3
    assert len(started) == 1
    back.set()
    until(lambda: check().services == {"store": True})


def test_status_shows_a_healthy_installation(stack):
    until(lambda: len(stack.http("GET", "/v1/system").json()["workers"]) >= 2)
    shown = stack.run("status").stdout
    rows = {line.split()[0]: line.split()[1:] for line in shown.splitlines() if line}
    assert [rows[name] for name in ("gateway", "record", "store", "redis", "classify")] == [["up"]] * 5
    assert rows["features-quick"][-1] == "1"
    assert shown.endswith("Work can be done.\n")


def test_status_asks_the_stores_themselves_while_the_gateway_hangs(embedded):
    [gateway] = embedded.processes("overread_gateway")
    os.kill(gateway.pid, signal.SIGSTOP)
    try:
        [system] = embedded.json("status", status=1)
    finally:
        os.kill(gateway.pid, signal.SIGCONT)
    assert system["problems"] == ["The gateway does not answer."]
    assert {"preprocess", "features"} <= {worker["stage"] for worker in system["workers"]}
    assert len(system["queues"]) == 6


def test_status_starts_and_makes_nothing(tmp_path):
    home = Home(tmp_path / "unused")
    assert "is not running" in home.run("status", status=1).stdout
    assert not home.path.exists()


def test_status_names_each_store_that_is_down_but_no_password(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        at = f"127.0.0.1:{closed.getsockname()[1]}"
        settings = {
            "DATABASE_URL": f"postgresql://user:hush@{at}/db", "REDIS_URL": f"redis://:hush@{at}",
            "GATEWAY_URL": f"http://{at}", "CLASSIFY_ADDRESS": at,
        }  # fmt: skip
        near = Home(tmp_path, **{f"OVERREAD_{name}": value for name, value in settings.items()})
        done = near.run("status", "--json", status=1)
        afar = Home(tmp_path, OVERREAD_URL=f"http://{at}", OVERREAD_API_KEY="ovr_0").run("status", status=1)
    assert json.loads(done.stdout)["services"] == dict.fromkeys(("gateway", "record", "redis", "classify"), False)
    assert "hush" not in done.stdout + done.stderr
    assert f"The gateway at http://{at} does not answer" in afar.stdout
