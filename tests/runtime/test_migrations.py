from pathlib import Path

import pytest
from alembic import command, config
from sqlalchemy import MetaData, create_engine, insert, select

from overread_runtime.record import Record, database, schema
from overread_runtime.record.worklist import search_keys
from tests.stacks import fresh_database

READINGS = {
    "waiting": ("running", None),
    "answered": ("done", {"unknown": False}),
    "unknown": ("done", {"unknown": True}),
    "rejected": ("rejected", None),
}


def write_revision_2(db):
    settings = config.Config(attributes={"connection": db})
    settings.set_main_option("script_location", str(Path(database.__file__).with_name("migrations")))
    command.upgrade(settings, "2")
    (old := MetaData()).reflect(db)
    case = {"modality": "face", "attributes": {}, "measurements": {}, "missing": {}, "status": "done", "revision": 1}
    rows = {
        "cohorts": [{"id": "c", "name": "c", "modality": "face", "options": {}}],
        "model_names": [{"id": "n", "name": "n"}],
        "models": [{"id": "m", "name": "n", "cohort_id": "c", "request": {}}],
        "cases": [{"id": "a", "source": "ward\\Straße.JPG", "patient": "Ä-1", **case}],
        "members": [{"cohort_id": "c", "case_id": "a", "label": "x"}],
        "readings": [
            {"id": state, "case_id": "a", "model_id": "m", "status": status, "judging": {}, "finding": finding}
            for state, (status, finding) in READINGS.items()
        ],
    }
    for table, its_rows in rows.items():
        db.execute(insert(old.tables[table]), its_rows)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_readings_of_revision_2_can_be_found_in_the_worklist(kind, tmp_path):
    url = f"sqlite:///{tmp_path}/record" if kind == "sqlite" else fresh_database()
    with (engine := create_engine(url)).begin() as db:
        write_revision_2(db)
    engine.dispose()
    with (record := Record(url)).read() as db:
        readings, excluded = db.execute(select(schema.readings)).all(), db.scalar(select(schema.members.c.excluded))
    record.close()
    assert ({row.id: row.state for row in readings}, excluded) == ({state: state for state in READINGS}, False)
    assert {(row.patient_key, row.source_key) for row in readings} == {("ä-1".encode(), b"strasse.jpg")}
    assert search_keys("Ä-1", "ward\\Straße.JPG").items() >= {
        ("patient_key", "ä-1".encode()),
        ("source_key", b"strasse.jpg"),
    }
