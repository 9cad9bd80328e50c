"""Fixtures for the tests, the doctests and the benchmarks."""

import os
import shutil
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.engines.frames import dask_frame, spark_frame
from tests.support import ROOT, skip_unless_ci

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
# These import optional extras, and hold no doctests.
collect_ignore = ["pyminer/engines/dask.py", "pyminer/engines/spark.py"]
os.environ["MPLBACKEND"] = "agg"
# For the processes that tests start, Spark's and Dask's workers among them.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


def pytest_collection_modifyitems(items):
    for item in items:
        parameters = getattr(item, "callspec", None) and item.callspec.params
        if {"spark", "dask_client", "cluster_frame"} & {*item.fixturenames, *(parameters or ())}:
            item.add_marker("engine")


@pytest.fixture(autouse=True)
def _doctests_write_to_a_scratch_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        skip_unless_ci("needs the extra `spark`")
    if not shutil.which("java"):
        skip_unless_ci("needs Java 17")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    options = {
        "spark.master": "local[2,2]",  # two cores, and two attempts at each task
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.config(map=options).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def dask_client():
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        skip_unless_ci("needs the extra `dask`")
    loopback = "127.0.0.1:0"
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=loopback,
            scheduler_kwargs={"dashboard_address": loopback},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(params=["spark", "dask"])
def cluster_frame(request):
    """A function from an Arrow table and a number of partitions to a frame on each engine."""
    if request.param == "spark":
        session = request.getfixturevalue("spark")
        return lambda table, n: spark_frame(session, table, n)
    request.getfixturevalue("dask_client")
    return dask_frame
