"""FHIR resources, the R4 schema, and a FHIR server that is not ours."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import httpx
import jsonschema
import pytest

from tests.samples import DATA

LOINC, UCUM = "http://loinc.org", "http://unitsofmeasure.org"
PATIENT = {"resourceType": "Patient", "id": "p1", "gender": "female", "birthDate": "1960-06-15"}
LABS = {
    "age": {"from": "age"},
    "glucose": {"loinc": "2345-7", "unit": "mg/dL"},
    "smoker": {"loinc": "72166-2", "values": {"266919005": "no", "449868002": "yes"}},
}


def observation(value, unit="mg/dL", when="2024-03-01T08:00:00Z", code="2345-7", comparator=None, **more):
    quantity = {"value": value, "system": UCUM, "code": unit, "comparator": comparator}
    resource = {
        "resourceType": "Observation",
        "status": "final",
        "code": {"coding": [{"system": LOINC, "code": code}]},
        "subject": {"reference": "Patient/p1"},
        "effectiveDateTime": when,
        "valueQuantity": None if value is None else {name: each for name, each in quantity.items() if each is not None},
    }
    return {name: each for name, each in (resource | more).items() if each is not None}


def bundle(*resources, **more):
    return {"resourceType": "Bundle", "type": "searchset", "entry": [{"resource": each} for each in resources], **more}


def synthea():
    return sorted((DATA / "standards/synthea").glob("*.json"))


@cache
def _validator(kind):
    """A resource is checked against its own definition, which takes a hundredth of trying each in turn."""
    definitions = {**_definitions(), "ResourceList": {"type": "object"}}
    return jsonschema.Draft6Validator({"$ref": f"#/definitions/{kind}", "definitions": definitions})


@cache
def _definitions():
    return json.loads((DATA / "standards/fhir-r4-schema/fhir.schema.json").read_bytes())["definitions"]


def valid_resources(sent):
    """By type, once the bundle and each of them have passed the R4 schema."""
    resources = {entry["resource"]["resourceType"]: entry["resource"] for entry in sent["entry"]}
    for kind, resource in {"Bundle": sent, **resources}.items():
        _validator(kind).validate(resource)
    return resources


@contextmanager
def fhir_server():
    folder = Path(__file__).with_name("medplum")
    if not (shutil.which("node") and (folder / "node_modules").is_dir()):
        pytest.skip("needs Node.js and Medplum's packages: .ci/packages fetches them")
    with subprocess.Popen(["node", "server.mjs"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{int(server.stdout.readline())}", trust_env=False) as http:
                yield http
        finally:
            server.terminate()
