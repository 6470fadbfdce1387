import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, select, text, update
from sqlalchemy.exc import IntegrityError

from overread_runtime.auditing.exporting import ACTION, exported
from overread_runtime.auditing.verifying import verify_export, verify_record
from overread_runtime.auditing.witness import Witness
from overread_runtime.record import Record, schema
from overread_runtime.record.audit import Entry, append
from tests.stacks import fresh_database


def add(record, *entries):
    with record.write() as db:
        return append(db, entries)


def opened(url):
    record = Record(url)
    add(record, *(Entry("get_case", "read", [schema.new_id()], schema.new_id(), status=200) for _ in range(4)))
    add(record, Entry(ACTION, "read"))
    yield record
    record.close()


@pytest.fixture
def record(tmp_path):
    yield from opened(f"sqlite:///{tmp_path}/record")


@pytest.fixture(params=["sqlite", "postgresql"])
def either(request, tmp_path):
    yield from opened(f"sqlite:///{tmp_path}/record" if request.param == "sqlite" else fresh_database())


def tamper(record, *statements):
    with record.write() as db:
        for statement in ("DROP TRIGGER audit_no_update", "DROP TRIGGER audit_no_delete", *statements):
            db.execute(text(statement))


def test_writers_side_by_side_make_one_chain_that_the_database_will_not_change(either):
    other = Record(either.engine.url.render_as_string(hide_password=False))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda record: add(record, Entry("a", "read"), Entry("b", "read")), [either, other] * 10))
    other.close()
    for change in (update(schema.audit).values(outcome="failed"), delete(schema.audit)):
        with pytest.raises(IntegrityError, match="append-only"), either.write() as db:
            db.execute(change)
    assert verify_record(either).model_dump(include={"intact", "entries"}) == {"intact": True, "entries": 45}


def test_an_entry_keeps_only_ids_and_many_go_on_in_further_entries(record):
    ids = schema.new_ids(2500)
    add(record, Entry("read_batch", "changed", ["P-1042", "a.jpg", *ids]))
    with record.read() as db:
        rows = db.execute(select(schema.audit).where(schema.audit.c.number > 5).order_by("number")).all()
    assert ([row.calls for row in rows], " ".join(row.about for row in rows).split()) == ([1, 0, 0], ids)


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        *(
            (f"UPDATE audit SET {change} WHERE number = 2", "Entry 2 has been changed")
            for change in (
                "time_ms = 1",
                "key = ''",
                "person = key",
                "outcome = 'failed'",
                "action = 'x'",
                "status = 1",
            )
        ),
        ("UPDATE audit SET calls = 2 WHERE number = 5", "Entry 5 has been changed"),
        ("UPDATE audit SET about = '' WHERE number = 1", "Entry 1 has been changed"),
        ("UPDATE audit SET time_ms = 'noon' WHERE number = 3", "Entry 3 cannot be read"),
        ("DELETE FROM audit WHERE number = 1", "Entry 1 is missing"),
        ("DELETE FROM audit WHERE number = 3", "Entry 3 is missing"),
        ("DELETE FROM audit WHERE number = 5", "cut off after entry 4"),
        ("DELETE FROM audit", "cut off after entry 0"),
        ("DELETE FROM audit_head", "not written by Overread"),
    ],
)
def test_tampering_shows(record, statement, fault):
    tamper(record, statement)
    assert fault in verify_record(record).fault


def test_a_chain_that_is_cut_and_mended_shows_against_a_checkpoint(record):
    kept = verify_record(record).checkpoint
    mended = "UPDATE audit_head SET number = 3, hash = (SELECT hash FROM audit WHERE number = 3)"
    tamper(record, "DELETE FROM audit WHERE number > 3", mended)
    assert "cut off" in verify_record(record).fault
    add(record, *[Entry("cover", "read")] * 3)
    assert Witness(record).advance() is None
    assert "written anew" in verify_record(record).fault
    Witness(record).path.unlink()
    assert "written anew" in verify_record(record, [kept]).fault


def test_an_export_is_verified_without_the_record(record):
    lines, previous = b"".join(exported(record, 0, 5)).splitlines(keepends=True), "0" * 64
    for entry in map(json.loads, lines):  # as docs/audit.md tells an auditor to
        its_hash = entry.pop("hash")
        previous = hashlib.sha256((previous + json.dumps(entry, separators=(",", ":"))).encode()).hexdigest()
        assert its_hash == previous
    from_windows = [b"\xef\xbb\xbf" + lines[0], *(line.replace(b"\n", b"\r\n") for line in lines[1:]), b"\r\n"]
    assert verify_export(from_windows).checkpoint == f"5:{previous}"
    changed = [lines[0], lines[1].replace(b"read", b"failed"), *lines[2:]]
    for damaged in (changed, lines[1:], lines[:-1], lines[:2] + lines[3:], [*lines, b"[1]"], [b"\xff"], []):
        assert not verify_export(damaged).intact
    assert verify_export(lines[2:], [f"2:{json.loads(lines[1])['hash']}"]).intact
