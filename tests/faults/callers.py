"""What the site is asked to do, by callers that send a request again until it is acknowledged."""

import random
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import grpc
import httpx

from overread import File
from overread_client import Client, GatewayError
from overread_client.schemas import Membership, Training
from overread_runtime.kiosks import as_json
from overread_runtime.stubs import capture_pb2 as pb
from overread_runtime.stubs.capture_pb2_grpc import CaptureStub
from tests.cytology_samples import smear
from tests.face_samples import jpeg, scene
from tests.samples import clinic, encoded, portrait

PATIENCE_S = 900
_SHARES = {"row": 0.7, "face": 0.24, "smear": 0.04, "broken": 0.01, "visit": 0.01}
_MODELS = {"row": "table", "face": "face", "broken": "face", "visit": "face", "smear": "cytology"}
_LOST_ANSWERS = 0.05


@dataclass(frozen=True)
class Input:
    kind: str
    number: int

    def content(self):
        match self.kind:
            case "row":
                return clinic(2, self.number + 1).drop(columns=["id", "label"]).to_dict("records")[self.number % 2]
            case "face":
                return File("a.jpg", encoded(portrait(self.number % 3 + 1, self.number + 10), "JPEG"))
            case "smear":
                return File("a.png", encoded(smear(self.number, 9 + self.number % 4, side=192)[0]))
            case "visit":
                return jpeg(scene(self.number % 3 + 1))
        return File("a.jpg", encoded(portrait(), "JPEG")[: 500 + self.number])


def inputs(readings, rng):
    """Each comes about ten times, which keeps the calm run short."""
    shares = {kind: max(1, round(share * readings)) for kind, share in _SHARES.items()}
    shares["row"] += readings - sum(shares.values())
    chosen = [Input(kind, n % (1 + many // 10)) for kind, many in shares.items() for n in range(many)]
    return rng.sample(chosen, len(chosen))


def cohorts():
    """By modality, each case's label and file, or the table."""
    faces = [(f"p{person}", portrait(person, photo)) for person in (1, 2, 3) for photo in (1, 2, 3)]
    smears = [(str(radius), smear(900 + 5 * radius + n, radius + 0.2 * n)[0]) for radius in (9, 12) for n in range(3)]
    return {
        "table": File("labs.csv", clinic().to_csv(index=False).encode()),
        "face": [(label, File("a.png", encoded(picture))) for label, picture in faces],
        "cytology": [(label, File("a.png", encoded(picture))) for label, picture in smears],
    }


class Callers:
    def __init__(self, site, seed):
        self._site, self._seed = site, seed
        self._clients = [Client(url, site.key, timeout_s=10) for url in site.gateways]
        self._kiosk = grpc.insecure_channel(site.capture, [("grpc.max_reconnect_backoff_ms", 500)])
        self.repeats = 0

    def call(self, request):
        """Any answer but "try again" ends the run: a 500 is a fault of ours."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            try:
                return request(random.choice(self._clients))
            except (httpx.TransportError, GatewayError) as error:
                if getattr(error, "status", 503) not in (429, 503) or time.monotonic() > deadline:
                    raise
            self.repeats += 1
            time.sleep(0.3)

    def read(self, patient, given, content):
        """The id of the reading, once it is acknowledged."""
        if given.kind == "visit":
            return self._visit(patient, content)
        about = {"patient": patient, "source": "a", "idempotency_key": patient}

        def send():
            return self.call(lambda client: client.start_reading(_MODELS[given.kind], content, **about)).id

        first = send()
        assert random.Random(f"{self._seed}{patient}").random() > _LOST_ANSWERS or send() == first
        return first

    def _visit(self, patient, frame):
        """A stream that breaks off cannot be repeated, so the person steps before the camera again."""
        deadline = time.monotonic() + PATIENCE_S
        for visit in count():
            begin = pb.Begin(model="face", patient=f"{patient} visit {visit}", consent=True)
            requests = iter([pb.Request(begin=begin), pb.Request(frame=pb.Frame(image=frame))])
            key = [("authorization", f"Bearer {self._site.key}")]
            with suppress(grpc.RpcError):
                for said in CaptureStub(self._kiosk).Watch(requests, metadata=key, timeout=60):
                    if reading := as_json(said).get("delivered", {}).get("reading"):
                        return reading["id"]
            assert time.monotonic() < deadline, "no visit gets through"
            time.sleep(0.5)
        return None

    def train(self, name, modality, cohort):
        """Import a new cohort and train on it. Gives what the model says of itself."""
        self.call(lambda client: client.create_cohort(name, modality))
        if modality == "table":
            ids = self.call(lambda client: client.add_tables(name, cohort)).cases
        else:
            cases = [(Membership(label=label, key=str(n)), [file]) for n, (label, file) in enumerate(cohort)]
            ids = [case.id for case in self.call(lambda client: client.add_cases(name, cases))]
        job = self.call(lambda client: client.start_training(Training(name=name, cases=ids, classifier="lda"), name))
        deadline = time.monotonic() + PATIENCE_S
        while (job := self.call(lambda client: client.job(job.id))).status in ("queued", "running"):
            assert time.monotonic() < deadline, f"the training of {name} is stuck"
            time.sleep(0.2)
        assert job.model == f"{name}@1", job
        assert self.call(lambda client: client.cohort(name)).cases == len(ids)
        return self.call(lambda client: client.model(name)).model_dump(include={"cases", "classes", "validation"})
