import pytest

import overread
from tests import samples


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
    """Two classes of two fundus photos, each a differently bent copy of the one that scikit-image ships."""
    folder = tmp_path_factory.mktemp("eyes")
    for number in range(4):
        (folder / "ab"[number % 2]).mkdir(exist_ok=True)
        samples.fundus(number).save(folder / "ab"[number % 2] / f"{number}.png")
    return folder
