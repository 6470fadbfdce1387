import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image, ImageFilter

from tests.samples import clinic, portrait
from tests.stacks import Home
from tests.vessel_samples import fundus


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


def test_outputs_mirror_the_inputs_and_a_second_run_resumes(home, faces, tmp_path):
    photos = shutil.copytree(faces, tmp_path / "photos")
    (photos / "p02/empty.png").touch()
    portrait(5).save(photos / "p01/01.png")
    out = photos / "out"
    first = home.json("measure", "face", photos, "--out", out, status=1)
    crops = [Path(result["artifacts"]["crop"]) for result in first if result["status"] == "done"]
    assert crops[:3] == [out / "p01/01.jpg.crop.png", out / "p01/01.png.crop.png", out / "p01/02.crop.png"]
    with Image.open(crops[0]) as crop:
        assert (crop.size, crop.mode) == ((128, 160), "L")
    stamps = [crop.stat().st_mtime_ns for crop in crops]
    crops[-1].unlink()
    assert home.json("measure", "face", photos, "--out", out, status=1) == first
    assert [crop.stat().st_mtime_ns == stamp for crop, stamp in zip(crops, stamps, strict=True)] == [True] * 9 + [False]
    rows = list(csv.DictReader((out / "measurements.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == [result["status"] for result in first]
    assert float(rows[0]["eye_distance_px"]) == first[0]["measurements"]["eye_distance_px"]
    assert not home.path.exists()


def test_a_table_is_shown_as_it_is_understood_and_its_text_stays_text(home, tmp_path):
    clinic(2).assign(id=["=1+1", "b"], glucose=["<5", "-2"]).to_csv(tmp_path / "labs.csv", index=False)
    results = home.json("measure", "table", tmp_path / "labs.csv", "--out", tmp_path / "out")
    assert [result["measurements"]["glucose"] for result in results] == [5, -2]
    rows = list(csv.DictReader((tmp_path / "out/measurements.csv").read_text().splitlines()))
    assert [(row["source"], row["glucose"]) for row in rows] == [("'=1+1", "5.0"), ("b", "-2.0")]


def test_vessels_keep_reasons_show_the_worst_first_and_notice_a_new_companion(home, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    fundus().save(photos / "a sharp #1.png")
    fundus().filter(ImageFilter.GaussianBlur(1.5)).save(photos / "b soft.png")
    portrait().save(photos / "c <face>.png")
    sharp, soft, face = home.json("measure", "vessels", photos, "--out", photos, status=1)
    assert set(sharp["artifacts"]) == {"overlay", "mask", "arteries_veins", "segments", "paths"}
    assert set(sharp["missing"]) == {name for name, value in sharp["measurements"].items() if value is None}
    rows = list(csv.DictReader((photos / "measurements.csv").read_text().splitlines()))
    assert (rows[0]["crae_um"], sharp["missing"]["all_diameter_um"] in rows[0]["missing"]) == ("", True)
    assert (rows[2]["status"], rows[2]["problem"]) == ("rejected", face["problem"]["detail"])
    sheet = (photos / "contact_sheet.html").read_text()
    assert re.findall(r"<b>.*/(.*?)</b>", sheet) == ["c &lt;face&gt;.png", "b soft.png", "a sharp #1.png"]
    shown = [photos / unquote(address) for address in re.findall(r'src="(.*?)"', sheet)]
    assert shown == [Path(result["artifacts"]["overlay"]) for result in (soft, sharp)]

    (photos / "b soft.disc.json").write_text('{"x": 100, "y": 290, "diameter": 77}')
    again, corrected, _ = home.json("measure", "vessels", photos, "--out", photos, status=1)
    assert (again, corrected["measurements"]["disc_diameter_px"]) == (sharp, 77)


def test_each_process_gets_one_thread_although_finding_scans_loads_numpy(tmp_path):
    for name in ("notes.txt", "empty.nii"):
        (tmp_path / name).touch()
    code = (
        "import sys, threadpoolctl; from overread_cli.main import main\n"
        "try: main()\n"
        "finally: print({pool['num_threads'] for pool in threadpoolctl.threadpool_info()})"
    )
    command = [sys.executable, "-c", code, "measure", "brain", tmp_path, "--out", tmp_path / "out"]
    assert subprocess.run(command, env={}, capture_output=True, text=True).stdout.splitlines()[-1] == "{1}"
