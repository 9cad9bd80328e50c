"""Checks scikit-learn's parameters of trees, and turns shares into counts."""

import math
from typing import Any

from pyminer._checks import check_bool, check_choice, check_float, check_int, check_seed, is_integer
from pyminer._thresholds import lowest_count
from pyminer._types import Floats
from pyminer.tree._growth import Plan, Problem
from pyminer.tree._survey import Survey, unit_for

_UNLIMITED = 2**61
CRITERIA = {True: ("gini", "entropy", "log_loss"), False: ("squared_error",)}


class Parameters:
    def __init__(self, model: Any, has_classes: bool) -> None:
        given = model.get_params(deep=False)
        self.uses_entropy = check_choice("criterion", model.criterion, CRITERIA[has_classes]) in (
            "entropy",
            "log_loss",
        )
        self.max_depth = _limit("max_depth", model.max_depth, 1)
        self.max_leaves = _limit("max_leaf_nodes", model.max_leaf_nodes, 2)
        self.min_split = _count_or_share("min_samples_split", model.min_samples_split, 2)
        self.min_leaf = _count_or_share("min_samples_leaf", model.min_samples_leaf, 1)
        self.min_weight = check_float(
            "min_weight_fraction_leaf", model.min_weight_fraction_leaf, 0, 0.5
        )
        self.min_gain = check_float("min_impurity_decrease", model.min_impurity_decrease)
        self.alpha = check_float("ccp_alpha", model.ccp_alpha)
        self.max_bins = check_int("max_bins", model.max_bins, 2, 255)
        self.seed = check_seed(model.random_state)
        self.max_features = model.max_features
        if isinstance(self.max_features, str):
            check_choice("max_features", self.max_features, ("sqrt", "log2"))
        elif self.max_features is not None:
            self.max_features = _count_or_share("max_features", self.max_features, 1)
        self.is_linear = (
            check_choice("leaf", given.get("leaf", "mean"), ("mean", "linear")) == "linear"
        )
        self.ridge = check_float("leaf_alpha", given.get("leaf_alpha", 1), ends="(]")
        self.n_trees = check_int("n_estimators", given.get("n_estimators", 1), high=2**24)
        self.bootstrap = check_bool("bootstrap", given.get("bootstrap", False))
        self.scores_out_of_bag = check_bool("oob_score", given.get("oob_score", False))
        self.max_samples = given.get("max_samples")
        if self.max_samples is not None:
            self.max_samples = _count_or_share("max_samples", self.max_samples, 1)
        if not self.bootstrap and (self.scores_out_of_bag or self.max_samples):
            raise ValueError("oob_score and max_samples need bootstrap=True")

    def plan(self, survey: Survey, class_totals: Floats | None) -> Plan:
        """`class_totals` are the weights of the classes, with class_weight applied."""
        n_rows, n_features = survey.n_rows, survey.sample.shape[1]
        weight = survey.weight if class_totals is None else float(class_totals.sum())
        if weight == 0:
            raise ValueError(
                "sample_weight is zero for all rows: at least one weight must be non-zero"
            )
        drawn = self.max_samples or 1.0
        rate = (
            drawn
            if isinstance(drawn, float)
            else check_int("max_samples", drawn, high=n_rows) / n_rows
        )
        min_leaf = _count(self.min_leaf, n_rows)
        problem = Problem(
            n_classes=0 if class_totals is None else len(class_totals),
            uses_entropy=self.uses_entropy,
            weight_unit=unit_for(weight, "sample_weight"),
            target_unit=unit_for(survey.spread, "y"),
            centre=survey.centre,
            max_depth=min(self.max_depth, self.max_leaves - 1),
            max_features=self._count_features(n_features),
            min_rows_to_split=_count(self.min_split, n_rows),
            min_leaf_rows=min_leaf,
            min_leaf_weight=self.min_weight * weight * rate,
            min_gain=self.min_gain,
            seed=self.seed,
            bag_rate=rate if self.bootstrap else 0,
            counts_rows=min_leaf > 1,
        )
        return Plan(problem, survey.bins(self.max_bins), self.n_trees, self.max_leaves, self.alpha)

    def _count_features(self, n_features: int) -> int:
        wanted = self.max_features
        if isinstance(wanted, int):
            return min(wanted, n_features)
        named = {None: n_features, "sqrt": math.sqrt(n_features), "log2": math.log2(n_features)}
        return max(int(wanted * n_features if isinstance(wanted, float) else named[wanted]), 1)


def _limit(name: str, value: Any, lowest: int) -> int:
    return _UNLIMITED if value is None else min(check_int(name, value, lowest), _UNLIMITED)


def _count_or_share(name: str, value: Any, lowest: int) -> int | float:
    return (
        _limit(name, value, lowest) if is_integer(value) else check_float(name, value, 0, 1, "(]")
    )


def _count(wanted: int | float, n_rows: int) -> int:
    return wanted if isinstance(wanted, int) else lowest_count(wanted, n_rows)
