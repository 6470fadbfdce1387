"""Every operation in the OpenAPI document, with every role, with no key, and with generated input.

FUZZ_EXAMPLES=100 FUZZ_SEED=2 makes the last a long run.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey

from overread_runtime.roles import ROLES
from tests.people import browserlike
from tests.receivers import receiver
from tests.samples import clinic
from tests.stacks import BIN, running_stack

OPEN = """alive ready sign_in look_at_invitation accept_invitation get_sign_in_methods start_single_sign_on
    finish_single_sign_on"""
# Each role may also do all that those above it may. A route that is not listed must be for admins alone.
LEAST_ROLE = {
    "kiosk": """read_case read_batch read_measured read_bundle
        who_am_i renew_sign_in become_kiosk change_password sign_out""",
    "integration": """read_again get_reading get_evidence list_readings export_readings list_reviews monitor_model
        list_models get_model list_versions get_inputs get_report list_modalities list_jobs get_job
        list_cohorts get_cohort list_cases add_case add_cases add_tables get_case preview_table preview_folder
        list_revisions add_revision preview_annotations get_artifact get_picture get_thumbnail
        get_bundle get_mapping suggest_mapping list_services call_service add_feedback list_feedback
        store_instances store_study list_series get_series get_dicom_results""",
    "clinician": """review_reading route_series dismiss_series""",
    "trainer": """train_model make_live evaluate_model get_export create_cohort change_case remove_case cancel_job
        put_mapping remove_mapping get_model_file import_model_file""",
}
PATIENT = "P-90417"


@pytest.fixture(scope="module")
def site(tmp_path_factory, faces):
    """A stack of its own, since an admin's key is let loose on it. `known` has what a path can name."""
    table = tmp_path_factory.mktemp("labs") / "labs.csv"
    clinic().head(40).to_csv(table, index=False)
    settings = {"OVERREAD_ANONYMOUS_RATE_LIMIT": "1000000"}
    with running_stack(
        tmp_path_factory.mktemp("routes"), os.environ.get("FUZZ_STACK", "embedded"), **settings
    ) as stack:
        with stack.client() as client:
            client.create_cohort("labs-7", "table")
            client.create_cohort("portraits", "face")
            client.add_tables("labs-7", table)
            photo = client.add_case("portraits", next(faces.rglob("*.*")), label="a", patient=PATIENT)
            model = client.train("labs-7", classifier="logistic")
            reading = client.read("labs-7", {"age": 60, "glucose": 150, "smoker": "yes"}, patient=PATIENT)
            stack.known = {
                "models": ["labs-7"], "cds-services": ["labs-7"], "cohorts": ["labs-7", "portraits"],
                "cases": [photo.id, reading.case], "artifacts": [photo.artifacts[0].id, model.weights],
                "jobs": [job.id for job in client.jobs()], "readings": [reading.id],
            }  # fmt: skip
        mapping = stack.http("GET", "/v1/models/labs-7/mapping/suggested").json()
        stack.http("PUT", "/v1/models/labs-7/mapping", json=mapping).raise_for_status()
        stack.document = stack.http("GET", "/openapi.json").json()
        yield stack


def answers(site, key, known=None):
    """By operation. Without `known`, each path names nothing that exists, so that no call changes anything."""

    def call(method, template):
        path = re.sub(r"([\w-]+)/{\w+}", lambda at: f"{at[1]}/{(known or {}).get(at[1], ['x'])[0]}", template)
        token = key(path) if callable(key) else key
        return caller.request(method, path, headers={"Authorization": f"Bearer {token}"} if token else {})

    with browserlike(site) as caller:
        return {
            operation["operationId"]: call(method, path)
            for path, operations in site.document["paths"].items()
            for method, operation in operations.items()
        }


def let_in(answered, refusal):
    return {name for name, answer in answered.items() if answer.status_code != refusal} - {*OPEN.split()}


def test_without_a_valid_key_only_the_open_routes_answer(site):
    revoked = site.http("POST", "/v1/keys", json={"name": "gone", "role": "admin"}).json()
    site.http("DELETE", f"/v1/keys/{revoked['id']}")
    for key in (None, "wrong", revoked["key"]):
        assert let_in(answers(site, key), 401) == set()
    documented = (operation for operations in site.document["paths"].values() for operation in operations.values())
    assert {each["operationId"] for each in documented if not each["security"]} == {*OPEN.split()}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_may_do_what_is_listed_for_it_and_no_more(site, role):
    answered = answers(site, site.key(role))
    lower = list(LEAST_ROLE)[: list(LEAST_ROLE).index(role) + 1] if role != "admin" else None
    allowed = {name for each in lower for name in LEAST_ROLE[each].split()} if lower else answered.keys() - OPEN.split()
    assert let_in(answered, 403) == allowed
    assert [name for name, answer in answered.items() if answer.status_code == 401 or answer.is_server_error] == []


def test_a_health_records_signed_token_opens_only_cds_hooks(site):
    key = ECKey.generate_key("P-384")
    caller = {"name": "ehr", "issuer": "ehr", "base_url": site.url, "jwks": key.as_dict(private=False)}
    site.http("POST", "/v1/cds-callers", json=caller).raise_for_status()

    def signed(path):
        claims = {"iss": "ehr", "aud": site.url + path, "iat": (now := time.time()), "exp": now + 99, "jti": str(now)}
        return jwt.encode({"alg": "ES384"}, claims, key, algorithms=["ES384"])

    assert let_in(answers(site, signed), 401) == {"list_services", "call_service", "add_feedback"}


def test_a_key_that_is_limited_to_something_else_learns_nothing(site):
    answered = answers(site, site.key("trainer", models=["other"], cohorts=["other"]), site.known)
    naming = {
        each["operationId"]
        for path, its in site.document["paths"].items()
        for each in its.values()
        if any(f"/{kind}/{{" in path for kind in site.known)
    }
    assert let_in(answered, 403) & naming == set()
    secrets = [PATIENT, *(each for values in site.known.values() for each in values)]
    told = {
        name: [each for each in secrets if each in answer.text]
        for name, answer in answered.items()
        if answer.is_success
    }
    assert {name: found for name, found in told.items() if found} == {}


def test_the_document_leaves_out_no_route_but_the_console_and_the_capture_stream(site):
    script = (
        "from fastapi.routing import iter_route_contexts; from overread_gateway.app import create_app;"
        "print(*(route.path for route in iter_route_contexts(create_app().routes)"
        " if not getattr(route, 'include_in_schema', False)))"
    )
    hidden = subprocess.run([sys.executable, "-c", script], env=site.env, capture_output=True, text=True, check=True)
    assert {*hidden.stdout.split()} == {"/openapi.json", "/", "/console/{name:path}", "/v1/capture"}


@pytest.mark.timeout(3000)
def test_schemathesis_finds_no_server_error(site, tmp_path):
    examples = os.environ.get("FUZZ_EXAMPLES")
    command = [
        BIN / "schemathesis", "run", f"{site.url}/openapi.json", "--header", f"Authorization: Bearer {site.admin_key}",
        "--checks", "not_a_server_error", "--seed", os.environ.get("FUZZ_SEED", "1"), "--max-examples", examples or "2",
        "--phases", "examples,coverage,fuzzing" if examples else "fuzzing", "--generation-database", "none",
        "--suppress-health-check", "all", "--warnings", "off", "--request-timeout", "120", "--max-redirects", "0",
        "--no-shrink",
    ]  # fmt: skip
    with receiver() as own:
        hooks = {"SCHEMATHESIS_HOOKS": os.fspath(Path(__file__).parents[1] / "fuzzing.py"), "NO_PROXY": "*"}
        env = {**os.environ, **hooks, "FUZZ_KNOWN": json.dumps(site.known), "FUZZ_ADDRESS": own.url}
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout[-20_000:], done.stderr, site.log.read_text()[-20_000:])
    assert done.returncode == 0
    assert site.http("GET", "/v1/audit/verification").json()["intact"]
