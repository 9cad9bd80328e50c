"""How many labels does each strategy need to read 95% of handwritten digits right?"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from pyminer.linear import ActiveLearner, LogisticRegression

BATCH, GOAL = 20, 0.95
images, digits = load_digits(return_X_y=True)


def count_labels(strategy: str, seed: int) -> int:
    pool, test, answers, expected = train_test_split(images / 16, digits, random_state=seed)
    learner = ActiveLearner(LogisticRegression(10), random_state=seed)
    for start in range(0, len(pool), BATCH):
        if strategy == "random":  # the pool is shuffled
            asked = np.arange(start, min(start + BATCH, len(pool)))
        else:
            asked = learner.set_params(strategy=strategy).query(pool, BATCH)
        if learner.partial_fit(pool[asked], answers[asked]).score(test, expected) >= GOAL:
            break
    return learner.n_labels_


for strategy in ("random", "uncertainty", "informative"):
    print(f"{strategy}: {[count_labels(strategy, seed) for seed in range(3)]} labels")
