"""kill -9 in the middle of a 400-image import."""

import json
import os
import shutil

import pytest

from overread_client import Client
from tests.samples import write_faces
from tests.stacks import running_stack, until


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return write_faces(tmp_path_factory.mktemp("cohort"), people=40, photos=10)


def start_import(stack, cohort, name, after):
    """The running command, and the cases that were acknowledged by the time that `after` held."""
    with stack.client() as client:
        client.create_cohort(name, "face")
        command = stack.start("train", "face", cohort, "--name", name, "--classifier", "lda", "--json")
        until(lambda: after(client))
        return command, {case.id for case in client.cases(name)}


def uploading(name):
    return lambda client: client.cohort(name).cases > 60


def assert_finishes(command, client, name, acknowledged):
    output, errors = command.communicate(timeout=240)
    assert command.returncode == 0, errors
    assert (json.loads(output)["cases"], json.loads(output)["version"]) == (400, 1)
    cases = list(client.cases(name))
    assert (len(cases), {case.status for case in cases}) == (400, {"done"})
    assert acknowledged <= {case.id for case in cases}


def running(stage):
    return lambda client: any(job.stage == stage for job in client.jobs("running"))


@pytest.mark.parametrize("kind", ["embedded", "servers"])
def test_each_service_is_killed_in_turn(tmp_path, cohort, kind):
    with running_stack(tmp_path, kind) as stack, stack.client() as client:
        command, acknowledged = start_import(stack, cohort, "orl", uploading("orl"))
        victims = {
            "overread_gateway": lambda client: True,
            "overread_preprocess --lane slow": running("preprocess"),
            "overread_features --lane slow": running("features"),
            **({"stand_in_redis": lambda client: list(client.jobs("queued"))} if kind == "embedded" else {}),
            "overread_classify": lambda client: True,
            "overread_train": running("train"),
        }
        for victim, busy in victims.items():
            with stack.client() as watcher:
                until(lambda: busy(watcher), 120)  # noqa: B023
            stack.processes(victim)[0].kill()
        assert_finishes(command, client, "orl", acknowledged)
        assert client.read("orl", cohort / "p07/01.jpg").candidates[0].label == "p07"


def test_a_real_redis_of_its_own_is_killed(tmp_path, cohort):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server on the PATH")
    with running_stack(tmp_path, "embedded", PATH=os.environ["PATH"]) as stack, stack.client() as client:
        command, acknowledged = start_import(stack, cohort, "orl", uploading("orl"))
        [redis] = [p for p in stack.processes("overread up")[0].children() if p.name() == "redis-server"]
        redis.kill()
        assert_finishes(command, client, "orl", acknowledged)


def test_the_supervisor_is_killed_and_started_again(tmp_path, cohort):
    with running_stack(tmp_path, "embedded") as stack:
        command, acknowledged = start_import(stack, cohort, "orl", uploading("orl"))
        children = stack.processes("overread up")[0].children()
        stack.supervisor.kill()
        stack.supervisor.wait()
        until(lambda: not {child.pid for child in children} & {process.pid for process in stack.processes()})
        until(lambda: stack.processes("overread_cli.stack 0"))  # the command carries on with a stack of its own
        stack.up()
        with Client(stack.url, stack.admin_key) as client:
            assert_finishes(command, client, "orl", acknowledged)


def test_the_command_is_killed_and_run_again(embedded, cohort):
    command, acknowledged = start_import(embedded, cohort, "resumed", uploading("resumed"))
    command.kill()
    command.communicate()
    again = embedded.start("train", "face", cohort, "--name", "resumed", "--classifier", "lda", "--json")
    with embedded.client() as client:
        assert_finishes(again, client, "resumed", acknowledged)
