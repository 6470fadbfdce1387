import pytest

from tests.samples import clinic


@pytest.fixture(scope="session")
def trained(stack, faces, tmp_path_factory):
    """The stack, with the table model `labs` and the face model `faces`."""
    table = tmp_path_factory.mktemp("labs") / "labs.csv"
    clinic().to_csv(table, index=False)
    stack.run("train", "table", table, "--name", "labs", "--classifier", "logistic")
    stack.run("train", "face", faces, "--name", "faces")
    return stack


@pytest.fixture
def client(trained):
    with trained.client() as client:
        yield client


@pytest.fixture(scope="session")
def slides(trained, smears):
    """The same stack, with the cytology model `slides` too."""
    trained.run("train", "cytology", smears, "--name", "slides")
    return trained
