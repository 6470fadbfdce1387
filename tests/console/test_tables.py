"""Signing in, and everything from a spreadsheet to a reviewed reading."""

import pytest
from playwright.sync_api import expect

from tests.console.driving import MARKUP
from tests.people import PASSWORD, invited, signed_in
from tests.samples import clinic

ILL = f"ill {MARKUP}"


def labs(rows=120, seed=0):
    table = clinic(rows, seed).rename(columns={"glucose": "glucose (mg/dL)", "label": "Result"})
    return table.replace({"Result": {"ill": ILL}})


@pytest.fixture(scope="module")
def ward(embedded, tmp_path_factory):
    labs().to_csv(table := tmp_path_factory.mktemp("ward") / "ward.csv", index=False)
    with embedded.client() as client:
        client.create_cohort("ward", "table")
        client.add_tables("ward", table, label="Result")
        client.train("ward", classifier="logistic")
        yield client


def test_five_clicks_lead_from_signing_in_to_a_trained_model(visitor, embedded, tmp_path):
    labs().to_csv(table := tmp_path / f"clinic {MARKUP}.csv", index=False)
    with signed_in(embedded, "trainer") as client:
        username = client.person["username"]
    visitor.open("/")
    visitor.field("Username").fill(username)
    visitor.field("Password").fill("not the password")
    visitor.page.keyboard.press("Enter")
    visitor.sees("The username or the password is wrong")
    visitor.look("sign-in")
    visitor.field("Password").fill(PASSWORD)
    visitor.click("Sign in")
    visitor.sees("Confirm or correct each reading")
    visitor.look("worklist-at-first")
    visitor.click("Cohorts")
    visitor.sees("Drop a spreadsheet")
    visitor.look("cohorts")
    visitor.choose(table)
    visitor.pick("Label", "Result")
    visitor.sees(table.name)
    visitor.look("import-table")
    visitor.click("Import and train")
    expect(visitor.page.get_by_role("heading", level=2).first).to_have_text("Verdict", timeout=120_000)
    assert visitor.clicks == 5
    visitor.sees(ILL)
    visitor.look("model")


def test_a_form_gives_a_reading_that_is_corrected_and_joins_the_cohort(console, ward):
    console.open("/new?model=ward")
    console.field("Patient's id").fill(MARKUP)
    console.field("age").fill("70")
    console.field("glucose (mg/dL)").fill("8,3")
    console.sees("Check the unit")
    console.look("new-form")
    console.field("glucose (mg/dL)").fill("150,5")
    console.pick("smoker", "yes")
    console.click("Read")
    console.sees("Cannot be ruled out")
    console.sees("150.5")
    console.look("reading-table")
    assert console.reading["candidates"][0]["label"] == ILL
    console.confirm()
    before = ward.cohort("ward").labels["well"]
    console.click("Change")
    console.pick("Confirmed finding", "well")
    console.field("Note").fill(MARKUP)
    console.page.get_by_label("Add the case to the cohort").check()
    console.click("Correct")
    console.sees("Corrected to")
    console.look("reading-corrected")
    assert ward.cohort("ward").labels["well"] == before + 1


def test_unknown_and_rejected_readings_show_no_candidate(console, ward):
    for name, glucose, words in (("unknown", 7000, "No answer"), ("rejected", "high", "Not read")):
        reading = ward.read("ward", {"age": 60, "glucose (mg/dL)": glucose, "smoker": "no"})
        console.open(f"/readings/{reading.id}")
        console.sees(words)
        console.look(f"reading-{name}")
        assert "%" not in console.page.locator("main").inner_text()
        assert console.page.get_by_role("heading", name="Candidates").count() == 0


def test_the_worklist_filters_searches_and_works_by_keyboard_on_a_tablet(console, ward, tmp_path):
    labs(60, seed=7).drop(columns="Result").to_csv(tmp_path / "new.csv", index=False)
    console.open("/new?model=ward")
    console.click("Upload a table")
    console.choose(tmp_path / "new.csv")
    rows = console.page.locator("tbody tr")
    expect(rows).to_have_count(50)
    console.look("worklist")
    console.click("Next")
    console.sees("P7-000")
    console.page.set_viewport_size({"width": 768, "height": 1024})
    console.field("Search patient or file").fill("p7-01")
    expect(rows).to_have_count(10)
    console.look("worklist-tablet")
    with console.page.expect_download() as download:
        console.click("Export")
    assert [line.split(",")[3] for line in download.value.path().read_text().splitlines()[1:]] == [
        f"P7-01{digit}" for digit in range(10)
    ]

    keyboard = console.page.keyboard

    def tab_to(control):
        for _ in range(30):
            keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return
        pytest.fail("Tab does not reach it.")

    tab_to(console.control("P7-010"))
    keyboard.press("Enter")
    console.sees("Cannot be ruled out")
    console.look("reading-tablet")
    tab_to(console.field("Confirmed finding"))
    keyboard.type("well")
    tab_to(console.control("Confirm"))
    keyboard.press("Enter")
    console.sees("Confirmed as")
    console.open("/?view=confirmed&model=ward")
    expect(rows).to_have_count(1)


def test_cases_are_relabelled_and_excluded_and_versions_go_live_and_back(console, ward):
    console.open("/cohorts/ward")
    console.click("Exclude P0-000")
    console.sees("Excluded (1)")
    console.click("Relabel P0-001")
    console.field("New label").fill("well")
    console.click("Relabel")
    console.sees("is relabelled")
    console.look("cohort-table")
    console.click("Train a model")
    console.page.get_by_text("Settings").click()
    console.pick("Classifier", "lda")
    console.look("train")
    console.click("Train")
    console.sees("Not live")
    assert (ward.model("ward@2").cases, ward.model("ward@2").classifier) == (ward.cohort("ward").cases, "lda")
    for button, verb, live in (("Make live: version 2", "Make live", 2), ("Roll back: version 1", "Roll back", 1)):
        console.click(button)
        console.click(verb)
        console.sees(f"Version {live} is live")
        assert ward.model("ward").version == live
    console.click("Show the full report")
    expect(console.page.frame_locator("iframe").get_by_role("heading", name="How good it is")).to_be_visible()
    console.look("model-versions")

    job = console.stack.http("POST", "/v1/models", json={"name": "ward", "repeats": 100}).json()
    console.open(f"/training/{job['id']}")
    console.sees("Validating")
    console.look("training")
    console.click("Cancel training")
    console.sees("Training was cancelled")
    console.click("Models")
    console.sees("On confirmed readings")
    console.look("models")


def test_an_admin_invites_people_and_makes_keys(console):
    console.open("/admin")
    console.click("Invite a person")
    console.field("Name").fill(MARKUP)
    console.field("Username").fill("new.colleague")
    console.click("Invite")
    assert "/#/welcome?token=" in console.field("One-time link").input_value()
    console.click("Done")
    console.look("admin-people")
    console.click("Keys")
    console.click("Make a key")
    console.field("Name").fill("PACS")
    console.page.get_by_label("Limit to some models and cohorts").check()
    console.pick("Expires", "In 30 days")
    console.field("Calls a minute, at most").fill("600")
    console.look("admin-new-key")
    console.click("Make the key")
    key = console.field("Key").input_value()
    assert console.stack.http("GET", "/v1/models", key=key).json()["items"] == []
    console.sees("Nothing · 600 calls a minute")
    console.look("admin-keys")
    console.click("Done")
    console.click("Revoke PACS")
    console.click("Revoke")
    expect(console.control("Revoke PACS")).to_have_count(0)
    assert console.stack.http("GET", "/v1/models", key=key).status_code == 401
    console.click("Audit trail")
    console.click("Verify")
    console.sees("The trail is intact")
    console.look("admin-audit")
    console.field("Username or key").fill("PACS")
    console.pick("Outcome", "Refused")
    expect(console.page.get_by_role("row")).to_have_count(2)
    console.click("Queues and workers")
    console.sees("Redis answers")
    console.look("admin-system")


def test_a_link_signs_in_once_and_an_ended_sign_in_clears_the_page(visitor, embedded):
    person, token = invited(embedded, "clinician")
    visitor.open(f"/welcome?token={token}")
    visitor.field("Password").fill(PASSWORD)
    visitor.look("welcome")
    visitor.click("Save and sign in")
    visitor.click("Test account")
    visitor.sees("Change your password")
    visitor.look("account")
    assert visitor.control("Admin").count() == 0
    visitor.open("/readings/nothing")
    visitor.sees("There is no reading")
    visitor.look("error")
    embedded.http("PATCH", f"/v1/people/{person['id']}", json={"disabled": True})
    visitor.click("Models")
    visitor.sees("Your sign-in has ended")
    visitor.open(f"/welcome?token={token}")
    visitor.sees("This link no longer works")
