"""What happens to every call: its key is looked up, its rate counted, and its entry written."""

import asyncio
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
from sqlalchemy import text

from overread_client import Client, GatewayError
from overread_gateway.lookups import Lookups
from overread_gateway.rates import Rates
from overread_gateway.together import Together
from overread_runtime.rates import Refusals
from overread_runtime.record import Record, schema
from overread_runtime.record.keys import Caller, create_key, revoke_key
from overread_runtime.settings import Settings
from tests.people import browserlike
from tests.stacks import fresh_database, fresh_servers

ROW = {"age": 60, "glucose": 150, "smoker": "yes"}


def made(stack, role, **limits):
    return stack.http("POST", "/v1/keys", json={"name": "Ward kiosk", "role": role, **limits}).json()


def trail(stack, **asked):
    return stack.http("GET", "/v1/audit", params=asked).json()["items"]


def test_who_read_changed_or_was_refused_what_is_there_when_the_answer_is(trained):
    key = made(trained, "clinician", models=["labs"])
    with Client(trained.url, key["key"]) as client:
        reading = client.read("labs", ROW, patient="P-5150", source="P-5150.csv")
        client.reading(reading.id)
        for _ in range(2):
            list(client.readings(patient="P-5150"))
        client.review(reading.id, None, "About P-5150.")
    for path in ("/v1/models/faces", "/v1/readings/P-5150", "/auth/me"):
        trained.http("GET", path, key["key"])
    trained.http("DELETE", f"/v1/keys/{key['id']}")
    trained.http("GET", f"/v1/cases/{reading.case}", key["key"])
    entries = trail(trained, who=key["id"])
    assert [(each["outcome"], each["action"], reading.id in each["about"]) for each in entries] == [
        ("changed", "read_case", True), ("read", "get_reading", True), ("read", "list_readings", True),
        ("changed", "review_reading", True), ("refused", "get_model", False), ("failed", "get_reading", False),
        ("refused", "get_case", False),
    ]  # fmt: skip
    assert trail(trained, patient="P-5150") == [*entries[:4], entries[-1]]
    assert trail(trained, who=key["id"], model="faces") == [entries[4]]
    assert [each["action"] for each in trail(trained, about=key["id"])] == ["create_key", "revoke_key"]
    exported = trained.http("GET", "/v1/audit/export").text
    assert [word for word in ("P-5150", "Ward kiosk", "labs", key["key"]) if word in exported] == []
    assert trained.http("GET", "/v1/audit/verification").json()["intact"]


def test_the_commands_list_export_and_verify(embedded, tmp_path):
    key = made(embedded, "kiosk")
    embedded.http("GET", "/v1/readings", key["key"])
    assert (
        "Ward kiosk  refused  list_readings"
        in embedded.run("audit", "list", "--who", key["id"], "--since", "1h").stdout
    )
    embedded.run("audit", "export", "--out", file := tmp_path / "audit.jsonl")
    [found] = embedded.json("audit", "verify", file)
    assert "is intact" in embedded.run("audit", "verify", "--checkpoint", found["checkpoint"]).stdout
    file.write_text(file.read_text().replace('"refused"', '"read"'))
    assert "has been changed" in embedded.run("audit", "verify", file, status=1).stdout


def test_no_answer_leaves_before_its_entry_is_written(embedded):
    key = embedded.key("clinician")
    with ThreadPoolExecutor() as pool, closing(sqlite3.connect(embedded.path / "record.sqlite", 30)) as db:
        db.execute("BEGIN IMMEDIATE")
        answer = pool.submit(embedded.http, "GET", "/v1/models", key)
        assert embedded.http("GET", "/auth/me", key).status_code == 200  # which needs no entry
        with pytest.raises(TimeoutError):
            answer.result(0.3)
        db.rollback()
        assert answer.result().status_code == 200


def test_an_upload_that_is_held_open_does_not_outlive_its_key(embedded):
    key, body = made(embedded, "trainer"), json.dumps({"name": "late", "modality": "table"}).encode()
    headers = {"Authorization": f"Bearer {key['key']}", "Content-Type": "application/json", "Content-Length": len(body)}
    with closing(HTTPConnection(embedded.url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("POST", "/v1/cohorts", body[:5], headers)
        time.sleep(0.3)
        embedded.http("DELETE", f"/v1/keys/{key['id']}")
        time.sleep(0.3)
        connection.send(body[5:])
        assert connection.getresponse().status == 401
    assert embedded.http("GET", "/v1/cohorts/late").status_code == 404


def test_what_was_waited_for_does_not_go_to_a_key_that_has_been_revoked(trained):
    with trained.client() as client:
        row = client.read("labs", ROW)
    record, key = (
        Record(trained.env.get("OVERREAD_DATABASE_URL") or f"sqlite:///{trained.path}/record.sqlite"),
        made(trained, "clinician"),
    )
    its_own = schema.readings.update().where(schema.readings.c.id == row.id)
    with record.write() as db:
        db.execute(its_own.values(status="running"))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(trained.http, "GET", f"/v1/readings/{row.id}", key["key"], {"Prefer": "wait=30"})
        time.sleep(0.3)
        trained.http("DELETE", f"/v1/keys/{key['id']}")
        with record.write() as db:
            db.execute(its_own.values(status="done"))
        assert answer.result().status_code == 401
    record.close()


def test_a_key_gets_429_past_its_rate_and_the_client_waits(embedded):
    key = embedded.key("clinician", rate=60)
    with browserlike(embedded) as caller:
        answers = [caller.get("/auth/me", headers={"Authorization": f"Bearer {key}"}) for _ in range(120)]
    refused = next(answer for answer in answers if answer.status_code == 429)
    assert (answers.index(refused) >= 60, refused.headers["retry-after"]) == (True, "1")
    with Client(embedded.url, key) as client:
        assert all(list(client.modalities()) for _ in range(2))
    with Client(embedded.url, embedded.key("clinician", rate=1), timeout_s=30) as client:
        list(client.modalities())
        with pytest.raises(GatewayError, match="limited to 1 a minute"):
            list(client.modalities())


def test_gateways_share_the_count_of_a_keys_own_limit():
    settings = Settings(redis_url=fresh_servers()["OVERREAD_REDIS_URL"])
    caller = Caller(schema.new_id(), "kiosk", "", None, None, None, 4, True)

    async def granted():
        gateways = [Rates(settings), Rates(settings)]
        outcomes = [await asyncio.gather(each.charge(caller), return_exceptions=True) for each in gateways * 4]
        await asyncio.gather(*(each.close() for each in gateways))
        return [outcome is None for [outcome] in outcomes]

    assert asyncio.run(granted()) == [True] * 4 + [False] * 4


def test_strangers_are_limited_by_their_address_behind_an_ingress_and_keys_are_not_held_up(embedded):
    def statuses(caller, address, count):
        return [caller.get("/auth/oidc/start", headers={"X-Forwarded-For": address}).status_code for _ in range(count)]

    with browserlike(embedded) as caller:
        assert {*statuses(caller, "2001:db8::1", 120)} == {404}
        assert 429 in statuses(caller, "2001:db8::2", 120)
        assert statuses(caller, "192.0.2.7", 1) == [404]
    assert embedded.http("GET", "/v1/models", headers={"X-Forwarded-For": "2001:db8::1"}).status_code == 200


def test_look_ups_outlast_their_connection_and_see_a_revocation_at_once():
    record = Record(fresh_database())
    lookups = Lookups(record)
    with record.write() as db:
        key = create_key(db, "kiosk")
    caller = asyncio.run(lookups.find(key))
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with record.write() as db:
        db.execute(text(f"SELECT pg_terminate_backend(pid, 5000) {others}"))
        revoke_key(db, caller.id)
    assert (caller.is_valid, asyncio.run(lookups.find(key)).is_valid) == (True, False)
    lookups.close()
    record.close()


def test_a_flood_of_refusals_is_counted_rather_than_listed():
    refusals = Refusals()
    assert sum(refusals.is_listed(None, None) for _ in range(10_000)) == 300
    assert refusals.is_listed("a key", None)
    assert ([entry.calls for entry in refusals.take_counts()], refusals.take_counts()) == ([9700], [])


def test_what_arrives_during_one_write_shares_the_next():
    async def groups():
        together = Together(lambda items: time.sleep(0.05) or items)
        first = together.do(0)
        await asyncio.sleep(0)
        return await asyncio.gather(first, *map(together.do, (1, 2, 3)))

    assert asyncio.run(groups()) == [[0], *[[1, 2, 3]] * 3]
