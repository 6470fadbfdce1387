import pytest


@pytest.fixture
def shown(request):
    """Print a figure on its way to its check, for `pytest -s`."""

    def shown(value):
        print(f"\n{request.node.name}: {value:.4f}", end=" ")
        return value

    return shown
