import pytest

import overread
from tests.vessel_samples import write_fundi


@pytest.fixture
def saved(tmp_path):
    def saved(frame, name="labs.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return saved


@pytest.fixture
def train(saved):
    return lambda frame, **plan: overread.train("table", saved(frame), **plan)


@pytest.fixture(scope="session")
def eyes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eyes")
    write_fundi(folder, classes=2, photos=2)
    return folder
