"""Homes in `stored` must open in every later release. `test_backup` starts from that of 0.2.0, revision 3."""

import pytest

from overread_client.dicom import Dicom
from tests.released import differences, unpack
from tests.stacks import Home, running_stack
from tests.traces import traces


def test_the_first_releases_record_opens_whole(tmp_path):
    answers = unpack(1, tmp_path)
    with running_stack(tmp_path, "embedded") as stack, stack.client() as client:
        assert differences(stack, answers) == []
        row, photo, _ = client.readings()
        assert client.evidence(photo.id).pictures
        assert client.review(row.id, row.candidates[-1].label, join=True).state == "corrected"
        assert all(len(client.artifact(each.id)) == each.size for each in client.case(photo.case).artifacts)
        for old in (row, photo):
            assert client.read_again(old.model, old.case).candidates[0].label == old.candidates[0].label
        assert client.train("faces").cases == 4


def test_the_third_releases_record_backup_ledger_and_exported_model_open(tmp_path):
    answers = unpack(10, home := tmp_path / "home")
    with running_stack(home, "embedded") as stack, stack.client() as client:
        assert differences(stack, answers) == []
        stack.run("audit", "verify")
        [old], [series] = client.readings(order="A-17"), Dicom(client).series()
        row = client.case(old.case).measurements
        assert (series.patient, Dicom(client).setup().rules[0].name) == ("P-7007", "photos")
        client.custody.import_model("again", home / "labs.model")
        for name in ("labs", "theirs", "again"):
            assert client.read(name, row).candidates[0].probability == pytest.approx(old.candidates[0].probability)
    restored = Home(tmp_path / "restored")
    restored.run("restore", home / "backup.tar", "--erasures", home / "erasures")
    assert traces(restored, "P-2001")
    assert not traces(restored, "P-2002")
