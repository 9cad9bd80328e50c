"""Estimate the rows of a join before running it, from one small sketch of each key column.

The columns could as well be in files or on a cluster: AMS().fit("clicks.parquet", column="user").
"""

import numpy as np
import pandas as pd

from pyminer.streams import AMS, HeavyHitters

random = np.random.default_rng(0)
clicks = pd.DataFrame({"user": random.zipf(1.1, 30_000) % 20_000})
orders = pd.DataFrame({"user": random.zipf(1.1, 3_000) % 20_000})

left, right = (AMS(n_estimators=16_384).fit(table, column="user") for table in (clicks, orders))
low, high = left.join_interval(right, 0.95)
print(f"about {left.join_size(right):,.0f} rows (between {low:,.0f} and {high:,.0f})")
print("the keys that make it so large:")
print(HeavyHitters(3).fit(clicks, column="user").top())
print(f"the join has {len(clicks.merge(orders, on='user')):,} rows")
