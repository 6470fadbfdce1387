"""The routes for erasure, retention and models as files, which `Client.custody` gives."""

from collections.abc import Iterator, Sequence

from overread_client.client import Client, Upload, _body
from overread_client.custody import Erasure, Expiring, Ledger, Preview, Retention
from overread_client.schemas import Model


class Custody:
    def __init__(self, client: Client) -> None:
        self._client = client

    def preview(
        self, patient: str | None = None, cases: Sequence[str] = (), models: Sequence[str] = (), retrain: bool = True
    ) -> Preview:
        """What `erase` would remove."""
        body = {"patient": patient, "cases": cases, "models": models, "retrain": retrain}
        return self._client._call(Preview, "POST", "erasures", "preview", json=body)

    def erase(
        self, patient: str | None = None, cases: Sequence[str] = (), models: Sequence[str] = (), retrain: bool = True
    ) -> Erasure:
        """Start an erasure, which cannot be undone. `wait` sees it through."""
        body = {"patient": patient, "cases": cases, "models": models, "retrain": retrain}
        return self._client._call(Erasure, "POST", "erasures", json=body)

    def wait(self, erasure: Erasure, seconds: float = 60) -> Erasure:
        """The erasure once it is done, or as it stands after so long."""
        return self._client._call(Erasure, "GET", "erasures", erasure.id, headers={"Prefer": f"wait={seconds}"})

    def erasures(self) -> Iterator[Erasure]:
        return self._client._pages(Erasure, "erasures")

    def ledger(self) -> Ledger:
        return self._client._call(Ledger, "GET", "erasures", "ledger")

    def retention(self) -> Retention:
        return self._client._call(Retention, "GET", "retention")

    def expiring(self, periods: Retention) -> int:
        """How many cases these periods would erase at once."""
        return self._client._call(Expiring, "POST", "retention", "preview", json=periods.model_dump()).cases

    def set_retention(self, periods: Retention) -> Retention:
        return self._client._call(Retention, "PUT", "retention", json=periods.model_dump())

    def export_model(self, model: str, with_cases: bool = False) -> bytes:
        """The model as one file. One that cannot do without its cases is refused, unless `with_cases`."""
        return self._client._send("GET", "models", model, "file", params={"with_cases": with_cases}).content

    def import_model(self, name: str, file: Upload, live: bool = False) -> Model:
        """Add another site's file as the name's next version."""
        body = _body([file], {"live": str(live).lower()})
        return self._client._call(Model, "POST", "models", name, "versions", **body)
