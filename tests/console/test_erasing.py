from overread.cases import File
from tests.console.driving import MARKUP
from tests.samples import clinic


def test_an_admin_erases_a_patient_after_seeing_what_would_go(console, embedded):
    row = {"age": 71, "glucose": 130, "smoker": "yes"}
    with embedded.client() as client:
        client.create_cohort("leavers", "table")
        client.add_tables("leavers", File("labs.csv", clinic(30, seed=8).to_csv(index=False).encode()))
        client.train("leavers", classifier="logistic", validation="half")
        client.read("leavers", row, source=f"P8-001 {MARKUP}")
        other = client.read("leavers", row, patient="P8-002")
        console.open("/admin/erasure")
        console.field("Patient's id").fill("P8-001")
        console.click("Find")
        console.sees("leavers@1 will be withdrawn, and trained again")
        console.click(f"Erase P8-001 {MARKUP} too")
        console.sees("This erases 2 cases, 1 reading")
        console.look("admin-erasure")
        console.click("Erase…")
        console.page.get_by_label("Train withdrawn live models again").uncheck()
        console.click("Erase for good")
        console.sees("leavers@1 is withdrawn, which leaves no live version")
        assert (client.cohort("leavers").cases, [each.id for each in client.readings("leavers")]) == (29, [other.id])
    for page, name in (("/models/leavers", "withdrawn-model"), (f"/readings/{other.id}", "withdrawn-reading")):
        console.open(page)
        console.sees("withdrawn by an erasure")
        console.look(name)
