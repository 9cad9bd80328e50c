"""Tables to learn from: generated ones, and the public ones."""

from functools import cache

import numpy as np
import pandas as pd

from tests.support import data_path


def mixed(n=3000, seed=0):
    """Return a frame with every kind of column, a number to predict, and three classes."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": random.normal(size=n),
            "rooms": random.integers(1, 9, n),
            "age": np.where(random.random(n) < 0.2, np.nan, random.exponential(size=n)),
            "town": random.choice(np.array([*"abcdefg", None]), n),
            "street": [f"street {at}" for at in random.zipf(1.1, n) % 600],
            "lift": random.random(n) < 0.3,
        }
    )
    price = (
        2 * frame["size"]
        + frame["rooms"] / 3
        + 3 * frame["town"].isin(["b", "e"])
        + frame["age"].isna()
    )
    price = (price + random.normal(size=n) / 2).to_numpy()
    return frame, price, np.array(["low", "usual", "high"])[np.digitize(price, [1, 4])]


@cache
def adult(part):
    frame = pd.read_csv(
        data_path(f"tables/adult.{part}.gz"), header=None, skipinitialspace=True, na_values="?"
    )
    return frame.iloc[:, :14].add_prefix("column"), frame[14].str.startswith(">").to_numpy()


@cache
def housing():
    """Return the training features and targets, and then those for testing."""
    frame = pd.read_csv(data_path("tables/california-housing.csv.gz")).sample(
        frac=1, random_state=0
    )
    values = frame.pop("median_house_value").to_numpy(float)
    return frame[:16_000], values[:16_000], frame[16_000:], values[16_000:]
