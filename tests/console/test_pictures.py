"""Each modality of pictures, from a dropped folder to a confirmed reading, and the kiosk."""

import json
import shutil
import tarfile

import nibabel as nib
import pytest
from playwright.sync_api import expect

from tests.brain_samples import grey_map, region
from tests.console.driving import MARKUP
from tests.cytology_samples import smear
from tests.samples import portrait
from tests.stacks import until
from tests.vessel_samples import write_fundi

# Gives a list that grows by the page's text at each change, however short-lived.
WATCH = """() => {
    const [texts, {body}] = [[], document];
    new MutationObserver(() => texts.push(body.textContent)).observe(body, {childList: true, subtree: true});
    return texts;
}"""


@pytest.fixture(scope="module")
def booth(embedded, faces):
    embedded.run("train", "face", faces, "--name", "booth", "--set", "threshold=0")


def test_faces_from_a_zip_with_a_bad_file_and_markup_in_their_names(console, faces, tmp_path):
    folder = shutil.copytree(faces, tmp_path / "faces")
    (folder / "p01").rename(folder / MARKUP)
    (folder / "p02" / f"{MARKUP}.jpg").write_text("no picture")
    console.train(shutil.make_archive(tmp_path / "faces", "zip", tmp_path, "faces"), "portraits", "face")
    console.open("/cohorts/portraits")
    console.sees("Rejected (1)")
    console.look("cohort-gallery")
    console.click("Rejected (1)")
    console.sees(f"{MARKUP}.jpg: this is not an image")
    portrait(1, 2).save(photo := tmp_path / f'"{MARKUP}".tif')
    console.read("portraits", photo, patient="F-1")
    assert (console.reading["source"], console.reading["candidates"][0]["label"]) == (photo.name, MARKUP)
    console.look("reading-face")
    console.confirm(join=True)
    assert console.stack.http("GET", "/v1/cohorts/portraits").json()["labels"][MARKUP] == 4

    console.open("/new?model=portraits")
    console.click("Pick an archived case")
    console.look("new-archived")
    console.click("03.jpg")
    console.sees("The model was trained on this case")


def test_cytology_is_outlined_by_hand_and_read_again(console, smears, tmp_path):
    with tarfile.open(tmp_path / "smears.tar.gz", "w:gz") as archive:
        archive.add(smears, "smears")
    console.train(tmp_path / "smears.tar.gz", "smears", "cytology")
    picture, centres = smear(99, 11.0)
    picture.save(tmp_path / "field.png")
    console.read("smears", tmp_path / "field.png")
    first, mouse = console.reading, console.page.mouse

    def nuclei():
        return console.stack.http("GET", f"/v1/cases/{first['case']}").json()["measurements"]["nuclei"]

    def outline(*corners):
        mouse.move(*console.on_stage(*corners[0]))
        mouse.down()
        for corner in (*corners[1:], corners[0]):
            mouse.move(*console.on_stage(*corner), steps=3)
        mouse.up()

    def read_again():
        before = console.page.url
        console.click("Read again")
        expect(console.page).not_to_have_url(before)
        expect(console.control("Clear earlier marks")).to_be_visible()
        console.settled()

    found = nuclei()
    mouse.move(*console.on_stage(*centres[0]))
    console.sees("radius")
    console.click("Remove")
    for number, centre in enumerate(centres[:2], 1):
        mouse.click(*console.on_stage(*centre))
        console.sees(f"{number} new mark")
    read_again()
    assert (nuclei(), console.reading["revision"]) == (found - 2, 1)

    console.click("Add")
    x, y = centres[0]
    outline((x - 15, y - 14), (x + 14, y - 15), (x + 15, y + 14), (x - 14, y + 15))
    console.sees("1 new mark")
    settled = console.page.locator("path.marked").evaluate("path => path.getBBox().width")
    assert 16 < settled < 29
    console.look("reading-cytology")
    read_again()
    assert nuclei() == found - 1
    console.confirm()

    console.click("Choose only")
    outline((2, 145), (286, 145), (286, 286), (2, 286))
    console.sees("1 new mark")
    read_again()
    assert nuclei() == sum(y > 145 for _, y in centres)


def test_vessels_are_labelled_by_a_table_and_a_segment_gives_its_figures(console, tmp_path):
    write_fundi(folder := tmp_path / "eyes", photos=2)
    photos = sorted(path.relative_to(folder) for path in folder.glob("*/*"))
    (folder / "labels.csv").write_text("path,grade\n" + "".join(f"{path},{path.parent}\n" for path in photos))
    console.train(folder, "retinas", "vessels")
    console.read("retinas", folder / photos[0])
    case = console.stack.http("GET", f"/v1/cases/{console.reading['case']}").json()
    [paths] = (each["id"] for each in case["artifacts"] if each["name"] == "paths.geojson")
    line = json.loads(console.stack.http("GET", f"/v1/artifacts/{paths}").content)["features"][1]
    points = line["geometry"]["coordinates"]
    console.page.mouse.move(*console.on_stage(*points[len(points) // 2]))
    expect(console.field("Segment").locator("option:checked")).to_contain_text(f" {line['properties']['segment']}")
    console.sees("Tortuosity")
    console.field("Arteries and veins").check()
    console.look("reading-vessels")
    stage = console.page.get_by_role("application")
    whole = float(stage.get_attribute("viewBox").split()[2])
    stage.press("+")
    assert float(stage.get_attribute("viewBox").split()[2]) == pytest.approx(whole / 1.4)
    console.confirm()
    console.open(f"/cases/{case['id']}")
    console.sees("Measurements")
    console.look("case")


def test_a_brain_shows_its_evidence_in_three_planes(console, grey_maps, tmp_path):
    console.train(grey_maps, "maps", "brain")
    nib.save(grey_map(77, region("left_thalamus")), tmp_path / "new.nii.gz")
    console.read("maps", tmp_path / "new.nii.gz")
    console.sees("Evidence here")
    console.look("reading-brain")
    assert console.page.locator("svg image[href^='data:']").count() == 6
    console.page.mouse.click(*console.on_stage(60, 184 + 100))
    console.sees("MNI -30, -10")
    console.confirm()


def test_the_kiosk_takes_a_photo_by_itself_and_shows_no_finding(console, booth):
    console.open("/new?model=booth")
    console.click("Take a photo")
    console.look("new-camera")
    console.click("Take the photo and read")
    console.sees("photo.jpg")
    console.click("Kiosk")
    console.pick("Model", "booth")
    console.look("kiosk-setup")
    console.click("Start the kiosk")
    console.sees("Next patient")
    console.look("kiosk-id")
    shown = console.page.evaluate_handle(WATCH)
    for patient, button in (("K-declines", "No, thank you"), ("K-agrees", "I agree")):
        expect(console.field("Patient's id")).to_be_focused()
        console.page.keyboard.type(f"{patient}\n")  # as a scanner does
        console.look("kiosk-consent")
        console.click(button)
    console.look("kiosk-camera")
    until(lambda: "Thank you" in " ".join(shown.json_value()))
    console.look("kiosk-thanks")
    expect(console.field("Patient's id")).to_have_value("")
    seen = " ".join(shown.json_value())
    assert ("One person only" in seen, "The photo is taken" in seen, "p02" in seen) == (True, True, False)
    [reading] = console.stack.http("GET", "/v1/readings?model=booth&search=K-").json()["items"]
    assert (reading["patient"], reading["state"], reading["candidates"][0]["label"]) == ("K-agrees", "answered", "p02")
    assert console.page.evaluate("fetch('/v1/readings').then((answer) => answer.status)") == 403
    console.click("Staff: leave the kiosk")
    console.sees("Username")
