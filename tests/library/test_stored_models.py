"""Model files of every released format open, and answer as they did.

`python -m tests.library.test_stored_models` adds the files of the current format. Old ones are never rewritten.
"""

import json
from pathlib import Path

import pytest

import overread
from overread import Case, File
from overread.frozen import storage
from tests import samples

STORED = Path(__file__).with_name("stored")
ROW = {"age": 61, "glucose": 121, "smoker": None}


def answer(model):
    [reading] = model.read(ROW if model.columns else Case("", [File("", samples.encoded(samples.portrait(1, 9)))]))
    return [reading.candidates[0].label, reading.candidates[0].probability, reading.similarity]


@pytest.mark.parametrize("path", sorted(STORED.glob("*.model")), ids=lambda path: path.stem)
def test_a_stored_model_answers_as_it_did(path):
    model = overread.load(path)
    assert answer(model) == pytest.approx(json.loads(path.with_suffix(".json").read_text()), abs=2e-3)
    assert len(overread.export(model)) > 1000


def test_a_face_model_from_before_the_mask_still_explains_and_reports():
    model = overread.load(STORED / "format1-face.model")
    assert model.explain(Case("", [File("", samples.encoded(samples.portrait(1, 9)))])).pictures
    assert "Eigenface 1" in overread.report_html(model)


def test_the_current_format_is_among_them():
    assert list(STORED.glob(f"format{storage.FORMAT}-*.model"))


def test_a_newer_or_damaged_file_is_a_message(monkeypatch):
    content = next(STORED.glob("*.model")).read_bytes()
    with pytest.raises(overread.UnreadableModel, match="damaged"):
        overread.load(content[:-99])
    monkeypatch.setattr(storage, "FORMAT", 0)
    with pytest.raises(overread.UnreadableModel, match="Upgrade"):
        overread.load(content)


if __name__ == "__main__":
    frame = samples.clinic(24)
    rows = [Case(row.pop("id"), label=row.pop("label"), measurements=row) for row in frame.to_dict("records")]
    photos = [
        Case(f"{p}-{n}", [File("", samples.encoded(samples.portrait(p, n)))], label=str(p))
        for p in (1, 2)
        for n in (1, 2)
    ]
    models = {
        kind: overread.train("table", rows, classifier=kind, validation="half") for kind in ("logistic", "lp", "me")
    }
    for name, model in {**models, "face": overread.train("face", photos)}.items():
        if not (path := STORED / f"format{storage.FORMAT}-{name}.model").exists():
            model.save(path)
            path.with_suffix(".json").write_text(json.dumps(answer(model)) + "\n")
