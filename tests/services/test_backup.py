"""One story, on the home that release 0.2.0 wrote: an upgrade, a backup under load, an erasure, and then restores."""

import shutil
import sqlite3
import threading
import time
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from click.testing import CliRunner
from sqlalchemy import func, select

from overread_cli.backups.taking import _snapshot
from overread_cli.main import main
from overread_client.custody import Erasing, Retention
from overread_gateway.erasure import finishing, requests, retention
from overread_gateway.erasure.keeper import Keeper
from overread_runtime.backends import Backends
from overread_runtime.record import Record, audit, site
from overread_runtime.record.schema import REVISION, cases, erasures, members, models
from tests.released import differences, unpack
from tests.stacks import Home, Stack, fresh_servers, running_stack
from tests.traces import traces

ERASED, ROW = ("P-1042", "Repeated after fasting"), {"age": 60, "glucose": 100, "smoker": "no"}


def run(home, *arguments, status=0):
    """In this process, which saves a second each time."""
    with patch.object(Record, "__init__", autospec=True, side_effect=Record.__init__) as opening:
        done = CliRunner().invoke(main, list(map(str, arguments)), env=home.env, catch_exceptions=False)
    for call in opening.call_args_list:  # as the end of a process would
        call.args[0].close()
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture
def opened(monkeypatch):
    made = []

    def opened(home):
        for name in (name for name in home.env if name.startswith("OVERREAD_")):
            monkeypatch.setenv(name, home.env[name])
        made.append(Backends())
        return made[-1]

    yield opened
    for backends in made:
        backends.record.close()


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    source, shelf = Home(tmp_path_factory.mktemp("source")), tmp_path_factory.mktemp("backups")
    answers = unpack(3, source.path)
    (source.path / "answers.json").unlink()
    listed = run(source, "upgrade", "--dry-run")
    run(source, "backup", shelf / "released.tar")
    with closing(sqlite3.connect(source.path / "record.sqlite")) as db:
        assert db.execute("SELECT * FROM alembic_version").fetchall() == [("3",)]
        with closing(sqlite3.connect(shelf / "by-hand.sqlite")) as copy:
            db.backup(copy)
    with running_stack(source.path, "embedded") as stack, stack.client() as client:
        changed, stop, early = differences(stack, answers), threading.Event(), client.read("labs", ROW)

        def read_on():
            for _ in range(200):
                if not stop.wait(0.01):
                    client.read("labs", ROW)

        (reader := threading.Thread(target=read_on)).start()
        run(stack, "backup", shelf / "live.tar")
        stop.set()
        reader.join()
        refusal = run(stack, "restore", shelf / "live.tar", "--replace", status=2)
        shutil.copytree(shelf, offsite := tmp_path_factory.mktemp("offsite"), dirs_exist_ok=True)
        stack.run("erase", ERASED[0], "--yes")
        run(stack, "erasures", "--ledger", shelf / "ledger.json")
        key = stack.admin_key
    return SimpleNamespace(**locals())


def test_the_second_releases_home_opens_whole_and_an_upgrade_first_says_what_it_will_do(story):
    assert story.changed == []
    assert f"from revision 3 to {REVISION}" in story.listed
    assert "up to date" in run(story.source, "upgrade")
    assert traces(story.source, *ERASED) == set()


def test_an_embedded_installation_moves_to_servers_without_its_erased_patient(story, tmp_path):
    target = Stack(tmp_path, **fresh_servers())
    assert "stay erased: 3." in run(target, "restore", story.shelf / "live.tar")
    assert traces(target, *ERASED) == set()
    run(target, "audit", "verify")
    target.admin_key = story.key
    target.up()
    try:
        with target.client() as client:
            assert client.reading(story.early.id) == story.early
            assert client.read("labs", ROW).candidates == story.early.candidates
            assert differences(target, {"cohorts/faces/cases": story.answers["cohorts/faces/cases"]}) == []
            assert all(len(client.artifact(a.id)) == a.size for case in client.cases("faces") for a in case.artifacts)
        target.run("backup", tmp_path / "servers.tar")
    finally:
        target.supervisor.terminate()
        target.supervisor.wait(30)
    back = Home(tmp_path / "back")
    run(back, "restore", tmp_path / "servers.tar")
    run(back, "audit", "verify")


def test_a_backup_from_before_the_upgrade_is_restored_without_the_patient_too(story, tmp_path):
    run(target := Home(tmp_path), "restore", story.shelf / "released.tar")
    assert traces(target, "P0-003")
    assert traces(target, *ERASED) == set()


def test_without_a_current_ledger_nothing_is_restored(story, tmp_path):
    target, backup = Home(tmp_path / "home"), story.offsite / "live.tar"
    places = {story.source.path / "erasures": tmp_path / "lost", story.shelf: tmp_path / "moved"}
    for place, away in places.items():
        place.rename(away)
    try:
        assert "no current ledger" in run(target, "restore", backup, status=2)
        assert "not a ledger" in run(target, "restore", backup, "--erasures", tmp_path, status=2)
        assert traces(target, "P0-003") == set()
        for ledger in (tmp_path / "moved" / "ledger.json", tmp_path / "moved"):
            run(target := Home(tmp_path / f"from-{ledger.name}"), "restore", backup, "--erasures", ledger)
            assert traces(target, *ERASED) == set()
    finally:
        for place, away in places.items():
            away.rename(place)


def test_a_restore_overwrites_nothing_unasked_and_takes_no_damaged_backup(story, tmp_path):
    assert "Stop it first" in story.refusal
    assert "exists" in run(story.source, "backup", story.shelf / "live.tar", status=2)
    unpack(1, (target := Home(tmp_path / "home")).path)
    (target.path / "answers.json").unlink()
    before, whole = set(target.path.glob("artifacts/*/*")), (story.shelf / "live.tar").read_bytes()
    assert "--replace" in run(target, "restore", story.shelf / "live.tar", status=2)
    middle = whole.index(b"\xff\xd8\xff") + 100
    for content in (whole[:middle], whole[:middle] + b"?" + whole[middle + 1 :], b"", b"a table"):
        (tmp_path / "bad.tar").write_bytes(content)
        assert "Nothing was changed" in run(target, "restore", tmp_path / "bad.tar", "--replace", status=1)
    assert set(target.path.glob("artifacts/*/*")) == before
    run(target, "restore", story.shelf / "live.tar", "--replace")
    assert not before & set(target.path.glob("artifacts/*/*"))

    next(target.path.glob("artifacts/*/*")).write_bytes(b"rot")
    assert "1 artifacts are absent or damaged" in run(target, "backup", tmp_path / "most.tar", status=1)
    run(target, "restore", tmp_path / "most.tar", "--check")


def finish(backends, seconds=30):
    deadline = time.monotonic() + seconds
    while not finishing.are_done(backends) and time.monotonic() < deadline:
        finishing.advance(backends)
        time.sleep(0.05)
    return finishing.are_done(backends)


def test_a_record_that_was_put_back_by_hand_repeats_the_erasure_before_it_serves(story, tmp_path, opened):
    shutil.copytree(story.source.path / "erasures", tmp_path / "erasures")
    shutil.copy(story.shelf / "by-hand.sqlite", tmp_path / "record.sqlite")
    keeper = Keeper(backends := opened(home := Home(tmp_path)))
    keeper.stop()
    keeper.start()
    with backends.record.read() as db:
        assert db.scalar(select(func.count()).where(cases.c.patient == ERASED[0])) == 0
    assert finish(backends)
    assert traces(home, *ERASED) == set()


@pytest.mark.parametrize("kind", ["embedded", "servers"])
def test_an_erasure_outlasts_a_fault_and_leaves_an_open_backup_its_files(story, tmp_path, opened, kind, monkeypatch):
    home = Home(tmp_path, **(fresh_servers() if kind == "servers" else {}))
    run(home, "restore", shutil.copy(story.shelf / "live.tar", tmp_path))  # or later restores would repeat this erasure
    monkeypatch.setattr("overread_gateway.erasure.starting.LOOK_S", 0)
    monkeypatch.setattr(finishing, "_RETRY_S", 0)
    backends = opened(home)
    with _snapshot(backends.record) as backup:
        case = backup.scalar(select(cases.c.id).join(members).where(cases.c.modality == "face"))
        requests.erase(backends.record, Erasing(cases=[case]), lambda ids: audit.Entry("erase", "changed", ids))
        stored = {each.location for each in backends.store.listing()}
        assert not finish(backends, 0.3)
        assert stored <= {each.location for each in backends.store.listing()}
    with monkeypatch.context() as broken:
        broken.setattr(backends.store, "purge", lambda _: (tmp_path / "gone").stat())
        assert not finish(backends, 0.1)
    with backends.record.read() as db:
        row = db.execute(select(erasures).order_by(erasures.c.id.desc())).first()
    assert "after a fault" in finishing.present(row).waiting_for
    assert finish(opened(home))
    assert row.files
    assert not set(row.files) & {each.location for each in backends.store.listing()}


def test_retention_takes_readings_first_and_cohorts_only_if_asked(story, tmp_path, opened):
    run(home := Home(tmp_path), "restore", story.shelf / "live.tar")
    record = opened(home).record

    def after(**periods):
        with record.write() as db:
            site.set_fact(db, "retention", Retention(**periods).model_dump())
        retention.apply(record)
        with record.read() as db:
            counted = (select(func.count()).select_from(each) for each in (cases, members))
            return *map(db.scalar, counted), db.scalar(select(func.count()).where(models.c.withdrawn))

    everything, learned, _ = after()
    assert everything > learned
    assert after(readings_days=100_000, cohorts_days=100_000) == (everything, learned, 0)
    assert after(readings_days=1e-9) == (learned, learned, 0)
    assert after(cohorts_days=1e-9) == (0, 0, 3)
