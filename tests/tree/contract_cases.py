import numpy as np
import pyarrow as pa

from pyminer import Rows, tree
from tests.contract import Case
from tests.tree.tables import mixed

BAGS = "a bag draws rows, so a weight is not the same as repeating one"


def case(model, target, **others):
    def observe(model):
        shares = getattr(model, "predict_proba", model.predict)
        return (
            shares(mixed(200, 1)[0]),
            model.feature_importances_,
            getattr(model, "oob_score_", None),
        )

    def slow():
        X = np.random.default_rng(0).random((150_000, 100))
        return {"max_depth": None, "max_features": None}, (X, np.arange(len(X)) % 20)

    def on_cluster(as_frame):
        table = pa.table(mixed(300)[0].assign(y=mixed(300)[target]))
        return (Rows(as_frame(table), target="y"),)

    return Case(
        model=model,
        data=lambda: (mixed(5000)[0], mixed(5000)[target]),
        observe=observe,
        empty=(np.empty((0, 2)), []),
        refuses_empty=True,
        bad_data=[
            (([[1.0], [np.inf]], [0, 1]), "infinity in row 1"),
            (([[1.0], [2.0]], [0, np.nan]), "row 1"),
            (([[1.0], [2.0]], [0]), "inconsistent"),
            (([[1.0], [2.0]], [0, 1], [1, -1]), "sample_weight"),
            (({"a": [1, 2]}, "b"), "no column 'b'"),
        ],
        bad_parameters={
            "max_depth": 0,
            "min_samples_leaf": 1.5,
            "max_bins": 256,
            "max_features": "all",
        },
        slow=slow,
        on_cluster=on_cluster,
        **others,
    )


IN_BAGS = {f"check_sample_weight_equivalence_on_{kind}_data": BAGS for kind in ("dense", "sparse")}
CASES = [
    case(tree.DecisionTreeClassifier(), 2),
    case(tree.DecisionTreeRegressor(max_depth=6, leaf="linear"), 1),
    case(tree.RandomForestClassifier(8), 2, expected_failed_checks=IN_BAGS),
    case(tree.RandomForestRegressor(8, oob_score=True), 1, expected_failed_checks=IN_BAGS),
]
