from playwright.sync_api import expect

from tests.console.driving import MARKUP
from tests.dicom_samples import small_volume, stow


def test_the_worklist_shows_why_a_series_was_not_read_until_it_is_dismissed(console):
    stow(console.stack, *small_volume(3, SeriesDescription=MARKUP, PatientID="P-4004"))
    console.open("/")
    row = console.page.get_by_role("row").filter(has_text="P-4004")
    expect(row).to_contain_text("No rule matches it")
    expect(row).to_contain_text(f"{MARKUP} · MR · 3 files")
    console.look("worklist-series")
    row.get_by_role("button", name="Dismiss").click()
    expect(row).to_have_count(0)
