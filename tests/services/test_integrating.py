import socket

from tests.health_records import fhir_server
from tests.pages import run_page


def test_the_guide_for_integrators_works_as_written(embedded, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with fhir_server() as ehr:
        addresses = {"http://127.0.0.1:8750": embedded.url, "https://ehr.example.org/fhir": ehr.base_url, "8760": port}
        run_page("docs/integrating.md", embedded, tmp_path, dict(reversed(addresses.items())))
    assert "P-1042" in (tmp_path / "readings.csv").read_text()
