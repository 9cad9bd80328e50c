"""A worker without the driver's pyminer is named."""

import os
import sys

import pyarrow as pa
import pytest

import pyminer
from pyminer.streams import HyperLogLog
from tests.engines.frames import dask_frame, spark_frame

TABLE = pa.table({"item": [1, 2]})
STAND_INS = {
    "no pyminer": "None",
    "pyminer 0.0.1": "__import__('types').SimpleNamespace(__version__='0.0.1')",
}


@pytest.mark.parametrize("found", STAND_INS)
def test_on_dask(dask_client, found):
    def replace():
        sys.real_pyminer = __import__("pyminer")
        sys.modules["pyminer"] = eval(stand_in)

    def restore():
        sys.modules["pyminer"] = sys.real_pyminer

    stand_in, one_worker = STAND_INS[found], [*dask_client.nthreads()][:1]
    dask_client.run(replace, workers=one_worker)
    try:
        with pytest.raises(
            ImportError, match=f"{pyminer.__version__}, but a worker .* has {found}"
        ):
            HyperLogLog().fit(dask_frame(TABLE, 2))
    finally:
        dask_client.run(restore, workers=one_worker)


@pytest.mark.parametrize(
    "found", ["no pyminer", pytest.param("pyminer 0.0.1", marks=pytest.mark.large)]
)
def test_on_spark(spark, found, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys; sys.modules['pyminer'] = {STAND_INS[found]}"
    )
    # Spark starts other Python workers for another environment.
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    monkeypatch.setitem(spark.sparkContext.environment, "PYTHONPATH", path)
    with pytest.raises(ImportError, match=f"{pyminer.__version__}, but a worker .* has {found}"):
        HyperLogLog().fit(spark_frame(spark, TABLE, 1))
