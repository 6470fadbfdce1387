"""A home on a small file system that really fills up."""

import os
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest

from overread import File
from tests.notes import install_notes
from tests.stacks import running_stack, until


@pytest.fixture
def disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "none", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_refuses_uploads_and_corrupts_nothing(disk, tmp_path, wdbc):
    def upload():
        note = {"file": ("a.note", b"a" * 15 + os.urandom(400_000).replace(b"a", b"b"))}
        return stack.http("POST", "/v1/models/notes/readings", files=note)

    (disk / "ballast").write_bytes(bytes(8 * 2**20))
    with running_stack(disk, "embedded", **install_notes(tmp_path)) as stack, stack.client() as client:
        stack.run("train", "notes", tmp_path / "cohort", "--name", "notes", "--classifier", "lda")
        client.create_cohort("rows", "table")
        answers = [upload() for _ in range(40)]
        accepted = [answer.json()["id"] for answer in answers if answer.status_code == 202]
        assert {answer.status_code for answer in answers} == {202, 507}
        assert "disk of the artifact store is full" in answers[-1].json()["detail"]
        until(lambda: {client.reading(each).status for each in accepted} == {"done"})  # in the space kept for them

        with suppress(OSError), (disk / "intruder").open("wb", buffering=0) as file:  # another program takes the rest
            while True:
                file.write(bytes(4096))
        assert upload().status_code == 507
        rows = {"file": ("wdbc.csv", wdbc.read_bytes() + wdbc.read_bytes().partition(b"\n")[2] * 30)}
        assert stack.http("POST", "/v1/cohorts/rows/tables", files=rows).status_code == 507

        for name in ("ballast", "intruder"):
            (disk / name).unlink()
        assert client.read("notes", File("a.note", b"a" * 15)).status == "done"
        assert len(list(client.readings())) == len(accepted) + 1
    with closing(sqlite3.connect(disk / "record.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        owned = dict(db.execute("SELECT location, size FROM artifacts"))
    assert {path.name: path.stat().st_size for path in disk.glob("artifacts/*/*")} == owned
