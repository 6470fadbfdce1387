"""A vision model's weights reach every worker through the artifacts."""

import shutil

from tests.stacks import running_stack


def test_added_weights_are_used_from_the_store(dinov2, smears, tmp_path):
    learned = ("--name", "slides", "--set", "measurements=learned")
    with running_stack(tmp_path, "embedded", HF_HUB_OFFLINE="1") as stack:
        assert "overread weights add" in stack.run("train", "cytology", smears, *learned, status=1).stderr
        [added] = stack.json("weights", "add", "dinov2-small", "--from", dinov2)
        assert stack.json("weights", "list") == [added]
        [model] = stack.json("train", "cytology", smears, *learned)
        assert (model["options"]["weights"], model["pipeline"][:9]) == (added["weights"], "embedding")
        [local] = stack.json("read", "slides", smears / "large/0.png", "--local")

        shutil.rmtree(tmp_path / "weights")  # only a site that measures for itself needs this copy
        [reading] = stack.json("read", "slides", smears / "large/0.png")
        assert (reading["candidates"], reading["candidates"][0]["label"]) == (local["candidates"], "large")
        with stack.client() as client:
            assert [list(client.evidence(each["id"]).pictures) for each in (reading, local)] == [["heat_map"], []]
        assert "overread weights add" in stack.run("read", "slides", smears / "large/0.png", "--local", status=1).stderr
