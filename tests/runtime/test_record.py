import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text, update

from overread_runtime.record import Record, jobs, keys, schema
from overread_runtime.record.database import Conflict
from tests.stacks import fresh_servers


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def url(request, tmp_path_factory):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path_factory.mktemp('record')}/record"
    return fresh_servers()["OVERREAD_DATABASE_URL"]


@pytest.fixture
def record(url):
    record = Record(url)
    yield record
    record.close()


def test_the_migrations_build_the_schema(record):
    with record.read() as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_a_record_from_a_newer_release_is_left_alone(tmp_path):
    record = Record(f"sqlite:///{tmp_path}/record")
    with record.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '999'"))
    record.close()
    with pytest.raises(Conflict, match="newer release"):
        Record(f"sqlite:///{tmp_path}/record")


def test_a_key_is_stored_only_as_a_hash(record):
    with record.write() as db:
        key = keys.create_key(db, "clinician", "ward\0 3")
        assert key not in str(db.execute(select(schema.keys)).all())
        found = keys.find_callers(db, [key, key + "x"])
        assert {each: caller.role for each, caller in found.items()} == {key: "clinician"}


def expire(db):
    db.execute(update(schema.jobs).values(due=time.time() - 1))
    [job] = jobs.expired(db)
    return not jobs.set_back(db, job, "worker-died", "died")


def test_only_the_current_attempt_may_commit(record):
    with record.write() as db:
        ticket = jobs.add_job(db, "train", "slow")
        [first] = jobs.claim(db, [ticket.id], "train")
        assert not jobs.claim(db, [ticket.id], "train")
        assert not expire(db)
        assert not jobs.claim(db, [ticket.id, "another"], "train"), "a suspect is only claimed alone"
        [second] = jobs.claim(db, [ticket.id], "train")
        assert (jobs.finish(db, first, "done"), jobs.finish(db, second, "done")) == (False, True)


def test_a_job_that_keeps_killing_its_worker_fails(record):
    with record.write() as db:
        ticket = jobs.add_job(db, "train", "slow")
        given_up = [jobs.claim(db, [ticket.id], "train") and expire(db) for _ in range(jobs.MAX_SETBACKS)]
        assert given_up == [False] * 4 + [True]
        assert db.scalar(select(schema.jobs.c.status).where(schema.jobs.c.id == ticket.id)) == "failed"
