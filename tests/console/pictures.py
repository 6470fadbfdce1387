"""Take the manual's pictures, from the demo: `./run python -m tests.console.pictures`."""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.console.driving import Console
from tests.dicom_samples import small_volume, stow
from tests.pages import ROOT, run_page
from tests.people import signed_in
from tests.samples import clinic
from tests.stacks import running_stack

WIDTH = 1180


def save(page, name, height):
    page.wait_for_timeout(700)
    shot = page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
    picture = Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, dither=Image.Dither.NONE)
    picture.save(ROOT / f"docs/pictures/{name}.png", optimize=True)


def take(console, folder):
    def shown(address, words, name, height):
        console.open(address)
        console.sees(words)
        console.settled()
        save(console.page, name, height)

    with console.stack.client() as client:
        readings = {each.source: each.id for each in client.readings()}
    shown("/", "No rule matches", "worklist", 850)
    shown(f"/readings/{readings['case-457']}", "more variables", "reading", 990)
    shown(f"/readings/{readings['wrong-unit']}", "No answer", "unknown", 304)
    shown("/models/demo-breast", "No drift", "model", 686)
    console.open("/cohorts")
    clinic().to_csv(table := folder / "clinic.csv", index=False)
    console.choose(table)
    console.sees("Understood as")
    save(console.page, "import", 720)
    console.open("/admin/erasure")
    console.field("Patient's id").fill("case-002")
    console.click("Find")
    console.sees("will be withdrawn")
    save(console.page, "erasure", 580)


def main():
    with TemporaryDirectory() as name, running_stack(Path(name), "embedded") as stack:
        stack.run("demo", "--exit")
        stow(stack, *small_volume(24, SeriesDescription="T2 axial", PatientID="P-4004"))
        with sync_playwright() as playwright, signed_in(stack, "admin", "Admin") as client:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--no-proxy-server"])
            context = browser.new_context(viewport={"width": WIDTH, "height": 700}, locale="en-GB")
            context.add_cookies([{"name": k, "value": v, "url": stack.url} for k, v in client.cookies.items()])
            take(Console(context.new_page(), stack), Path(name))
            run_page("docs/researchers.md", stack, Path(name), {"~/.overread": stack.path})
            (page := context.new_page()).goto(Path(name, "report.html").as_uri())
            save(page, "report", 860)


if __name__ == "__main__":
    main()
