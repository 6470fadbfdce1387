"""Bundles in, bundles out, and CDS Hooks, with the standards' own examples and a FHIR server that is not ours."""

import base64
import json
import time
import uuid

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet, OctKey, RSAKey

from overread.results import NOTICE
from overread_client import GatewayError
from overread_client.destinations import DestinationChange, Destinations, NewDestination
from overread_client.health_record import HealthRecord, Mapping, NewCaller
from tests.health_records import LABS, LOINC, PATIENT, bundle, fhir_server, observation, synthea, valid_resources
from tests.receivers import receiver
from tests.samples import clinic
from tests.stacks import until

ILL = {"age": 60, "glucose": 150, "smoker": "yes"}
OLDER, NEWER = observation(100), "2024-04-01T08:00:00Z"
ISSUER = "https://ehr.example.org"
embedded_only = pytest.mark.parametrize("stack", ["embedded"], indirect=True)


@pytest.fixture(scope="module")
def client(stack, tmp_path_factory):
    """With the mapped model `chart`."""
    clinic().to_csv(table := tmp_path_factory.mktemp("chart") / "labs.csv", index=False)
    with stack.client() as client:
        client.create_cohort("chart", "table")
        client.add_tables("chart", table)
        client.train("chart", classifier="lda", repeats=1, positive="ill")
        yield client


@pytest.fixture
def record(client):
    (record := HealthRecord(client)).map("chart", Mapping(columns=LABS))
    yield record
    for caller in list(record.callers()):
        record.remove_caller(caller.name)
    for destination in list(Destinations(client).all()):
        Destinations(client).remove(destination.name)


@pytest.fixture(scope="module")
def medplum():
    with fhir_server() as server:
        yield server


@pytest.fixture
def read(client, record):
    def read(*resources, **query):
        """The reading, and the row that was made of the resources."""
        reading = record.read("chart", json.dumps(bundle(*resources)).encode(), **query)
        return reading, client.case(reading.case).measurements

    return read


def call(stack, service="chart", key=None, **more):
    body = {"hook": "patient-view", "hookInstance": str(uuid.uuid4()), "context": {"patientId": "p1"}, **more}
    return stack.http("POST", f"/cds-services/{service}", key, json=body)


def prefetched(*observations):
    return {"patient": PATIENT, "observations": bundle(*observations)}


@embedded_only
@pytest.mark.parametrize(
    "other",
    [
        *(observation(150, when=NEWER, status=status) for status in ("preliminary", "entered-in-error", "cancelled")),
        observation(None, when=NEWER, dataAbsentReason={"text": "Haemolysed"}),
        observation(None, when=NEWER, valueString="see note"),
        observation(150, when=NEWER, comparator="<"),
        observation(150, when=NEWER, subject={"reference": "Patient/p10"}),
        observation(150, when=NEWER, subject=None),
        observation("high", when="never", subject={"reference": "Patient/p2"}),
        observation(150, when=NEWER, focus=[{"reference": "Patient/child"}]),
        observation(150, when=NEWER, modifierExtension=[{"url": "urn:example:negated"}]),
        observation(150, when=NEWER) | {"code": {"coding": [{"system": "urn:example:local", "code": "2345-7"}]}},
        observation(150, when="2024-03-01T09:30:00+02:00"),
        observation(150, when="2024"),
        observation(150, when=None),
        observation(150, when="2999-01-01"),
        observation(150, "furlongs", when="2020-01-01"),
        observation("high", code="2823-3", effectiveDateTime=7),
    ],
)
def test_only_the_latest_valid_value_counts(read, other):
    assert read(PATIENT, other, OLDER)[1]["glucose"] == read(OLDER, other, PATIENT)[1]["glucose"] == 100


@embedded_only
@pytest.mark.parametrize(
    "later",
    [
        observation(8.326, "mmol/L", when="2024-03-01T04:00:00-05:00", code="14749-6"),
        observation(1.5, "g/L", status="corrected"),
        observation(150, when=None, effectivePeriod={"start": "2024-02-01", "end": NEWER}),
        observation(None, when=NEWER, code="24323-8", component=[observation(4, code="2823-3"), observation(150)]),
        observation(None, when=NEWER, valueQuantity={"value": "150", "unit": "mg/dl"}),
        bundle(observation(150, when=NEWER, subject={"reference": "https://ehr.example.org/Patient/p1/_history/2"})),
    ],
)
def test_a_later_value_is_found_in_any_form(read, later):
    assert read(PATIENT, OLDER, later)[1]["glucose"] == pytest.approx(150, abs=0.01)


@embedded_only
@pytest.mark.parametrize(
    ("later", "words"),
    [
        (observation(5, "mmol/d", when=NEWER), "glucose is 5 mmol/d on 2024-04-01, which cannot be converted to mg/dL"),
        (observation(5, None, when=NEWER), "it has no unit"),
        (observation(500, when=NEWER, comparator=">"), "glucose is >500 mg/dL on 2024-04-01, which is only a bound"),
    ],
)
def test_a_value_that_cannot_be_used_rejects_the_reading_and_no_older_one_stands_in(read, later, words):
    reading, _ = read(PATIENT, OLDER, later, order="A-1")
    assert (reading.status, reading.candidates, reading.patient, reading.order) == ("rejected", [], "p1", "A-1")
    assert words in reading.problem.detail


@embedded_only
def test_age_categories_and_limits_follow_the_mapping_which_outlasts_retraining(client, record, read):
    smokes = observation(None, code="72166-2", valueCodeableConcept={"coding": [{"code": "449868002"}]})
    reading, row = read(PATIENT, OLDER, smokes, observation(150, when="2024-07-01"), at="2024-06-14")
    assert row == {"age": 63, "glucose": 100, "smoker": "yes"}
    assert reading.candidates == client.read("chart", row).candidates
    assert reading.attributes["fhir: glucose"] == "100 mg/dL on 2024-03-01"
    told = read(PATIENT, OLDER, observation(150, when=NEWER, status="preliminary"))[0].attributes["fhir: glucose"]
    assert told == "100 mg/dL on 2024-03-01; passed over 150 mg/dL on 2024-04-01, which is not final"
    assert read(PATIENT, OLDER, observation(170), at="2024-06-15")[1] == {"age": 64, "glucose": 170, "smoker": None}

    diabetes = {"from": "conditions", "values": {"E11*": "yes"}, "otherwise": "no"}
    strict = {"Glucose": LABS["glucose"] | {"required": True}, "smoker": diabetes}
    record.map("chart", Mapping(columns=strict, max_age_days=90))
    client.train("chart", classifier="logistic", repeats=1, positive="ill", live=True)
    condition = {"resourceType": "Condition", "subject": OLDER["subject"], "code": {"coding": [{"code": "E11.9"}]}}
    refuted = condition | {"verificationStatus": {"coding": [{"code": "refuted"}]}}
    found = [read(PATIENT, OLDER, *each, at="2024-04-01")[1]["smoker"] for each in ([condition], [refuted], [])]
    assert found == ["yes", "no", None]
    assert "no valid 'glucose'" in read(PATIENT, OLDER)[0].problem.detail


@embedded_only
def test_a_bundle_must_say_whose_it_is(record, read):
    other = PATIENT | {"id": "p2", "identifier": [{"system": "urn:example:mrn", "value": "P-1042"}]}
    both = (PATIENT, other, OLDER, observation(150, subject={"identifier": other["identifier"][0]}))
    reading, row = read(*both, patient="P-1042")
    assert (reading.patient, reading.attributes["fhir_patient"], row["glucose"]) == ("P-1042", "Patient/p2", 150)
    for resources, query, words in (
        (both, {}, "has 2 patients"),
        ((PATIENT, OLDER), {"patient": "p2"}, "no Patient with that id"),
        ((PATIENT, observation(100, status="Final")), {}, "Observation.status"),
        ((PATIENT, observation(100, resourceType="observation")), {}, "resourceType 'observation'"),
        ((PATIENT, observation(100, when="yesterday")), {}, "Observation.effectiveDateTime"),
    ):
        with pytest.raises(GatewayError, match=words):
            read(*resources, **query)
    for content, words in ((b"<Bundle/>", "it is XML"), (b"[" * 10**5, "not JSON"), (b"{}", "Send a FHIR Bundle")):
        with pytest.raises(GatewayError, match=words):
            record.read("chart", content)


@embedded_only
@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"sugar": LABS["glucose"]}, "no column 'sugar'"),
        ({"glucose": {"loinc": "2345-8", "unit": "mg/dL"}}, "check digit"),
        ({"glucose": {"loinc": "2345-7"}}, "give its `unit`"),
        ({"glucose": {"loinc": "2345-7", "unit": "milligrams"}}, "no UCUM unit"),
        ({"smoker": {"loinc": "72166-2", "values": {"1": "never"}}}, "none of its categories"),
        ({"glucose": {"from": "gender"}}, "give `values`"),
    ],
)
def test_a_wrong_mapping_is_refused_with_the_cause(record, columns, words):
    with pytest.raises(GatewayError, match=words):
        record.map("chart", Mapping(columns=columns))


@embedded_only
def test_a_bundle_passes_the_schema_in_every_state_and_shows_only_what_can_be_trusted(client, record, data):
    def state(reading):
        valid_resources(record.bundle(reading.id, type="transaction", patient_system="urn:example:mrn"))
        resources = valid_resources(record.bundle(reading.id))
        assert all(NOTICE in each["text"]["div"] for each in resources.values())
        [status] = {resources[kind]["status"] for kind in ("DiagnosticReport", "Observation", "RiskAssessment")}
        risks = {
            each["outcome"]["text"]: each["probabilityDecimal"]
            for each in resources["RiskAssessment"].get("prediction", ())
        }
        return status, resources["Observation"].get("valueCodeableConcept", {}).get("text"), risks

    reading = client.read("chart", ILL, patient="P\xa0<1042>&a|b", order="ServiceRequest/8841")
    risks = {each.label: pytest.approx(100 * each.probability, abs=1e-4) for each in reading.candidates}
    assert state(reading) == ("preliminary", "ill", risks)
    assert state(client.review(reading.id, "ill", note="<b>\0</b>")) == ("final", "ill", risks)
    assert state(client.review(reading.id, "well")) == ("amended", "well", risks)
    assert state(client.review(reading.id, "ill")) == ("amended", "ill", risks)
    assert state(client.review(reading.id, None)) == ("cancelled", None, {})
    assert state(client.read("chart", ILL | {"glucose": 9000})) == ("preliminary", None, {})
    assert state(client.read("chart", ILL | {"glucose": "high"})) == ("cancelled", None, {})
    report = valid_resources(record.bundle(client.read("chart", ILL, patient="7").id))["DiagnosticReport"]
    assert report["subject"] == {"type": "Patient", "identifier": {"value": "7"}}


def test_a_pushed_reading_is_filed_once_under_its_patient_and_order_and_follows_its_review(client, record, medplum):
    mrn = {"system": "urn:example:mrn", "value": f"P 1042&{uuid.uuid4()}"}
    patient = medplum.post("/Patient", json={"resourceType": "Patient", "identifier": [mrn]}).json()
    subject = {"reference": f"Patient/{patient['id']}"}
    asked = {"resourceType": "ServiceRequest", "status": "active", "intent": "order", "subject": subject}
    order = f"ServiceRequest/{medplum.post('/ServiceRequest', json=asked).json()['id']}"
    admin, options = Destinations(client), {"patient_system": mrn["system"]}
    admin.add(NewDestination(name="ehr", kind="fhir", address=str(medplum.base_url), options=options))

    def filed(kind, deliveries):
        until(lambda: [each.attempts > 0 for each in admin.deliveries("ehr")] == [True] * deliveries)
        return [
            each["resource"]
            for each in medplum.get(f"/{kind}", params={"subject": subject["reference"]}).json()["entry"]
        ]

    reading = client.read("chart", ILL, patient=mrn["value"], order=order)
    client.read("chart", ILL), client.read("chart", ILL, patient="a stranger")
    [report] = filed("DiagnosticReport", 3)
    assert (report["status"], report["basedOn"]) == ("preliminary", [{"reference": order}])
    assert [each.status for each in admin.deliveries("ehr")] == ["pending", "skipped", "delivered"]
    client.review(reading.id, "well"), admin.send("ehr", reading.id)
    [amended], [result], [risk] = (filed(kind, 5) for kind in ("DiagnosticReport", "Observation", "RiskAssessment"))
    assert (amended["id"], amended["status"], result["valueCodeableConcept"]["text"]) == (
        report["id"],
        "amended",
        "well",
    )
    assert amended["result"] == risk["basis"] == [{"reference": f"Observation/{result['id']}"}]
    assert medplum.get(f"/{result['device']['reference']}").json()["modelNumber"] == "chart"


@embedded_only
def test_a_push_gets_its_token_once_and_a_sign_in_page_is_no_delivery(client, record):
    def answer(call):
        return 200, {}, b'{"access_token": "t0", "expires_in": 300}' if call.path == "/token" else b"<html>"

    with receiver(answer) as ehr:
        options = {"token_url": f"{ehr.url}/token", "client_id": "overread"}
        (admin := Destinations(client)).add(
            NewDestination(name="ehr", kind="fhir", address=ehr.url, options=options, secret="s")
        )
        client.read("chart", ILL, patient="Patient/p1")
        until(lambda: len(ehr.calls) >= 3)
        with receiver(answer) as other:  # it must not be sent the first one's token
            moved = DestinationChange(address=other.url, options={"token_url": f"{other.url}/token"})
            admin.change("ehr", moved)
            assert until(lambda: other.calls)[0].path == "/token"
            until(lambda: len(other.calls) >= 3)
            admin.change("ehr", DestinationChange(paused=True))
    signed_in = f"Basic {base64.b64encode(b'overread:s').decode()}"
    assert [call.headers["authorization"] for call in ehr.calls[:3]] == [signed_in, "Bearer t0", "Bearer t0"]
    assert [(each.status, "not as a FHIR server" in each.problem) for each in admin.deliveries("ehr")] == [
        ("pending", True)
    ]


@embedded_only
def test_the_synthea_patients_get_cataract_risk_cards(stack, client, record, medplum, data, tmp_path):
    client.create_cohort("cataract", "table")
    client.add_tables("cataract", data / "tables/nhanes/nhanes-2005.csv", label="cataract")
    client.train("cataract", classifier="logistic", repeats=1)
    (tmp_path / "mapping.json").write_text(stack.run("fhir", "suggest", "cataract").stdout, encoding="utf-8-sig")
    assert "every patient: ethnicity." in stack.run("fhir", "map", "cataract", tmp_path / "mapping.json").stderr
    readings = stack.json("read", "cataract", *synthea())
    assert [set(each["imputed"]) - {"ethnicity"} for each in readings] == [set(), {"albumin", "alp"}, set()]
    row = client.case(readings[2]["case"]).measurements
    assert (row["sex"], row["diabetes"], row["smoking"], round(row["hdl"], 2)) == ("male", "borderline", "never", 62.78)

    [service] = [each for each in stack.http("GET", "/cds-services").json()["services"] if each["id"] == "cataract"]
    Destinations(client).add(NewDestination(name="ehr", kind="fhir", address=str(medplum.base_url), events=[]))
    for path, reading in zip(synthea(), readings, strict=True):
        chart = json.loads(path.read_bytes())
        chart["entry"] = [
            each
            for each in chart["entry"]
            if each["resource"]["resourceType"] in ("Patient", "Observation", "Condition")
        ]
        its_id = medplum.post("/", json=chart).json()["entry"][0]["resource"]["id"]
        prefetch = {
            key: medplum.get(each.replace("{{context.patientId}}", its_id)).json()
            for key, each in service["prefetch"].items()
        }
        [card] = call(stack, "cataract", context={"patientId": its_id}, prefetch=prefetch).json()["cards"]
        [risk] = [each["probability"] for each in reading["candidates"] if each["label"] == "1"]
        assert card["summary"] == f"cataract: {risk:.1%} for the candidate “cataract”. For research use only."
        fetched = call(stack, "cataract", context={"patientId": its_id}, fhirServer=f"{medplum.base_url}/")
        assert fetched.json()["cards"] == [card]


@embedded_only
def test_data_are_fetched_only_from_an_allowed_server_and_only_as_far_as_they_are_lacking(stack, client, record):
    smokes = observation(None, code="72166-2", valueCodeableConcept={"coding": [{"code": "449868002"}]})
    crowded = bundle(smokes, link=[{"relation": "next", "url": "urn:example:more"}])
    with receiver(
        lambda call: (200, {}, json.dumps(crowded if "=500" in call.path else bundle(OLDER)).encode())
    ) as ehr:
        asked = {"fhirServer": f"{ehr.url}/r4", "fhirAuthorization": {"access_token": "t0"}}
        asked["prefetch"] = {"patient": PATIENT, "observations": {"resourceType": "OperationOutcome"}}
        assert (call(stack, **asked).status_code, call(stack).status_code, ehr.calls) == (412, 412, [])
        Destinations(client).add(NewDestination(name="ehr", kind="fhir", address=f"{ehr.url}/r4/", events=[]))
        assert call(stack, **asked | {"fhirServer": f"{ehr.url}/r4/../admin"}).status_code == 412
        [card] = call(stack, **asked).json()["cards"]
    assert "glucose: 100 mg/dL on 2024-03-01" in card["detail"]
    assert [each.headers["authorization"] for each in ehr.calls] == ["Bearer t0"] * 2
    assert ehr.calls[1].path.startswith(f"/r4/Observation?patient=p1&code={LOINC}%7C2345-7,")


@embedded_only
def test_a_card_gives_no_figure_that_cannot_be_trusted_and_follows_the_review(stack, client, record):
    def cards(*observations, **more):
        return call(stack, prefetch=prefetched(*observations) | more).json()["cards"]

    [high], [odd], [refused] = (cards(each) for each in (observation(170), observation(9000), observation(5, "[x](y)")))
    assert [each["indicator"] for each in (high, odd, refused)] == ["warning", "info", "info"]
    assert ["%" in each["summary"] + each["detail"] for each in (high, odd, refused)] == [True, False, False]
    assert "[x](y)" not in refused["detail"]
    assert cards(OLDER, patient=PATIENT | {"deceasedBoolean": True}) == []
    assert call(stack, prefetch=prefetched(OLDER), context={"patientId": "p2"}).status_code == 422
    client.review(uuid.UUID(high["uuid"]).hex, "well")
    assert cards(observation(170))[0]["summary"].startswith("chart: well, as reviewed.")


def test_a_signed_caller_is_checked_and_its_feedback_is_kept(stack, record):
    key, stranger = (ECKey.generate_key("P-384", {"kid": "one"}) for _ in range(2))
    record.add_caller(NewCaller(name="ehr", issuer=ISSUER, jwks=KeySet([key]).as_dict(private=False), models=["chart"]))

    def token(path="/chart", signer=key, alg="ES384", **claims):
        usual = {"iss": ISSUER, "aud": f"{stack.url}/cds-services{path}", "jti": str(uuid.uuid4())}
        claims = usual | {"iat": int(time.time()), "exp": int(time.time()) + 300} | claims
        return jwt.encode({"alg": alg, "kid": "one"}, claims, signer, algorithms=[alg])

    assert [each["id"] for each in stack.http("GET", "/cds-services", token("")).json()["services"]] == ["chart"]
    [card] = call(
        stack, key=(used := token(aud=["urn:other", f"{stack.url}/cds-services/chart"])), prefetch=prefetched(OLDER)
    ).json()["cards"]
    unsigned = ".".join([base64.urlsafe_b64encode(b'{"alg":"none" }').decode(), token().split(".")[1], ""])
    for wrong, words in (
        (used, "used before"),
        (token(""), "`aud` must be"),
        (token(iss="https://other.example.org"), "issuer"),
        (token(exp=int(time.time()) - 10), "expired"),
        (token(exp=int(time.time()) + 10**6), "longer than an hour"),
        (token(jti=None), "`jti`"),
        (token(signer=stranger), "not signed"),
        (token(signer=OctKey.import_key(json.dumps(key.as_dict(private=False))), alg="HS384"), "not signed"),
        (unsigned, "signed"),
        ("a.b.c", "no signed JWT"),
    ):
        refusal = call(stack, key=wrong, prefetch=prefetched(OLDER))
        assert (refusal.status_code, words in refusal.json()["detail"]) == (401, True), words
    assert call(stack, "labs", token("/labs")).status_code == 403
    assert stack.http("GET", "/v1/models", token(aud=f"{stack.url}/v1/models")).status_code == 401
    assert httpx.get(f"{stack.url}/cds-services", trust_env=False).status_code == 401

    said = {"card": card["uuid"], "outcome": "overridden", "outcomeTimestamp": NEWER}
    said["overrideReason"] = {"reason": card["overrideReasons"][0], "userComment": "Seen last week."}
    for cards, status in (([said], 200), ([said, said | {"card": str(uuid.uuid4())}], 422)):
        sent = stack.http("POST", "/cds-services/chart/feedback", token("/chart/feedback"), json={"feedback": cards})
        assert sent.status_code == status
    assert [each.model_dump(mode="json") for each in record.feedback("chart")] == [said]
    record.remove_caller("ehr")
    assert call(stack, key=token()).status_code == 401


@embedded_only
def test_published_keys_come_only_from_the_address_that_an_admin_has_set(stack, record):
    key = RSAKey.generate_key(2048, {"kid": "one"})
    with receiver(lambda _: (200, {}, json.dumps(KeySet([key]).as_dict(private=False)).encode())) as ehr:
        stack.run("fhir", "callers", "add", "ehr", "--issuer", ISSUER, "--jwks-url", f"{ehr.url}/keys")

        def status(path):
            claims = {"iss": ISSUER, "aud": f"{stack.url}/cds-services", "iat": time.time(), "exp": time.time() + 60}
            header = {"alg": "RS384", "kid": "one", "jku": ehr.url + path}
            token = jwt.encode(header, claims | {"jti": str(uuid.uuid4())}, key, algorithms=["RS384"])
            return stack.http("GET", "/cds-services", token).status_code

        assert [status(path) for path in ("/keys", "/other", "/keys")] == [200, 401, 200]
    assert [call.path for call in ehr.calls] == ["/keys"]
    with pytest.raises(GatewayError, match="public keys only"):
        record.add_caller(NewCaller(name="careless", issuer="x", jwks=key.as_dict(private=True)))
