from pathlib import Path

import pytest


def pytest_collection_modifyitems(items):
    """The installs take longest, so they go first and no worker is left alone with them."""
    items.sort(key=lambda item: item.path.name != "test_installs.py")


@pytest.fixture(scope="session")
def shared():
    """The reference data beside the checkout, which the project may not hold."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder
