"""Homes in `stored` must open in every later release. `test_backup` starts from that of 0.2.0, revision 3."""

from tests.released import differences, unpack
from tests.stacks import running_stack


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
