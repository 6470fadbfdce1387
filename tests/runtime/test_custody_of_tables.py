"""A new table must either hang on a case, so that an erasure empties it, or be declared here."""

from overread_gateway.erasure.rows import hanging_on
from overread_runtime.record.schema import cases, metadata

FREE_OF_PATIENTS = {
    "audit": "opaque ids",
    "audit_head": "a hash",
    "erasures": "opaque ids",
    "site": "settings",
    "people": "staff",
    "invitations": "staff",
    "keys": "staff and programs",
    "cohorts": "names and options",
    "model_names": "names",
    "models": "a whole cohort's figures; withdrawing takes the notes that could quote a cell",
    "destinations": "addresses",
    "fhir_mappings": "codes",
    "cds_callers": "issuers",
    "cds_tokens": "hashes of used tokens",
    "dicom_callers": "titles",
    "dicom_rules": "rules",
}


def test_every_table_is_erased_with_a_case_or_holds_nothing_of_patients():
    assert {table.name for table in set(metadata.tables.values()) - hanging_on()} == set(FREE_OF_PATIENTS)


def test_only_a_case_names_its_patient_and_only_an_artifact_its_bytes():
    columns = {(table.name, column.name) for table in metadata.tables.values() for column in table.c}
    assert {each for each in columns if each[1] in ("patient", "location")} == {
        (cases.name, "patient"),
        ("artifacts", "location"),
    }


def test_deleting_a_row_never_has_to_scan_a_table_that_refers_to_it():
    for table in hanging_on():
        leading = {
            next(iter(each.columns)) for each in (*table.indexes, *table.constraints) if not hasattr(each, "elements")
        }
        assert {key.parent for key in table.foreign_keys if key.column.table in hanging_on()} <= leading
