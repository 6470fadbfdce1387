"""The gateway's routes as methods."""

import json
import os
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from ssl import SSLContext
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from overread.cases import File, Value
from overread.errors import OverreadError
from overread.plan import Judging
from overread.results import Evaluation, Evidence, Problem, Settled, Status
from overread_client import schemas as s
from overread_client.local import Local
from overread_client.trust import LOOPBACK, trusting

if TYPE_CHECKING:
    from overread_client.administration import System
    from overread_client.custody_calls import Custody

T = TypeVar("T", bound=BaseModel)
Upload = File | str | Path

UNFINISHED = ("queued", "running")
_WAIT = {"Prefer": "wait=60"}
_POLL_S = 0.05


class GatewayError(OverreadError):
    """The gateway refused a call. `problem` says why."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.detail)
        self.code, self.status = problem.type.rpartition(":")[2], problem.status


class Client:
    """One connection pool, safe to share between threads. Network faults raise `httpx.TransportError`.

    A call that gets 429 is made again when the gateway says, for up to `timeout_s`. `ca` is a PEM file with the
    authorities to trust, by default that of `OVERREAD_TLS_CA`, or else the system's.
    """

    def __init__(
        self,
        url: str,
        api_key: str,
        timeout_s: float = 600,
        headers: Mapping[str, str] | None = None,
        ca: str | Path | SSLContext | None = None,
    ) -> None:
        self._patience_s, ca = timeout_s, ca or os.environ.get("OVERREAD_TLS_CA")
        trusted = url.startswith("https") and (ca if isinstance(ca, SSLContext) else trusting(ca) if ca else True)
        self._http = httpx.Client(
            base_url=url,
            headers={**(headers or {}), "Authorization": f"Bearer {api_key}"},
            timeout=httpx.Timeout(timeout_s, connect=10),
            # A proxy from the environment must not be sent what is meant for this machine.
            trust_env=httpx.URL(url).host not in LOOPBACK,
            verify=trusted,
        )

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def system(self) -> "System":
        """The services, queues and workers, and what is wrong with them. For admins."""
        from overread_client.administration import System  # a reading need not wait for its objects to be built

        return self._call(System, "GET", "system")

    def probe(self, kind: Literal["healthz", "readyz"]) -> None:
        """Raises unless the gateway is alive, or ready."""
        self._request("GET", kind)

    @property
    def custody(self) -> "Custody":
        """Erasure, retention, and models as files."""
        from overread_client.custody_calls import Custody  # a reading need not wait for its objects to be built

        return Custody(self)

    def modalities(self) -> Iterator[s.Modality]:
        return self._pages(s.Modality, "modalities")

    def create_cohort(self, name: str, modality: str, options: Mapping[str, Any] | None = None) -> s.Cohort:
        """Create a cohort, or get it if it exists with this modality."""
        body = {"name": name, "modality": modality, "options": options or {}}
        return self._call(s.Cohort, "POST", "cohorts", json=body)

    def cohort(self, name: str) -> s.Cohort:
        return self._call(s.Cohort, "GET", "cohorts", name)

    def cohorts(self) -> Iterator[s.Cohort]:
        return self._pages(s.Cohort, "cohorts")

    def add_case(self, cohort: str, *case: Upload | Mapping[str, Value], label: str, **about: Any) -> s.Case:
        """Add one case: its files, or its row. Keywords are `source`, `patient`, `attributes` and `key`."""
        return self._call(s.Case, "POST", "cohorts", cohort, "cases", **_body(case, {"label": label, **about}))

    def add_cases(self, cohort: str, cases: Sequence[tuple[s.Membership, Sequence[Upload]]]) -> list[s.Case]:
        """Add many cases of files in one call, or none of them."""
        described = [{**about.model_dump(exclude_unset=True), "files": len(files)} for about, files in cases]
        body = _body([file for _, files in cases for file in files], {"cases": json.dumps(described)})
        return self._call(s.Cases, "POST", "cohorts", cohort, "cases", "batch", **body).items

    def add_tables(
        self, cohort: str, *tables: Upload, label: str | None = None, id_column: str | None = None
    ) -> s.Import:
        """Add each labelled row of the tables. Sending them again adds nothing."""
        body = _body(tables, {"label": label, "id_column": id_column})
        return self._call(s.Import, "POST", "cohorts", cohort, "tables", **body)

    def remove_case(self, cohort: str, case_id: str) -> None:
        """Take a case out of a cohort. It stays in the record and in the models trained on it."""
        self._send("DELETE", "cohorts", cohort, "cases", case_id)

    def change_case(self, cohort: str, case_id: str, label: str | None = None, excluded: bool | None = None) -> s.Case:
        """Relabel a case, or exclude it from training."""
        return self._call(
            s.Case, "PATCH", "cohorts", cohort, "cases", case_id, json={"label": label, "excluded": excluded}
        )

    def review(self, reading_id: str, label: str | None, note: str = "", join: bool = False) -> s.Reading:
        """Say what a case proved to be. With `join`, it enters its model's cohort."""
        body = {"label": label, "note": note, "join": join}
        return self._call(s.Reading, "POST", "readings", reading_id, "reviews", json=body)

    def monitoring(self, model: str) -> s.Monitoring:
        return self._call(s.Monitoring, "GET", "models", model, "monitoring")

    def cancel(self, job_id: str) -> s.Job:
        return self._call(s.Job, "POST", "jobs", job_id, "cancel")

    def retry(self, job_id: str) -> s.Job:
        """Give a failed job all its tries again."""
        return self._call(s.Job, "POST", "jobs", job_id, "retry")

    def retry_failed(self) -> list[str]:
        """Retry every failed job that was not cancelled, and give their ids."""
        return self._call(s.Retried, "POST", "jobs", "retry").jobs

    def cases(self, cohort: str, status: Status | None = None) -> Iterator[s.Case]:
        return self._pages(s.Case, "cohorts", cohort, "cases", status=status)

    def case(self, case_id: str) -> s.Case:
        return self._call(s.Case, "GET", "cases", case_id)

    def revisions(self, case_id: str) -> Iterator[s.Revision]:
        return self._pages(s.Revision, "cases", case_id, "annotations")

    def annotate(self, case_id: str, *files: Upload, base: int | None = None) -> s.Revision:
        """Replace all of a case's annotations, and have it measured again. No file clears them."""
        body = _body(files, {"base": base}) if files else {"json": {"files": {}, "base": base}}
        return self._call(s.Revision, "POST", "cases", case_id, "annotations", **body)

    def preview(self, case_id: str, *files: Upload) -> list[Settled]:
        """How the outlines and clicks in these files would settle."""
        return self._call(s.Page[Settled], "POST", "cases", case_id, "annotations", "preview", **_body(files, {})).items

    def start_training(self, training: s.Training, idempotency_key: str | None = None) -> s.Job:
        body = training.model_dump(mode="json", exclude_unset=True)
        return self._call(s.Job, "POST", "models", json=body, headers=_given({"Idempotency-Key": idempotency_key}))

    def job(self, job_id: str) -> s.Job:
        return self._call(s.Job, "GET", "jobs", job_id)

    def jobs(self, status: Status | None = None) -> Iterator[s.Job]:
        return self._pages(s.Job, "jobs", status=status)

    def wait(self, job: s.Job, watch: Callable[[s.Job], None] = lambda job: None) -> s.Job:
        """The job once it is done. If it was rejected or failed, its problem is raised."""
        started = time.monotonic()
        while (job := self.job(job.id)).status in UNFINISHED:
            watch(job)
            time.sleep(min(_POLL_S + (time.monotonic() - started) / 50, 2))
        if job.problem:
            raise GatewayError(job.problem)
        return job

    def train(self, name: str, **training: Any) -> s.Model:
        """Train on a stored cohort and wait. Keywords are the fields of `schemas.Training`."""
        return self.model(self.wait(self.start_training(s.Training(name=name, **training))).model or "")

    def start_evaluation(self, model: str, evaluating: s.Evaluating) -> s.Job:
        return self._call(s.Job, "POST", "models", model, "evaluations", json=evaluating.model_dump())

    def evaluate(self, model: str, cohort: str, **evaluating: Any) -> Evaluation:
        """Test a model on a stored cohort and wait. Keywords are `cases`, `against` and `answers`."""
        job = self.wait(self.start_evaluation(model, s.Evaluating(cohort=cohort, **evaluating)))
        assert job.evaluation is not None
        return job.evaluation

    def report(self, model: str) -> str:
        """The model's report as HTML."""
        return self._document(model, "report").decode()

    def export(self, model: str) -> bytes:
        """A zip of the CSV files behind the model's figures."""
        return self._document(model, "export")

    def model(self, name: str) -> s.Model:
        """The live version of `name`, or the one that `name@2` names."""
        return self._call(s.Model, "GET", "models", name)

    def models(self) -> Iterator[s.Model]:
        return self._pages(s.Model, "models")

    def versions(self, name: str) -> Iterator[s.Model]:
        return self._pages(s.Model, "models", name, "versions")

    def make_live(self, name: str, version: int) -> s.Model:
        return self._call(s.Model, "PUT", "models", name, "live", json={"version": version})

    def read(self, model: str, *case: Upload | Mapping[str, Value], **about: Any) -> s.Reading:
        """Read one case, given its files or its row.

        Keywords are `source`, `patient`, `order` and `attributes`, then `threshold`, `sensitivity` and `prevalence`,
        and `idempotency_key`.
        """
        return self.wait_for(self._ask(("models", model, "readings"), case, about))

    def read_measured(self, model: str, measured: Local, **about: Any) -> s.Reading:
        """Read a case that `local.measure_for` measured here. Only its numbers are sent. Keywords are as for `read`."""
        about |= {"pipeline": measured.pipeline}
        file = File(measured.source, measured.packed)
        return self.wait_for(self._ask(("models", model, "readings", "measured"), [file], about))

    def read_again(self, model: str, case_id: str, **asking: Any) -> s.Reading:
        """Read a stored case, with its latest annotations."""
        call = {**_asking(asking), "json": {"model": model}}
        return self.wait_for(self._call(s.Reading, "POST", "cases", case_id, "readings", **call))

    def read_rows(self, model: str, rows: Sequence[s.Row], **asking: Any) -> list[s.Reading]:
        """Read up to `schemas.MAX_BATCH` rows, each with its own source, patient, order and attributes."""
        call = {**_asking(asking), "json": {"rows": [row.model_dump() for row in rows]}}
        return self._call(s.Readings, "POST", "models", model, "readings", "batch", **call).items

    def read_batch(self, model: str, *cases: Upload | Mapping[str, Value], **asking: Any) -> list[s.Reading]:
        """Read many cases: rows, tables of rows, or files that are each a case."""
        rows = [_body([case], {})["json"] for case in cases if isinstance(case, Mapping)]
        body = {"json": {"rows": rows}} if len(rows) == len(cases) else _body(cases, {})
        batch = self._call(s.Readings, "POST", "models", model, "readings", "batch", **_asking(asking), **body)
        return [self.wait_for(reading) for reading in batch.items]

    def read_table(self, model: str, table: Upload, **asking: Any) -> Iterator[s.Reading]:
        """The readings of a table's rows as they are stored, however long it is."""
        call = {**_asking(asking, Accept="application/x-ndjson"), **_body([table], {})}
        with closing(self._send("POST", "models", model, "readings", "batch", stream=True, **call)) as response:
            rest = b""
            for chunk in response.iter_bytes():  # httpx's own lines also end at U+2028, which JSON may hold
                *lines, rest = (rest + chunk).split(b"\n")
                yield from map(s.Reading.model_validate_json, lines)

    def evidence(self, reading_id: str) -> Evidence:
        return self._call(Evidence, "GET", "readings", reading_id, "evidence")

    def reading(self, reading_id: str) -> s.Reading:
        return self._call(s.Reading, "GET", "readings", reading_id)

    def start_reading(self, model: str, *case: Upload | Mapping[str, Value], **about: Any) -> s.Reading:
        """Have a case stored for reading, and do not wait. Keywords are as for `read`."""
        return self._ask(("models", model, "readings"), case, about, Prefer=None)

    def wait_for(self, reading: s.Reading) -> s.Reading:
        """The reading once it is finished."""
        while reading.status in UNFINISHED:
            reading = self._call(s.Reading, "GET", "readings", reading.id, headers=_WAIT)
        return reading

    def readings(self, model: str | None = None, patient: str | None = None, **filters: Any) -> Iterator[s.Reading]:
        """Further filters are `order`, `state`, `search`, `since` and `until`."""
        return self._pages(s.Reading, "readings", model=model, patient=patient, **filters)

    def readings_csv(self, **filters: Any) -> Iterator[bytes]:
        """The same for a spreadsheet, a piece at a time."""
        with closing(self._send("GET", "readings.csv", stream=True, params=_given(filters))) as response:
            yield from response.iter_bytes()

    def artifact(self, artifact_id: str) -> bytes:
        return self._send("GET", "artifacts", artifact_id).content

    def _document(self, model: str, kind: str) -> bytes:
        while (response := self._send("GET", "models", model, kind, headers=_WAIT)).status_code == 202:
            pass  # the gateway has waited
        return response.content

    def _ask(
        self, path: Sequence[str], case: Sequence[Upload | Mapping[str, Value]], about: dict[str, Any], **headers: None
    ) -> s.Reading:
        asking = {name: about.pop(name, None) for name in (*Judging.model_fields, "idempotency_key")}
        return self._call(s.Reading, "POST", *path, **_asking(asking, **headers), **_body(case, about))

    def _pages(self, kind: type[T], *path: str, **params: Any) -> Iterator[T]:
        page_of: Any = s.Page
        while True:
            page = self._call(page_of[kind], "GET", *path, params=_given({"limit": 500, **params}))
            yield from page.items
            if page.next_cursor is None:
                return
            params["cursor"] = page.next_cursor

    def _call(self, kind: type[T], method: str, *path: str, **request: Any) -> T:
        return kind.model_validate_json(self._send(method, *path, **request).content)

    def _send(self, method: str, *path: str, **request: Any) -> httpx.Response:
        return self._request(method, "/".join(["v1", *(quote(p, safe="@") for p in path)]), **request)

    def _request(self, method: str, url: str, stream: bool = False, **request: Any) -> httpx.Response:
        deadline = time.monotonic() + self._patience_s
        while True:
            response = self._http.send(self._http.build_request(method, url, **request), stream=stream)
            if response.status_code != 429 or time.monotonic() + (wait_s := _retry_after_s(response)) > deadline:
                break
            response.close()
            time.sleep(wait_s)
        if response.is_success:
            return response
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:  # a proxy's own page
            problem = Problem.of("http-error", f"{response.url} answered {response.status_code}.", response.status_code)
        raise GatewayError(problem)


def _retry_after_s(response: httpx.Response) -> float:
    """A little more than is asked for, so that those who were refused together do not come back together."""
    asked = response.headers.get("retry-after", "")
    return (int(asked) if asked.isdecimal() else 1) + random.uniform(0.01, 0.2)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _asking(keywords: Mapping[str, Any], **headers: str | None) -> dict[str, Any]:
    """The query and the headers of a request for readings."""
    judging = {name: value for name, value in keywords.items() if name != "idempotency_key"}
    return {
        "params": _given(judging),
        "headers": _given({**_WAIT, "Idempotency-Key": keywords.get("idempotency_key"), **headers}),
    }


def _body(case: Sequence[Upload | Mapping[str, Value]], fields: Mapping[str, Any]) -> dict[str, Any]:
    """JSON for a row, and a form for files."""
    if len(case) == 1 and isinstance(case[0], Mapping):
        row = {name: None if value != value else value for name, value in case[0].items()}  # NaN is a gap
        return {"json": {"measurements": row, **_given(fields)}}
    files = []
    for upload in case:
        if isinstance(upload, Mapping):
            raise TypeError("Give either one row or files.")
        file = upload if isinstance(upload, File) else File.at(upload)
        files.append(("file", (file.name, file.read())))
    form = {name: json.dumps(dict(v)) if isinstance(v, Mapping) else v for name, v in _given(fields).items()}
    return {"files": files, "data": form}
