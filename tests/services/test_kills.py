"""kill -9 of what only `overread up` has, in the middle of an import. `tests/faults` kills the services."""

import json
import os
import shutil

import pytest

from overread_client import Client
from tests.samples import write_faces
from tests.stacks import running_stack, until

CASES = 60


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return write_faces(tmp_path_factory.mktemp("cohort"), people=6, photos=10)


def start_import(stack, cohort, name):
    """The running command, and the cases that it had acknowledged a moment later."""
    with stack.client() as client:
        client.create_cohort(name, "face")
        command = stack.start("train", "face", cohort, "--name", name, "--classifier", "lda", "--json")
        return command, until(lambda: {case.id for case in client.cases(name)})


def assert_finishes(command, client, name, acknowledged, versions=(1,)):
    output, errors = command.communicate(timeout=240)
    assert command.returncode == 0, errors
    assert (json.loads(output)["cases"], json.loads(output)["version"] in versions) == (CASES, True)
    cases = list(client.cases(name))
    assert (len(cases), {case.status for case in cases}) == (CASES, {"done"})
    assert acknowledged <= {case.id for case in cases}


def test_its_own_redis_and_its_gateway_are_killed(tmp_path, cohort):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server on the PATH")
    with running_stack(tmp_path, "embedded", PATH=os.environ["PATH"]) as stack, stack.client() as client:
        command, acknowledged = start_import(stack, cohort, "orl")
        [redis] = [p for p in stack.processes("overread up")[0].children() if p.name() == "redis-server"]
        for victim in (redis, *stack.processes("overread_gateway")):
            victim.kill()
        assert_finishes(command, client, "orl", acknowledged)


def test_the_supervisor_is_killed_and_started_again(tmp_path, cohort):
    with running_stack(tmp_path, "embedded") as stack:
        command, acknowledged = start_import(stack, cohort, "orl")
        children = stack.processes("overread up")[0].children()
        stack.supervisor.kill()
        stack.supervisor.wait()
        until(lambda: not {child.pid for child in children} & {process.pid for process in stack.processes()})
        until(lambda: stack.processes("overread_cli.stack 0"))  # the command carries on with a stack of its own
        stack.up()
        with Client(stack.url, stack.admin_key) as client:
            assert_finishes(command, client, "orl", acknowledged)


def test_the_command_is_killed_and_run_again(embedded, cohort):
    command, acknowledged = start_import(embedded, cohort, "resumed")
    command.kill()
    command.communicate()
    again = embedded.start("train", "face", cohort, "--name", "resumed", "--classifier", "lda", "--json")
    with embedded.client() as client:
        # The first command may have lived to ask for its own training.
        assert_finishes(again, client, "resumed", acknowledged, versions=(1, 2))
