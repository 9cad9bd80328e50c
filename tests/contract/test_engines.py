"""On Spark and Dask, empty partitions and failed tasks do not change an answer."""

from itertools import count

import pytest
from sklearn.base import clone

from pyminer.engines import partitions
from pyminer.engines.remote import RemotePartitions, Task
from tests.contract.cases import each, observed
from tests.engines import faults
from tests.engines.frames import dask_frame, spark_frame

pytestmark = pytest.mark.engine
# Each failure costs Spark a new Python worker, and so a second.
MOST_FAULTS = {"dask": 12, "spark": 3}


@each(lambda case: case.on_cluster)
@pytest.mark.parametrize("engine", ["dask", pytest.param("spark", marks=pytest.mark.large)])
def test_empty_partitions_and_failed_tasks(case, engine, request, monkeypatch, tmp_path):
    session = request.getfixturevalue("spark" if engine == "spark" else "dask_client")
    numbers = count()

    def as_frame(table):
        half = len(table) // 2
        parts = [table[:0], table[:half], table[:0], table[half:]]
        return spark_frame(session, parts) if engine == "spark" else dask_frame(parts)

    def fit():
        return observed(case, clone(case.model).fit(*case.on_cluster(as_frame)))

    def failing_task(data, finish):
        if (number := next(numbers)) >= MOST_FAULTS[engine]:
            return Task(data._steps, finish)
        index = (1, 3)[number % 2]  # the partitions that hold rows, in turn
        return faults.TaskThatFailsOnce(data._steps, finish, tmp_path / str(number), index)

    monkeypatch.setattr(partitions, "_MOST_FOR_ONE_WORKER", 0)  # as if the data were large
    expected = fit()
    monkeypatch.setattr(RemotePartitions, "_task", failing_task)
    assert fit() == expected
    assert any(tmp_path.iterdir()), "no task ran on the cluster"
