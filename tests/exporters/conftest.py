import pytest

from tests.exporters.databases import connected


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "spark"])
def database(request):
    with connected(request) as found:
        yield found
