import numpy as np

from benchmarks.growth import Job
from pyminer.linear import ActiveLearner, LinearSVM, LogisticRegression, OnlineConvex
from tests.linear.problems import documents, points


def sorted_rows(n):
    X, y = points(n, 20)
    order = np.lexsort((X[:, 0], y))
    return X[order], y[order]


SHAPES = {
    "usual": lambda n: points(n, 20),
    "all rows equal": lambda n: (np.ones((n, 20)), np.arange(n) % 3 == 0),
    "sorted": sorted_rows,
}


def learn(model):
    return lambda data: model.fit(*data).predict(data[0])


def ask(data):
    learner = ActiveLearner(LogisticRegression(), strategy="informative")
    return learner.fit(data[0][:99], data[1][:99]).query(data[0], 20)


JOBS = [
    *(
        Job(f"{type(model).__name__}, {shape}", 20_000, make, learn(model))
        for model in (LinearSVM(), LogisticRegression())
        for shape, make in (SHAPES | {"sparse": lambda n: documents(n, 20_000, 20)}).items()
    ),
    Job("LinearSVM, partial_fit", 20_000, SHAPES["usual"], lambda d: LinearSVM().partial_fit(*d)),
    Job("OnlineConvex", 300, lambda n: points(n, 20)[0], OnlineConvex(20, radius=1).fit),
    *(Job(f"ActiveLearner, {s}", 20_000, SHAPES[s], ask) for s in ("usual", "all rows equal")),
]
