import signal
import socket

import psutil
import pytest

from tests.stacks import Home, running_stack, until


def test_the_demo_reads_unseen_cases_and_leaves_no_process(tmp_path):
    home = Home(tmp_path)
    lines = [line for line in home.run("demo", "--exit", "--port", "0").stdout.splitlines() if "confirmed:" in line]
    assert len(lines) == 10
    assert sum(line.split()[1] == line.split()[-1] for line in lines) >= 9
    assert home.processes() == []


def test_commands_share_a_temporary_stack_that_ends_with_the_last(tmp_path, wdbc):
    home = Home(tmp_path)
    commands = [home.start("train", "table", wdbc, "--name", "same", "--classifier", "lda") for _ in range(3)]
    assert sorted(command.communicate(timeout=120)[0][:6] for command in commands) == ["same@1", "same@2", "same@3"]
    until(lambda: not home.processes())


def test_up_is_private_restarts_a_service_and_stops_on_ctrl_c(tmp_path):
    with running_stack(tmp_path, "embedded") as stack:
        listening = [c for p in stack.processes() for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
        assert {f"http://{c.laddr.ip}:{c.laddr.port}" for c in listening} == {stack.url}
        assert all(
            (tmp_path / name).stat().st_mode & 0o077 == 0 for name in ("gateway.json", "record.sqlite", "artifacts")
        )
        assert "already running" in stack.run("up", "--port", "0", status=1).stderr
        [old] = stack.processes("overread_classify")
        old.kill()
        until(lambda: [new for new in stack.processes("overread_classify") if new.pid != old.pid])
        until(lambda: stack.http("GET", "/readyz").status_code == 200)
        stack.supervisor.send_signal(signal.SIGINT)
        assert stack.supervisor.wait(30) == 0
        assert stack.processes() == []


@pytest.mark.parametrize("command", ["up", "demo"])
def test_a_port_in_use_is_a_message(tmp_path, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in Home(tmp_path).run(command, "--port", taken.getsockname()[1], status=1).stderr


def test_a_setting_that_leads_nowhere_is_a_message(tmp_path):
    home = Home(tmp_path, OVERREAD_REDIS_URL=f"unix://{tmp_path}/nothing")
    assert "OVERREAD_REDIS_URL" in home.run("models", status=1).stderr
