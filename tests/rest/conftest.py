import pytest

from rest.front import Front


@pytest.fixture
def front(rest, tmp_path):
    """An empty catalog on the local disk, behind a proxy."""
    root = tmp_path / "lake"
    with Front(root, rest.warehouse(root.as_uri())) as proxy:
        yield proxy


@pytest.fixture
def table(front):
    """Two files of 20 rows."""
    return front.table().fill(2)
