import pytest
from threadpoolctl import threadpool_limits

from sltsweep.measure.task import warm_up


@pytest.fixture(scope="session", autouse=True)
def kernels():
    """Load them as a worker does, before any test calls one by itself."""
    warm_up()
    with threadpool_limits(1):
        yield
