import pytest

import overread


@pytest.fixture
def saved(tmp_path):
    def saved(frame, name="labs.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return saved


@pytest.fixture
def train(saved):
    return lambda frame, **plan: overread.train("table", saved(frame), **plan)
