"""Compare bandit policies on the Open Bandit sample: clicks on fashion items in a Japanese shop.

    python examples/open_bandit.py [FOLDER]

The folder holds obd-men-random.csv.gz, logged under uniformly random choices, and
obd-men-bts.csv.gz, logged under Thompson sampling. Without them, a made-up log stands in.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pyminer.bandits import UCB1, EpsilonGreedy, LinUCB, ThompsonSampling, replay


def made_up_log(n_rows=10_000, n_items=34):
    random = np.random.default_rng(0)
    items, kinds = random.integers(n_items, size=n_rows), random.integers(3, size=n_rows)
    clicks = random.random(n_rows) < 0.01 + 0.1 * (items % 12 == kinds)
    columns = {"item_id": items, "click": clicks, "user_feature_0": kinds}
    return pd.DataFrame(columns | {"propensity_score": 1 / n_items})


shared = Path(os.environ.get("PYMINER_DATA", "data"), "bandits")
folder = Path(sys.argv[1]) if len(sys.argv) > 1 else shared
logs = {path.name: pd.read_csv(path) for path in sorted(folder.glob("obd-men-*.csv.gz"))}

for name, log in (logs or {"a made-up log": made_up_log()}).items():
    print(f"{name}: {log['click'].sum()} clicks in {len(log):,} rows")
    items = sorted(log["item_id"].unique())
    users = pd.get_dummies(log.filter(like="user_feature").astype(str))
    policies = {
        "at random": EpsilonGreedy(items, epsilon=1, random_state=0),
        "epsilon-greedy": EpsilonGreedy(items, epsilon=0.1, random_state=0),
        "UCB1": UCB1(items, alpha=0.1, random_state=0),
        "Thompson sampling": ThompsonSampling(items, random_state=0),
        "LinUCB": LinUCB(items, alpha=0.1, random_state=0),
    }
    for label, policy in policies.items():
        result = replay(policy, log["item_id"], log["click"], users, log["propensity_score"])
        low, high = result.interval
        print(
            f"  {label:18} click rate {result.mean_reward:.2%}, between {low:.2%} and {high:.2%}, "
            f"from {result.n_matched} rows"
        )

print("Only about one row in 34 matches. Where the intervals overlap, a longer log must decide.")
