import re
import time

import pytest
from sqlalchemy import update
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from overread_runtime.record import Record
from overread_runtime.record.schema import invitations, keys
from tests.people import PASSWORD, browserlike, invited, signed_in
from tests.stacks import running_stack, until


def sign_in(stack, username, password=PASSWORD, **request):
    with browserlike(stack) as client:
        return client.post("/auth/sign-in", json={"username": username, "password": password}, **request)


def test_the_link_that_up_prints_makes_one_admin_whose_sign_in_expires(tmp_path):
    settings = {"OVERREAD_SIGN_IN_IDLE_S": "600", "OVERREAD_SIGN_IN_LONGEST_S": "601"}
    with running_stack(tmp_path, "embedded", **settings) as stack, browserlike(stack) as client:
        token = re.search(rf"{stack.url}/#/welcome\?token=(\S+)", stack.way_in)[1]
        first = {"token": token, "username": "First", "password": PASSWORD}
        assert "12 characters" in client.post("/auth/welcome", json=first | {"password": "short"}).json()["detail"]
        welcome = client.post("/auth/welcome", json=first)
        assert (welcome.json()["username"], welcome.json()["role"]) == ("first", "admin")
        assert {"httponly", "samesite=strict"} <= set(welcome.headers["set-cookie"].lower().split("; "))
        assert client.post("/auth/welcome", json=first | {"username": "eve"}).status_code == 404
        assert "admin already" in stack.run("invite", status=2).stderr
        client.headers["X-CSRF-Token"] = welcome.json()["csrf"]
        [first_admin] = client.get("/v1/people").json()["items"]
        assert client.patch(f"/v1/people/{first_admin['id']}", json={"role": "clinician"}).status_code == 409

        link = stack.run("invite", "FIRST").stdout.strip()  # which takes over a second
        renewed = [client.post("/auth/renew").json()["expires"] for _ in range(2)]
        assert welcome.json()["expires"] < renewed[0] <= renewed[1]
        time.sleep(1)
        assert len({client.post("/auth/renew").json()["expires"] for _ in range(2)}) == 1

        record = Record(f"sqlite:///{tmp_path}/record.sqlite")
        with record.write() as db:
            for table in (keys, invitations):
                db.execute(update(table).where(table.c.person_id == first_admin["id"]).values(expires=time.time()))
        record.close()
        assert client.post("/auth/renew").status_code == client.get("/v1/models").status_code == 401
        assert client.post("/auth/invitation", json={"token": link.partition("token=")[2]}).status_code == 404
        stored = b"".join(path.read_bytes() for path in (*tmp_path.glob("record.sqlite*"), stack.log))
        assert not any(secret.encode() in stored for secret in (PASSWORD, token, *welcome.cookies.values()))


def test_a_cookie_alone_changes_nothing_and_is_no_use_to_another_site(stack):
    cohort = {"name": "by cookie", "modality": "table"}
    with signed_in(stack, "trainer") as client:
        for token in ("", "0" * 64):
            assert client.post("/v1/cohorts", json=cohort, headers={"X-CSRF-Token": token}).status_code == 403
        assert client.get("/v1/cohorts", headers={"Sec-Fetch-Site": "same-site"}).status_code == 401
        assert client.post("/v1/cohorts", json=cohort).status_code == 201
        assert client.get("/v1/people").status_code == 403
        cookie = {"Cookie": "=".join(*client.cookies.items())}
        with pytest.raises(InvalidStatus):
            connect(f"ws{stack.url[4:]}/v1/capture", additional_headers=cookie, proxy=None)
        assert sign_in(stack, client.person["username"], headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        assert client.post("/auth/sign-out").status_code == 204
        assert client.get("/v1/cohorts", headers=cookie).status_code == 401


def test_wrong_passwords_lock_an_account_until_a_new_link_is_used(stack):
    with signed_in(stack, "clinician") as client:
        username = client.person["username"]
        wrong = [sign_in(stack, username, "a wrong guess") for _ in range(5)]
        assert {each.text for each in (*wrong, sign_in(stack, username), sign_in(stack, "nobody"))} == {wrong[0].text}
        path = stack.http("POST", f"/v1/people/{client.person['id']}/invitation").json()["path"]
        with browserlike(stack) as other:
            other.post("/auth/welcome", json={"token": path.partition("token=")[2], "password": PASSWORD * 2})
        assert client.get("/auth/me").status_code == 401
        assert sign_in(stack, username.upper(), PASSWORD * 2).status_code == 200


def test_a_new_password_or_role_ends_other_sign_ins(stack):
    with signed_in(stack, "clinician") as client, browserlike(stack) as other:
        other.post("/auth/sign-in", json={"username": client.person["username"], "password": PASSWORD})
        assert client.put("/auth/password", json={"old": "wrong", "new": PASSWORD * 2}).status_code == 422
        assert client.put("/auth/password", json={"old": PASSWORD, "new": PASSWORD * 2}).status_code == 200
        assert [each.get("/auth/me").status_code for each in (client, other)] == [200, 401]
        stack.http("PATCH", f"/v1/people/{client.person['id']}", json={"role": "kiosk"})
        assert client.get("/auth/me").status_code == 401


def test_a_disabled_person_has_no_link_and_a_username_is_taken_once(stack):
    person, token = invited(stack, "clinician")
    again = {"username": person["username"].upper(), "name": "Other", "role": "admin"}
    assert stack.http("POST", "/v1/people", json=again).status_code == 409
    stack.http("PATCH", f"/v1/people/{person['id']}", json={"disabled": True})
    assert stack.http("POST", "/auth/welcome", json={"token": token, "password": PASSWORD}).status_code == 404
    assert stack.http("POST", "/auth/kiosk").status_code == 422  # or an API key could be lowered by mistake


def test_the_console_comes_with_a_strict_policy_and_serves_only_its_own_files(embedded):
    with browserlike(embedded) as client:
        policy = client.get("/").headers["content-security-policy"]
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert "unsafe" not in policy
        script = client.get("/console/main.js")
        assert client.get("/console/main.js", headers={"If-None-Match": script.headers["etag"]}).status_code == 304
        assert client.get("/console/routes.py").status_code == 404


def test_an_admin_sees_the_workers_and_their_heartbeats_do_not_disturb_their_queues(embedded):
    def quick_stages():
        return {w["stage"] for w in embedded.http("GET", "/v1/system").json()["workers"] if w["lanes"] == ["quick"]}

    until(lambda: {"preprocess", "features"} <= quick_stages())
    assert "Timeout reading" not in embedded.log.read_text()
