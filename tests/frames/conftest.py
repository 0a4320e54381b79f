import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="module")  # Idle workers take a tenth of a core.
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(**settings, dashboard_address=None) as cluster, Client(cluster) as client:
        yield client
