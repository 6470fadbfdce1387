"""Make the modalities' pictures from drawn and freely licensed inputs: `./run python -m docs.pictures.draw [NAME...]`.

`ecg` needs examples/ecg installed, and `learned` the weights dinov2-small.
"""

import base64
import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import overread
from overread import Case, File
from overread.report.structure import structure
from tests import brain_samples, cytology_samples, samples, vessel_samples

HERE = Path(__file__).parent


def opened(content):
    return Image.open(io.BytesIO(base64.b64decode(content.partition(",")[2]) if isinstance(content, str) else content))


def save(name, picture, side=640):
    picture.thumbnail((side, side), Image.Resampling.LANCZOS)
    picture = picture.convert("RGB")
    (picture.quantize(128) if name.endswith(".png") else picture).save(HERE / name, quality=85, optimize=True)


def tables(folder):
    samples.wdbc().to_csv(folder / "wdbc.csv", index=False)
    model = overread.train("table", folder / "wdbc.csv")
    [exhibit] = (each for each in structure(model, model.study) if each.title == "What the model leans on")
    (HERE / "tables.svg").write_bytes(exhibit.pictures[0].content)


def faces(folder):
    photo, row = samples.portrait(), Image.new("RGB", (640, 240), "white")
    model = overread.train("face", samples.write_faces(folder, people=3, photos=3), options={"method": "texture"})
    case = Case("", [File("", samples.encoded(photo))])
    row.paste(photo.resize((240, 240)))
    row.paste(opened(overread.measure("face", case).pictures["crop.png"]).resize((192, 240)), (248, 0))
    row.paste(opened(model.explain(case).pictures["resemblance"]), (448, 0))
    save("faces.png", row)


def cytology(folder):
    case = cytology_samples.case_of(cytology_samples.smear(3, 11, side=560, spacing=38)[0].crop((30, 30, 510, 290)))
    save("cytology.jpg", opened(overread.measure("cytology", case).pictures["overlay.jpg"]))


def brain(folder):
    case = Case("", [File("a.nii", brain_samples.head().to_bytes())])
    save("brain.jpg", opened(overread.measure("brain", case).pictures["check.png"]))


def vessels(folder):
    save("vessels.jpg", opened(vessel_samples.measured(vessel_samples.fundus()).pictures["overlay.jpg"]))


def learned(folder):
    model = overread.train("cytology", cytology_samples.with_rods(), repeats=1, options={"measurements": "learned"})
    save("learned.jpg", opened(model.explain(cytology_samples.with_rod(99, (240, 96))).pictures["heat_map"]))


def ecg(folder):
    from overread_ecg import simulate

    simulate.write(folder / "a.csv", *simulate.strip(True, 1))
    save("ecg.png", opened(overread.measure("ecg", folder / "a.csv").pictures["strip.png"]), 800)


if __name__ == "__main__":
    for draw in (tables, faces, cytology, brain, vessels, learned, ecg):
        if draw.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with TemporaryDirectory() as scratch:
                draw(Path(scratch))
