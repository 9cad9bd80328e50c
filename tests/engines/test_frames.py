import pyarrow as pa

from tests.engines.frames import spark_frame


def test_a_spark_frame_has_the_partitions_asked_for(spark):
    table = pa.table({"a": [7, 8]})
    frame = spark_frame(spark, [table[:0], table[:1], table[:0], table[1:]])
    rows = frame.selectExpr("spark_partition_id()", "a").collect()
    assert [tuple(row) for row in rows] == [(1, 7), (3, 8)]
