"""Use the console as a person does: by the names of its controls. TEST_SCREENSHOTS names a folder for pictures."""

import os
import re
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"


class Console:
    def __init__(self, page, stack):
        self.page, self.stack, self.faults, self.clicks = page, stack, [], 0
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(f"dialog {dialog.message}"), dialog.dismiss()))
        page.on("console", self._on_message)
        page.on("request", self._on_request)

    def _on_message(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _on_request(self, request):
        if not request.url.startswith((f"{self.stack.url}/", "blob:", "data:")):
            self.faults.append(request.url)

    def open(self, address):
        self.page.goto(f"{self.stack.url}/#{address}")

    def control(self, name):
        return self.page.get_by_role("button", name=name, exact=True).or_(
            self.page.get_by_role("link", name=name, exact=True)
        )

    def click(self, name):
        self.clicks += 1
        self.control(name).last.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def pick(self, label, choice):
        self.clicks += 1
        self.field(label).select_option(choice)

    def choose(self, *paths):
        with self.page.expect_file_chooser() as chooser:
            self.click("Choose a folder" if Path(paths[0]).is_dir() else "Choose files")
        chooser.value.set_files(paths)

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def settled(self):
        expect(self.page.locator(".loading, main[inert]")).to_have_count(0)

    def look(self, name):
        """Once the page has loaded: axe finds no serious fault, no markup came alive, and nothing is too wide."""
        self.settled()
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            self.page.wait_for_timeout(700)  # for thumbnails
            self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
        found = Axe().run(self.page, options={"resultTypes": ["violations"], "iframes": False, "preload": False})
        serious = [each for each in found.response["violations"] if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
        assert self.page.locator("img[src=x]").count() == 0
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def sort_as(self, kind):
        """Say what the dropped files show, and wait until they have been sorted into cases again."""
        sorted_before = self.page.get_by_text("labelled by").element_handle()
        self.pick("What the files show", kind)
        sorted_before.wait_for_element_state("hidden")

    def train(self, dropped, name, kind):
        self.open("/cohorts")
        self.choose(dropped)
        self.field("Name of the cohort").fill(name)
        self.pick("What the files show", kind)
        self.sees("labelled by")
        self.look(f"import-{kind}")
        self.click("Import and train")
        expect(self.page.get_by_role("heading", name="Verdict")).to_be_visible(timeout=240_000)

    def read(self, model, *files, patient=""):
        self.open(f"/new?model={model}")
        self.field("Patient's id").fill(patient)
        self.choose(*files)
        self.sees(Path(files[0]).name)
        self.click("Read")
        self.sees("Confirmed finding")
        self.settled()

    @property
    def reading(self):
        """The one on the screen, as the API has it."""
        return self.stack.http("GET", f"/v1/readings/{self.page.url.rpartition('/')[2]}").json()

    def confirm(self, join=False):
        """Agree with the first candidate, after checking that the reading prints on one sheet."""
        assert self.sheets() == 1
        label = self.reading["candidates"][0]["label"]
        self.pick("Confirmed finding", label)
        if join:
            self.page.get_by_label("Add the case to the cohort").check()
        self.click("Confirm")
        self.sees("Confirmed as")
        assert (self.reading["state"], self.reading["review"]["label"]) == ("confirmed", label)

    def sheets(self):
        printed = self.page.pdf(format="Letter")
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            Path(folder, f"{self.reading['model']}.pdf").write_bytes(printed)
        return len(re.findall(rb"/Type\s*/Page\b", printed))

    def on_stage(self, x, y):
        """Where a point of the viewer's picture is on the screen."""
        stage = self.page.get_by_role("application")
        stage.scroll_into_view_if_needed()
        script = "(s, p) => { const {x, y} = new DOMPoint(...p).matrixTransform(s.getScreenCTM()); return [x, y]; }"
        return stage.evaluate(script, [float(x), float(y)])
