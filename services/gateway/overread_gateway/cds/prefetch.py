"""The data that a service asks for, and where it gets what the caller has not sent."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from urllib.parse import quote

from sqlalchemy import select

from overread.errors import OverreadError
from overread.tables.names import some_of
from overread_client.health_record import FHIR_JSON, Source
from overread_gateway.cds.messages import Hook
from overread_gateway.deliveries.senders import Unreachable
from overread_gateway.fhir.charts import chart_of
from overread_gateway.fhir.choosing import Chooser
from overread_gateway.fhir.resources import LOINC, Json, objects
from overread_runtime.record import Record
from overread_runtime.record.schema import destinations

_PATIENT_ID = "{{context.patientId}}"
_PAGE, _FOR_ONE_COLUMN = 500, 20
_MOST_BYTES, _TIMEOUT_S = 2**25, 5

Fetch = Callable[[str], Json]


class NoData(OverreadError):
    code = "no-data"
    status = 412


def templates(sources: Mapping[str, Source]) -> dict[str, str]:
    asked = {"patient": f"Patient/{_PATIENT_ID}"}
    if observed := [source for source in sources.values() if source.loinc]:
        asked["observations"] = _observations(observed, _PAGE)
    if any(source.kind == "conditions" for source in sources.values()):
        asked["conditions"] = f"Condition?patient={_PATIENT_ID}&_count={_PAGE}"
    return asked


def _observations(sources: Iterable[Source], count: int) -> str:
    codes = dict.fromkeys(code for source in sources for code in (*source.loinc, *source.panels))
    tokens = ",".join(quote(code if "|" in code else f"{LOINC}|{code}", safe=":/|") for code in codes)
    return f"Observation?patient={_PATIENT_ID}&code={tokens}&_sort=-date&_count={count}"


def gather(record: Record, hook: Hook, model: str, sources: Mapping[str, Source]) -> Chooser:
    """A key that is null says that there is nothing. One that is absent, or holds an error, has to be fetched."""
    asked = templates(sources)
    given = {key: value for key, value in (hook.prefetch or {}).items() if key in asked and _is_data(value, key)}
    with _fetching(record, hook, model) as fetch:
        for key in asked.keys() - given.keys():
            try:
                given[key] = fetch(asked[key])
            except Unreachable as error:
                lacking = some_of([each for each in asked if each not in given])
                raise NoData(f"The prefetch lacks {lacking}, which cannot be fetched. {error}") from None
        if given["patient"] is None:
            raise NoData("The prefetch has no Patient.")
        resources = [each for each in given.values() if each]
        chart = chart_of(resources, hook.patient)
        if _is_cut_off(given.get("observations")):  # frequent tests have crowded the others out
            for source in sources.values():
                if source.loinc and not any(chart.results(source.loinc)):
                    try:
                        resources.append(fetch(_observations([source], _FOR_ONE_COLUMN)))
                    except Unreachable:
                        break  # the card says what is missing
            chart = chart_of(resources, hook.patient)
    return Chooser(chart, has_all_conditions=not _is_cut_off(given.get("conditions")))


def _is_data(value: object, key: str) -> bool:
    kinds = ("Bundle", "Patient") if key == "patient" else ("Bundle",)
    return value is None or (isinstance(value, dict) and value.get("resourceType") in kinds)


def _is_cut_off(bundle: Json | None) -> bool:
    return any(link.get("relation") == "next" for link in objects(bundle and bundle.get("link")))


@contextmanager
def _fetching(record: Record, hook: Hook, model: str) -> Iterator[Fetch]:
    """Only from a destination of the kind `fhir`, and only with the caller's token, so never more than it may see."""
    with ExitStack() as closing:

        @cache
        def connect() -> Fetch:
            from overread_gateway.deliveries.calling import Options, open_line  # slow to import

            if not hook.fhirServer:
                raise Unreachable("There is no `fhirServer`.")
            base = hook.fhirServer.rstrip("/")
            with record.read() as db:
                known = db.execute(select(destinations).where(destinations.c.kind == "fhir")).all()
            allowed = [each for each in known if each.address.rstrip("/") == base and model in (each.models or [model])]
            if not allowed:
                raise Unreachable("No admin has allowed this `fhirServer` for this model.")
            line = closing.enter_context(open_line(Options(ca=allowed[0].options.get("ca"), timeout_s=_TIMEOUT_S)))
            headers = {"Accept": FHIR_JSON}
            if hook.fhirAuthorization:
                headers["Authorization"] = f"Bearer {hook.fhirAuthorization.access_token}"

            def fetch(template: str) -> Json:
                query = template.replace(_PATIENT_ID, hook.patient).replace("|", "%7C")
                answer = line.call("GET", f"{base}/{query}", _MOST_BYTES, headers=headers)
                found = answer.json
                if not (answer.is_success and _is_data(found, template.partition("/")[0].lower())):
                    raise Unreachable(f"It answered {answer.status}, without what was asked for.")
                return found

            if not hook.patient.strip("."):  # in a path, it would lead elsewhere
                raise Unreachable("That is no patient's id.")
            return fetch

        yield lambda template: connect()(template)
