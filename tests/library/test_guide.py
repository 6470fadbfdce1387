"""The first example in docs/library.md runs as it is written."""

import re
from pathlib import Path

from tests.samples import clinic


def test_the_example_trains_reads_and_saves(tmp_path, monkeypatch, capsys):
    guide = (Path(__file__).parents[2] / "docs/library.md").read_text()
    monkeypatch.chdir(tmp_path)
    labs = clinic(200)[["age", "glucose", "label"]].rename(columns={"label": "operated"})
    labs.to_csv("labs.csv", index=False)
    labs[:2].to_csv("new.csv", index=False)
    exec(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1])
    verdict, *readings = capsys.readouterr().out.splitlines()
    assert ("glucose alone" in verdict, [line.endswith("None") for line in readings]) == (True, [True] * 3)
