"""Inputs that crash, hang or exhaust a worker, outages, a full queue, and damaged artifacts."""

import sqlite3
from contextlib import closing

import pytest

from overread import File
from overread_client import GatewayError
from overread_client.schemas import Membership
from tests.notes import NOTES, install_notes
from tests.stacks import running_stack, until

# A note's first word says what it does to its worker, until the file `mended` exists.
POISONED = f"""{NOTES}
import ctypes, pathlib, time
HOME, plainly = pathlib.Path(os.environ["OVERREAD_HOME"]), preprocess

def preprocess(case, options):
    word = case.files[0].read().split()[0].decode()
    with (HOME / "tried").open("a") as tried:
        print(word, os.getpid(), file=tried)
    while not (HOME / "mended").exists():
        match word:
            case "crash": ctypes.string_at(0)
            case "hoard": np.ones(2**30)
            case "hang" | "linger": time.sleep(0.02)
            case "bug": 1 / 0
            case _: break
    return plainly(case, options)
"""
GOOD = File("good.note", b"a" * 15)
LIMITS = {"QUICK_LIMIT_S": "1", "JOB_LIMIT_S": "2", "WORKER_MEMORY_MB": "2048", "QUEUE_LIMIT": "20"}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    home = tmp_path_factory.mktemp("poisoned")
    settings = install_notes(home, POISONED) | {f"OVERREAD_{name}": value for name, value in LIMITS.items()}
    with running_stack(home, "embedded", **settings) as stack:
        stack.run("train", "notes", home / "cohort", "--name", "notes", "--classifier", "lda")
        yield stack


@pytest.fixture
def client(stack):
    for name in ("mended", "tried"):
        (stack.path / name).unlink(missing_ok=True)
    (stack.path / "tried").touch()
    with stack.client() as client:
        yield client


def sql(stack, statement, *values):
    with closing(sqlite3.connect(stack.path / "record.sqlite", timeout=30)) as db, db:
        return db.execute(statement, values).fetchall()


def note(word):
    return File(f"{word}.note", f"{word} aaaaaaaaaaaa".encode())


def tries(stack, word):
    """The process of each."""
    return [int(line.split()[1]) for line in (stack.path / "tried").read_text().splitlines() if line.startswith(word)]


def test_a_poisonous_input_fails_alone_with_its_reason_and_can_be_retried(stack, client):
    def all_ended():
        """Time passes quickly: a dead worker's lease ends at once, and so does the pause between tries."""
        if (crashed := tries(stack, "crash")) and len(crashed) > len(seen):
            seen.append(sql(stack, "UPDATE jobs SET due = 0 WHERE case_id = ?", cases["crash"].id))
        sql(stack, "UPDATE jobs SET due = 0 WHERE status = 'queued' AND setbacks")
        return not client.cohort("mixed").measuring

    client.create_cohort("mixed", "notes")
    words, seen = ["a", "aa", "crash", "b", "bug", "bb", "hoard", "bbb"], []
    added = client.add_cases("mixed", [(Membership(label=word), [note(word)]) for word in words])
    cases = dict(zip(words, added, strict=True))
    hung = client.start_reading("notes", note("hang"))
    assert client.read("notes", GOOD).status == "done"
    until(all_ended)
    hung = client.wait_for(hung)
    ended = {case.label: case.problem and case.problem.type.rpartition(":")[2] for case in client.cases("mixed")}
    assert ended == dict.fromkeys(words) | {"crash": "worker-died", "bug": "failed", "hoard": "out-of-memory"}
    assert (hung.status, hung.problem.type) == ("failed", "urn:overread:problem:timed-out")
    assert [len(tries(stack, word)) <= most for word, most in (("crash", 5), ("hoard", 2), ("hang", 3))] == [True] * 3

    listed = stack.run("jobs", "list").stdout
    assert all(words in listed for words in (f"reading {hung.id}", "ZeroDivisionError", "2,048 MiB", "tried 5 times"))
    (stack.path / "mended").touch()
    [job] = [job for job in client.jobs("failed") if job.reading == hung.id]
    assert client.wait(client.retry(job.id)).status == "done"
    assert client.reading(hung.id).candidates[0].label == "a"
    with pytest.raises(GatewayError, match="Only a failed job"):
        client.retry(job.id)
    assert stack.run("jobs", "retry", "--all").stdout == "Queued 3 again.\n"
    until(lambda: {case.status for case in client.cases("mixed")} == {"done"})


def test_a_worker_finishes_its_job_on_sigterm_and_takes_no_other(stack, client):
    assert client.read("notes", GOOD).status == "done"
    first, second = client.start_reading("notes", note("linger")), client.start_reading("notes", note("aaa"))
    [pid] = until(lambda: tries(stack, "linger"))
    [worker] = [process for process in stack.processes() if process.pid == pid]
    worker.terminate()
    (stack.path / "mended").touch()
    assert [client.wait_for(each).status for each in (first, second)] == ["done", "done"]
    assert tries(stack, "linger") == [pid] != tries(stack, "aaa")[-1:]


def test_an_outage_uses_up_no_tries_and_a_full_queue_answers_429(stack, client):
    store, away = stack.path / "artifacts", stack.path / "away"
    assert client.read("notes", GOOD).status == "done"
    [worker] = [process for process in stack.processes() if process.pid == tries(stack, "a")[-1]]
    worker.suspend()
    upload = {"files": {"file": ("a.note", GOOD.read())}}
    answers = [stack.http("POST", "/v1/models/notes/readings", **upload) for _ in range(21)]
    assert [answer.status_code for answer in answers] == [202] * 20 + [429]
    assert (answers[-1].headers["Retry-After"], answers[-1].json()["type"][-10:]) == ("2", "queue-full")

    store.rename(away)
    sql(stack, "UPDATE jobs SET setbacks = 4 WHERE status = 'queued'")
    worker.resume()
    until(lambda: sql(stack, "SELECT 1 FROM jobs WHERE status = 'queued' AND attempt"))
    assert stack.http("POST", "/v1/cohorts/notes/cases", data={"label": "a"}, **upload).status_code == 503
    away.rename(store)
    until(lambda: {client.reading(answer.json()["id"]).status for answer in answers[:20]} == {"done"})


def test_an_import_rides_out_a_full_queue(stack, client, tmp_path):
    for number in range(110):
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        (tmp_path / "ab"[number % 2] / f"{number}.note").write_text("ab"[number % 2] * (10 + number))
    assert stack.json("train", "notes", tmp_path, "--name", "many", "--classifier", "lda")[0]["cases"] == 110


def test_a_batch_of_cases_is_taken_whole_or_not_at_all(stack, client):
    client.create_cohort("whole", "notes")
    one, two = (Membership(label="a", key="1"), [GOOD, note("aa")]), (Membership(label="b", key="2"), [note("b")])
    [first] = client.add_cases("whole", [one])
    for wrong, cause in (([two, two], "same key"), ([two, (one[0], [GOOD])], "with other files")):
        with pytest.raises(GatewayError, match=cause):
            client.add_cases("whole", wrong)
    short = {"data": {"cases": '[{"label": "a", "files": 2}]'}, "files": {"file": ("a.note", b"a")}}
    assert "take 2 files" in stack.http("POST", "/v1/cohorts/whole/cases/batch", **short).json()["detail"]
    assert client.cohort("whole").cases == 1
    second, again = client.add_cases("whole", [two, one])
    assert (second.label, again.id, len(again.artifacts)) == ("b", first.id, 2)


def test_measure_outlives_a_file_that_crashes_it(stack, client, tmp_path):
    for number, word in enumerate(["a", "b", "crash", "a", "bug", "b"]):
        (tmp_path / f"{number}.note").write_bytes(note(word).read())
    measured = stack.json("measure", "notes", tmp_path, "--out", tmp_path / "out", status=1)
    assert [each["status"] for each in measured] == ["done", "done", "failed", "done", "failed", "done"]


def test_json_that_is_nested_too_deep_is_refused(stack):
    for depth in (300, 900, 100_000):
        nest = "[" * depth + "]" * depth
        for path, body in (
            ("/v1/cohorts", '{"name": "deep", "modality": "table", "options": {"coverage": %s}}'),
            ("/v1/models", '{"name": "notes", "options": {"deep": %s}}'),
            ("/v1/cohorts/notes/cases", '{"label": "a", "measurements": {"a": %s}}'),
        ):
            sent = stack.http("POST", path, content=body % nest, headers={"Content-Type": "application/json"})
            assert sent.status_code in (400, 422), (path, depth)


def damage(stack, kind, case_id):
    [(artifact, at)] = sql(stack, "SELECT id, location FROM artifacts WHERE kind = ? AND case_id = ?", kind, case_id)
    path = stack.path / "artifacts" / at[:2] / at
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    return artifact


def test_damaged_measurements_are_made_again_and_a_damaged_upload_is_never_used(stack, client):
    first = client.read("notes", GOOD)
    for kind in ("prepared", "block"):
        damage(stack, kind, first.case)
    assert client.read_again("notes", first.case).candidates == first.candidates

    damage(stack, "block", next(client.cases("notes")).id)
    assert client.train("notes", classifier="lda").cases == 12

    upload, *_ = (damage(stack, kind, first.case) for kind in ("upload", "prepared", "block"))
    assert client.read_again("notes", first.case).problem.type == "urn:overread:problem:damaged-artifact"
    with pytest.raises(GatewayError, match=f"upload {upload} is damaged"):
        client.artifact(upload)
