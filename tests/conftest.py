import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from overread.errors import AbsentWeights
from overread.learned import weights
from tests import samples
from tests.cytology_samples import write_smears
from tests.guarded import guarded_stack
from tests.stacks import running_stack

threadpool_limits(1)  # the services need the other cores
os.environ["OMP_NUM_THREADS"] = "1"  # also for libraries that load later, and in the processes that run the tests
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """The library would otherwise use any weights that the developer has added."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OVERREAD_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def dinov2():
    """The folder with the published weights."""
    try:
        return weights.download("facebook/dinov2-small").parent
    except AbsentWeights as error:
        pytest.skip(f"needs Hugging Face: {error.__cause__!r}")


@pytest.fixture(scope="session")
def data():
    if not samples.DATA.is_dir():
        pytest.skip("needs the public data sets that docs/accuracy.md lists")
    return samples.DATA


@pytest.fixture(scope="session")
def wdbc(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "wdbc.csv"
    samples.wdbc().to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    """Three people with three photos each, one folder for each person."""
    return samples.write_faces(tmp_path_factory.mktemp("faces"), people=3, photos=3)


@pytest.fixture(scope="session")
def smears(tmp_path_factory):
    """Three fields with large nuclei and three with small ones, with no scale."""
    return write_smears(tmp_path_factory.mktemp("smears"))


@pytest.fixture(scope="session")
def grey_maps(tmp_path_factory):
    """Three healthy grey matter maps, and three with a small left thalamus."""
    from tests.brain_samples import write_maps

    return write_maps(tmp_path_factory.mktemp("maps"), {"healthy": None, "thin": "left_thalamus"}, 3)


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("embedded"), "embedded") as stack:
        yield stack


@pytest.fixture(scope="session")
def on_servers(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("servers"), "servers") as stack:
        yield stack


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    with guarded_stack(tmp_path_factory.mktemp("guarded")) as stack:
        yield stack


@pytest.fixture(scope="session", params=["embedded", "on_servers"])
def stack(request):
    """`overread up` on SQLite and a folder, and again on PostgreSQL, Redis and MinIO."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def shown(request):
    """Print a figure on its way to its check, for `pytest -n0 -s`."""

    def shown(value):
        print(f"\n{request.node.name}: {value:.4f}", end=" ")
        return value

    return shown
