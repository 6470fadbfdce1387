"""Destinations, the outbox and signed webhooks."""

import json
import sqlite3
import ssl
import threading
from contextlib import closing, suppress

import pytest
import trustme
from standardwebhooks import Webhook, WebhookVerificationError

from overread_client import GatewayError
from overread_client.destinations import DestinationChange, Destinations, NewDestination
from tests.receivers import receiver
from tests.stacks import until

ILL = {"age": 60, "glucose": 150, "smoker": "yes"}
embedded_only = pytest.mark.parametrize("stack", ["embedded"], indirect=True)


@pytest.fixture
def admin(client):
    yield (destinations := Destinations(client))
    for each in list(destinations.all()):
        destinations.remove(each.name)


def hook(admin, name, url, **more):
    return admin.add(NewDestination(name=name, kind="webhook", address=url, **more))


def statuses(admin, name):
    return [each.status for each in admin.deliveries(name)]


def test_rows_files_and_reviews_arrive_signed_and_only_where_they_are_wanted(client, admin, faces):
    with receiver() as everything, receiver() as reviews:
        secret = hook(admin, "all", f"{everything.url}/in?a=1").secret
        hook(admin, "reviews", reviews.url, models=["labs"], events=["reading.reviewed"])
        row, refused = client.read("labs", ILL, patient="P-1042"), client.read("labs", ILL | {"glucose": "high"})
        face = client.read("faces", next(faces.rglob("*.*g")))
        client.review(face.id, None)
        client.review(row.id, "ill")
        until(lambda: statuses(admin, "all") == ["delivered"] * 5 and statuses(admin, "reviews") == ["delivered"])
    messages = [Webhook(secret).verify(call.body, call.headers) for call in everything.calls]
    assert [(each["type"], each["data"]["id"], each["data"]["status"]) for each in messages] == [
        ("reading.finished", row.id, "done"),
        ("reading.finished", refused.id, "rejected"),
        ("reading.finished", face.id, "done"),
        ("reading.reviewed", face.id, "done"),
        ("reading.reviewed", row.id, "done"),
    ]
    last = messages[-1]["data"]
    assert (last["patient"], last["state"], last["notice"], last["neighbours"]) == (
        "P-1042",
        "confirmed",
        row.notice,
        [],
    )
    assert {call.path for call in everything.calls} == {"/in?a=1"}
    assert [each.secret for each in admin.all()] == [None, None]
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(reviews.calls[0].body, reviews.calls[0].headers)


@embedded_only
def test_a_delivery_outlasts_the_gateway_and_keeps_its_id(trained, client, admin):
    with receiver(lambda call: (500, {}, b"")) as ward:
        secret = hook(admin, "ward", ward.url).secret
        reading = client.read("labs", ILL)
        until(lambda: [each.problem for each in admin.deliveries("ward")] == ["It answered 500."])
        admin.change("ward", DestinationChange(paused=True))
        [gateway] = trained.processes("overread_gateway")
        gateway.kill()
        ward.answer, before = lambda call: (200, {}, b""), len(ward.calls)

        def resume():
            with suppress(Exception):
                return admin.change("ward", DestinationChange(paused=False))

        until(resume)
        until(lambda: statuses(admin, "ward") == ["delivered"])
    assert len(ward.calls) == before + 1
    assert {call.headers["webhook-id"] for call in ward.calls} == {next(admin.deliveries("ward")).id}
    assert Webhook(secret).verify(ward.calls[-1].body, ward.calls[-1].headers)["data"]["id"] == reading.id


@embedded_only
def test_a_reading_that_is_being_tried_again_is_not_sent_as_finished(trained, client, admin):
    with receiver() as ward, closing(sqlite3.connect(trained.path / "record.sqlite", 30, isolation_level=None)) as db:
        hook(admin, "ward", ward.url)
        admin.change("ward", DestinationChange(paused=True))
        reading, put_in = client.read("labs", ILL), "UPDATE readings SET state = ? WHERE id = ?"
        db.execute(put_in, ["waiting", reading.id])
        admin.change("ward", DestinationChange(paused=False))
        until(lambda: statuses(admin, "ward") == ["skipped"])
        db.execute(put_in, [reading.state, reading.id])
    assert ward.calls == []


@embedded_only
def test_neither_a_hanging_destination_nor_a_table_holds_up_a_single_reading(trained, client, admin):
    released = threading.Event()
    with receiver(lambda call: released.wait(60) and (503, {}, b"")) as hanging, receiver() as ward:
        hook(admin, "hanging", hanging.url), hook(admin, "ward", ward.url)
        admin.change("ward", DestinationChange(paused=True))
        client.read_batch("labs", *[ILL] * 150)
        single = client.read("labs", ILL)
        admin.change("ward", DestinationChange(paused=False))
        until(lambda: len(ward.calls) == 151)
        assert (json.loads(ward.calls[0].body)["data"]["id"], len(hanging.calls)) == (single.id, 1)
        released.set()
        [waiting] = until(lambda: [each for each in admin.all() if each.problem])
    assert (waiting.name, waiting.pending, waiting.failed, waiting.problem) == ("hanging", 151, 0, "It answered 503.")


@embedded_only
def test_no_redirect_is_followed_and_no_unknown_certificate_is_trusted(trained, client, admin, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with (
        receiver(tls=tls) as safe,
        receiver() as other,
        receiver(lambda _: (307, {"Location": other.url}, b"")) as moved,
    ):
        hook(admin, "moved", moved.url)
        secret = trained.run("destinations", "add", "webhook", "safe", safe.url, "--model", "labs").stdout.strip()
        client.read("labs", ILL)
        until(lambda: all(each.problem for each in admin.all()))
        redirected, untrusted = trained.json("destinations", "list")
        assert ("redirect" in redirected["problem"], "CERTIFICATE_VERIFY_FAILED" in untrusted["problem"]) == (
            True,
            True,
        )
        assert other.calls == safe.calls == []
        trained.run("destinations", "change", "safe", "--set", f"ca=@{tmp_path}/ca.pem")
        until(lambda: statuses(admin, "safe") == ["delivered"])
        assert admin.retry("safe", next(admin.deliveries("safe")).id) == 1
        until(lambda: len(safe.calls) == 2)
    assert Webhook(secret).verify(safe.calls[1].body, safe.calls[1].headers)["type"] == "reading.finished"


@embedded_only
@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"address": "file:///etc/hosts"}, "https://"),
        ({"address": "http://127.0.0.1:99999"}, "https://"),
        ({"address": "http://user:word@127.0.0.1"}, "no password"),
        ({"secret": "short"}, "24 to 64 bytes"),
        ({"options": {"ca": "nonsense"}}, "PEM"),
        ({"options": {"colour": "red"}}, "ca, timeout_s"),
        ({"models": ["lbas"]}, "no model 'lbas'"),
    ],
)
def test_a_wrong_destination_is_refused_with_the_cause(admin, wrong, words):
    with pytest.raises(GatewayError, match=words):
        admin.add(NewDestination(**{"name": "a", "kind": "webhook", "address": "http://127.0.0.1", **wrong}))
    assert list(admin.all()) == []
