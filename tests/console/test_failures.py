import sqlite3
from contextlib import closing


def test_an_admin_sees_why_a_reading_failed_and_retries_it(console, embedded, faces):
    embedded.run("train", "face", faces, "--name", "retried", "--classifier", "lda")
    with embedded.client() as client:
        first = client.read("retried", faces / "p01/01.jpg")
        with closing(sqlite3.connect(embedded.path / "record.sqlite")) as db:
            query = "SELECT location FROM artifacts WHERE case_id = ? AND kind != 'picture' ORDER BY id"
            stored = db.execute(query, [first.case]).fetchall()
        paths = [embedded.path / "artifacts" / at[:2] / at for (at,) in stored]
        upload = paths[0].read_bytes()
        for path in paths:
            path.unlink()
        failed = client.read_again("retried", first.case)
        console.open("/admin/failures")
        console.sees("is damaged or missing")
        console.look("admin-failures")
        paths[0].write_bytes(upload)
        [job] = [job for job in client.jobs("failed") if job.reading == failed.id]
        with console.page.expect_response("**/retry"):
            console.click(f"Retry job {job.id}")
        assert client.wait_for(client.reading(failed.id)).candidates == first.candidates
