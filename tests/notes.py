"""A modality from another package, which counts letters. It costs nothing to measure."""

NOTES = """
import os
import numpy as np
from overread.modality import Block, Modality, Prepared

NOTES = Modality("notes", (".note",), None, __name__, blocks=(Block("counts", 1, ("length", "vowels")),))

def preprocess(case, options):
    text = case.files[0].read()
    return Prepared({"counts": np.array([len(text), text.count(b"a")])})
"""


def install_notes(folder, source=NOTES):
    """Write the package and a `cohort` of the classes a and b, and give the settings that find the package."""
    (folder / "site/notes-1.dist-info").mkdir(parents=True)
    (folder / "site/notes.py").write_text(source)
    (folder / "site/notes-1.dist-info/METADATA").write_text("Name: notes\nVersion: 1\n")
    (folder / "site/notes-1.dist-info/entry_points.txt").write_text("[overread.modalities]\nnotes = notes:NOTES\n")
    for number in range(12):
        (folder / "cohort" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        (folder / "cohort" / "ab"[number % 2] / f"{number}.note").write_text("ab"[number % 2] * (10 + number))
    return {"PYTHONPATH": str(folder / "site")}
