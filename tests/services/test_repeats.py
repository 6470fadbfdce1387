from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from secrets import token_hex

import pytest

from overread import File
from overread_client import Client, GatewayError
from overread_client.schemas import Training
from tests.samples import clinic, encoded, portrait

ROW = {"age": 60, "glucose": 150, "smoker": "yes"}
PHOTO, OTHER_PHOTO = (File("new.png", encoded(portrait(person, 9))) for person in (2, 1))
CASES = [("labs", ROW, {**ROW, "age": 61}), ("faces", PHOTO, OTHER_PHOTO)]


@pytest.mark.parametrize(("model", "case", "another"), CASES)
def test_a_request_that_is_repeated_even_at_once_makes_one_reading(client, model, case, another):
    about = {"patient": token_hex(), "idempotency_key": token_hex()}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: client.read(model, case, **about), range(6)))
    assert [*answers, client.read(model, case, **about)] == 7 * list(client.readings(patient=about["patient"]))
    for changed in ((another, about), (case, about | {"order": "A-1"}), (case, about | {"threshold": 0.5})):
        with pytest.raises(GatewayError, match="used for another request") as refusal:
            client.read(model, changed[0], **changed[1])
        assert refusal.value.status == 422


def test_two_callers_may_use_the_same_key(trained, client):
    key = token_hex()
    with Client(trained.url, trained.key("integration")) as other:
        assert len({each.read("labs", ROW, idempotency_key=key).id for each in (client, other)}) == 2


def test_a_table_that_broke_off_goes_on_where_it_was(client):
    rows, key = clinic(2100, seed=2).assign(id=lambda t: [f"{token_hex(8)}" for _ in t.id]), token_hex()
    table = File("t.csv", rows.to_csv(index=False).encode())
    first = list(islice(stream := client.read_table("labs", table, idempotency_key=key), 5))
    stream.close()
    whole = list(client.read_table("labs", table, idempotency_key=key))
    assert (whole[:5], [reading.source for reading in whole]) == (first, rows.id.tolist())
    assert [list(client.readings(patient=whole[n].patient)) for n in (0, 1500, -1)] == [
        [whole[n]] for n in (0, 1500, -1)
    ]


def test_a_reading_is_found_by_its_order(trained, client):
    start = token_hex(4)
    ids = [
        client.read(model, case, patient=patient, order=f"{start}-{order}").id
        for model, case, patient, order in (
            ("labs", ROW, "P-1", "B"),
            ("faces", PHOTO, "P-2", "a"),
            ("labs", ROW, start, "B"),
        )
    ]
    assert [reading.id for reading in client.readings(order=f"{start}-B")] == [ids[0], ids[2]]
    assert [reading.id for reading in client.readings(order=f"{start}-B", patient="P-1")] == [ids[0]]
    assert not list(client.readings(order=f"{start}-b"))
    found, cursor = [], {}
    while cursor is not None:
        page = trained.http("GET", "/v1/readings", params={"search": start.upper(), "limit": 1, **cursor}).json()
        found, cursor = found + page["items"], page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert [reading["id"] for reading in found] == ids[::-1]


def test_a_training_that_is_repeated_is_one_job(client):
    asked, key = Training(name="repeated", cohort="labs", classifier="logistic"), token_hex()
    assert client.wait(client.start_training(asked, key)).id == client.start_training(asked, key).id
    with pytest.raises(GatewayError, match="another training"):
        client.start_training(asked.model_copy(update={"seed": 1}), key)
