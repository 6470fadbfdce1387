"""TLS and single sign-on."""

import json
import socket
import ssl
import time

import grpc
import httpx
import pytest
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub
from joserfc import jwt
from joserfc.jwk import KeySet, OctKey, RSAKey
from websockets.sync.client import connect

from overread_client import Client
from overread_client.administration import Grant
from overread_gateway.single_sign_on.accounts import granted
from overread_gateway.single_sign_on.attempts import Refused
from overread_gateway.single_sign_on.provider import believed
from tests.face_samples import jpeg, scene
from tests.guarded import certify
from tests.people import PASSWORD, browserlike, invited
from tests.stacks import Home


def by_name(stack):
    return stack.url.replace("127.0.0.1", "localhost")


def answers(stack, service, credentials):
    address = f"localhost:{stack.env[f'OVERREAD_{service}_ADDRESS'].rpartition(':')[2]}"
    direct = [("grpc.enable_http_proxy", 0)]
    with (
        grpc.secure_channel(address, credentials, direct)
        if credentials
        else grpc.insecure_channel(address, direct) as way
    ):
        try:
            return bool(HealthStub(way).Check(HealthCheckRequest(), timeout=10))
        except grpc.RpcError:
            return False


def test_a_kiosks_photo_gets_through_with_tls_on_every_hop(guarded):
    with Client(by_name(guarded), guarded.admin_key, ca=guarded.path / "ca.pem") as client:
        client.create_cohort("captured", "face")
        assert all(client.system().services.values())
    trusted = ssl.create_default_context(cafile=guarded.path / "ca.pem")
    url, protocols = by_name(guarded).replace("http", "ws"), ["overread.capture.v1", f"bearer.{guarded.admin_key}"]
    with connect(f"{url}/v1/capture", ssl=trusted, subprotocols=protocols, proxy=None) as stream:
        stream.send(json.dumps({"begin": {"cohort": "captured", "label": "a", "consent": True, "settle_s": 0}}))
        stream.send(jpeg(scene(2)))
        assert [json.loads(stream.recv(30)) for _ in range(4)][-1]["delivered"]["case"]["label"] == "a"


def test_no_port_answers_in_the_clear_and_classify_knows_its_callers(guarded):
    with pytest.raises(httpx.TransportError):
        httpx.get(f"{guarded.url.replace('https', 'http')}/healthz", trust_env=False)
    ca, own, stranger = guarded.authority.cert_pem.bytes(), guarded.authority, trustme.CA()
    known, unknown = (
        grpc.ssl_channel_credentials(ca, each.private_key_pem.bytes(), each.cert_chain_pems[0].bytes())
        for each in (own.issue_cert("worker"), stranger.issue_cert("worker"))
    )
    ways = (None, grpc.ssl_channel_credentials(ca), unknown, known)
    assert [answers(guarded, "CLASSIFY", way) for way in ways] == [False, False, False, True]
    assert [answers(guarded, "CAPTURE", way) for way in ways[:2]] == [False, True]


def test_commands_trust_only_the_authority_that_they_are_given(guarded, tmp_path):
    Home(guarded.path).run("models")  # on the server itself, with no settings
    afar = {"OVERREAD_URL": by_name(guarded), "OVERREAD_API_KEY": guarded.admin_key}
    assert "OVERREAD_TLS_CA" in Home(tmp_path, **afar).run("models", status=2).stderr
    Home(tmp_path, **afar, OVERREAD_TLS_CA=str(guarded.path / "ca.pem")).run("models")


def test_a_renewed_certificate_is_served_without_a_restart(guarded):
    certify(guarded.authority, guarded.path, "localhost", "renewed.test")
    trusted = ssl.create_default_context(cafile=guarded.path / "ca.pem")
    for port in (guarded.url, guarded.env["OVERREAD_CAPTURE_ADDRESS"]):
        trusted.set_alpn_protocols(["h2"])
        plain = socket.create_connection(("127.0.0.1", int(port.rpartition(":")[2])))
        with trusted.wrap_socket(plain, server_hostname="renewed.test") as secured:
            assert ("DNS", "renewed.test") in secured.getpeercert()["subjectAltName"]


def test_a_key_that_does_not_fit_stops_the_start_with_its_cause(guarded, tmp_path):
    certify(trustme.CA(), tmp_path, "localhost")
    files = {"OVERREAD_TLS_CERT": str(guarded.path / "cert.pem"), "OVERREAD_TLS_KEY": str(tmp_path / "key.pem")}
    assert "do not belong together" in Home(tmp_path, **files).run("up", "--port", "0", status=2).stderr


def test_behind_an_ingress_the_cookie_is_secure(embedded):
    for headers, is_secure in (({}, False), ({"X-Forwarded-Proto": "https"}, True)):
        with browserlike(embedded) as browser:
            body = {"token": invited(embedded, "clinician")[1], "password": PASSWORD}
            assert (
                "Secure" in browser.post("/auth/welcome", json=body, headers=headers).headers["set-cookie"]
            ) == is_secure


def way_back(stack, browser, subject, **claims):
    stack.provider.put(f"/users/{subject}", json=claims)
    there = browser.get("/auth/oidc/start").headers["location"]
    return stack.provider.post(there, data={"sub": subject}).headers["location"]


def signs_on(stack, browser, subject, **claims):
    answer = browser.get(way_back(stack, browser, subject, **claims))
    return browser.get("/auth/me").json() if answer.is_redirect else answer.headers["refresh"].rpartition("=")[2]


def test_groups_give_the_role_and_its_reach_at_each_sign_in(guarded):
    with browserlike(guarded) as first, browserlike(guarded) as second:
        me = signs_on(guarded, first, "s-1", groups=["eyes", "labs", "other"], name="A clinician", email="c@ward.test")
        assert (me["role"], me["models"], me["cohorts"]) == ("clinician", ["fundus", "labs"], ["labs"])
        assert (me["name"], me["username"]) == ("A clinician", "c@ward.test")
        assert first.get("/v1/models/faces").status_code == 403
        assert signs_on(guarded, second, "s-1", groups=["it", "eyes"])["role"] == "admin"
        assert first.get("/auth/me").status_code == 401
        assert signs_on(guarded, first, "s-1", groups=["other"]) == "role"
        assert second.get("/auth/me").status_code == 401
    entries = guarded.http("GET", "/v1/audit?action=finish_single_sign_on&newest=true&limit=2").json()["items"]
    assert (entries[0]["outcome"], entries[0]["about"]) == ("refused", [entries[1]["person"]])


def test_a_provider_cannot_sign_in_as_a_local_account_or_a_disabled_one(guarded):
    local, _ = invited(guarded, "admin")
    with browserlike(guarded) as browser:
        me = signs_on(guarded, browser, "s-2", groups="ward", preferred_username=local["username"])
        assert (me["role"], me["username"] == local["username"]) == ("clinician", False)
        path = f"/v1/people/{guarded.http('GET', '/v1/people?newest=true').json()['items'][0]['id']}"
        assert guarded.http("POST", f"{path}/invitation").status_code == 409
        guarded.http("PATCH", path, json={"disabled": True})
        assert signs_on(guarded, browser, "s-2", groups="ward") == "disabled"


def test_a_way_back_works_once_and_only_in_the_browser_that_set_out(guarded):
    with browserlike(guarded) as own, browserlike(guarded) as other:
        back = way_back(guarded, own, "s-3", groups=["ward"])
        other.get("/auth/oidc/start")
        assert [each.get(back).status_code for each in (other, own, own)] == [403, 303, 403]
        assert other.get("/auth/me").status_code == 401


KEY = RSAKey.generate_key(2048, {"kid": "a"})
SOUND = {"iss": "https://id.test", "aud": ["overread", "b"], "sub": "s", "nonce": "n", "exp": int(time.time()) + 9999}


def believes(claims, key=KEY, algorithm="RS256"):
    token = jwt.encode({"alg": algorithm, "kid": "a"}, {k: v for k, v in claims.items() if v is not None}, key)
    try:
        return bool(believed(token, KeySet([KEY]).as_dict(private=False), "https://id.test", "overread", "n"))
    except Refused:
        return False


def test_only_a_token_that_the_provider_signed_for_this_attempt_is_believed():
    assert believes(SOUND)
    wrong = {"iss": "https://else.test", "aud": "b", "azp": "b", "nonce": "m", "exp": int(time.time()) - 99}
    changes = [*({name: value} for name, value in wrong.items()), *({name: None} for name in SOUND)]
    assert [change for change in changes if believes(SOUND | change)] == []
    assert not believes(SOUND, RSAKey.generate_key(2048))
    assert not believes(SOUND, OctKey.generate_key(256), "HS256")


def test_a_lower_roles_reach_does_not_widen_a_higher_role():
    grants = {"ward": Grant(role="clinician"), "lab": Grant(role="trainer", models=["labs"])}
    claims = {"realm_access": {"roles": ["ward", "lab", 7]}}
    assert granted(claims, "realm_access.roles", grants) == Grant(role="trainer", models=["labs"], cohorts=[])
    assert granted(claims, "realm_access.roles.deeper", grants) is None
