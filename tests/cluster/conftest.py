import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def _oracles_on_one_thread():
    """scikit-learn's threads spin, which makes small fits crawl on a busy machine."""
    with threadpool_limits(1):
        yield
