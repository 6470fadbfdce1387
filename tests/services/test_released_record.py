"""`stored/revision1.zip` is a home folder that release 0.1.0 wrote from `tests.samples`, with its API's answers."""

import json
import zipfile
from pathlib import Path

from tests.stacks import running_stack


def within(old, new):
    """`new` without the fields that `old` did not have yet."""
    if isinstance(old, dict):
        return {name: within(value, new[name]) for name, value in old.items()}
    return [within(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_the_first_releases_record_opens_whole(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("stored") / "revision1.zip") as archive:
        archive.extractall(tmp_path)
    with running_stack(tmp_path, "embedded") as stack, stack.client() as client:
        for path, old in json.loads((tmp_path / "answers.json").read_text()).items():
            assert within(old, stack.http("GET", f"/v1/{path}").json()) == old, path
        row, photo, _ = client.readings()
        assert client.evidence(photo.id).pictures
        assert client.review(row.id, row.candidates[-1].label, join=True).state == "corrected"
        assert all(len(client.artifact(each.id)) == each.size for each in client.case(photo.case).artifacts)
        for old in (row, photo):
            assert client.read_again(old.model, old.case).candidates[0].label == old.candidates[0].label
        assert client.train("faces").cases == 4
