"""A single tree in the user's own words. Nothing here recurses, since trees can be very deep."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyminer._types import AnyArray
from pyminer.tree._growth import ROWS, THRESHOLD, VALUES, WEIGHT
from pyminer.tree._prediction import Voter

_RARE_BIN = 254  # as in csrc/tree/trees.hpp
_MOST_LISTED = 12


class Describer:
    def __init__(self, voter: Voter, names: Sequence[Any], classes: AnyArray | None) -> None:
        self.voter, self.categories, self.names = voter, voter.categories, names
        self.classes = None if classes is None else classes.tolist()

    def to_dict(self) -> dict[str, Any]:
        links = self.voter.forest.trees.links
        nodes = [self._node(at) for at in range(len(links))]
        for node, (feature, left, *_) in zip(nodes, links.tolist(), strict=True):
            if feature >= 0:
                node["left"], node["right"] = nodes[left : left + 2]
        return nodes[0]

    def to_text(self, max_depth: int, decimals: int) -> str:
        lines = []
        waiting: list[tuple[int, int, str | None]] = [(0, 0, None)]
        while waiting:
            at, depth, test = waiting.pop()
            node, margin = self._node(at), "|   " * depth
            if test is not None:
                lines.append(f"{margin[4:]}|--- {test}")
            if "feature" in node and depth < max_depth:
                left = int(self.voter.forest.trees.links[at, 1])
                waiting += [
                    (left + side, depth + 1, _test(node, side, decimals)) for side in (1, 0)
                ]
            else:
                lines.append(f"{margin}|--- {self._outcome(node, decimals)}")
        return "\n".join(lines) + "\n"

    def _node(self, at: int) -> dict[str, Any]:
        trees, linear = self.voter.forest.trees, self.voter.linear
        feature, _, subset, gaps_go_right = trees.links[at].tolist()
        numbers = trees.numbers[at].tolist()
        node = {
            "rows": int(numbers[ROWS]),
            "weight": numbers[WEIGHT],
            "prediction": numbers[VALUES],
        }
        if self.classes is not None:
            node["prediction"] = self.classes[int(np.argmax(numbers[VALUES:]))]
            node["probabilities"] = dict(zip(self.classes, numbers[VALUES:], strict=True))
        if feature < 0:
            if linear is not None:
                line = linear.coefficients[self.voter.leaf_numbers[at]]
                node["intercept"] = float(line[0] - line[1:] @ linear.centres)
                node["slopes"] = {
                    self.names[f]: float(line[1 + f]) for f in np.flatnonzero(line[1:]).tolist()
                }
            return node
        node |= {"feature": self.names[feature], "missing": "right" if gaps_go_right else "left"}
        if (labels := self.categories[feature]) is None:
            return node | {"threshold": numbers[THRESHOLD]}
        codes = np.arange(len(labels))
        goes_right = codes > numbers[THRESHOLD]
        if subset >= 0:
            bits = np.unpackbits(trees.subsets[subset].view(np.uint8), bitorder="little")
            goes_right = bits[np.minimum(codes, _RARE_BIN)] == 1
        # All others go where the missing ones do.
        return node | {"categories": labels.take(codes[goes_right != gaps_go_right]).tolist()}

    def _outcome(self, node: dict[str, Any], decimals: int) -> str:
        if self.classes is not None:
            text = f"class: {node['prediction']}"
        elif "slopes" in node:
            terms = [
                f"{slope:+.{decimals + 1}g} * {name}" for name, slope in node["slopes"].items()
            ]
            text = " ".join([f"value: {node['intercept']:.{decimals}f}", *terms])
        else:
            text = f"value: {node['prediction']:.{decimals}f}"
        return f"{text} (rows: {node['rows']:,}{', more splits below' * ('feature' in node)})"


def _test(node: dict[str, Any], side: int, decimals: int) -> str:
    takes_gaps = node["missing"] == ("left", "right")[side]
    if "categories" in node:
        listed = [
            *map(repr, node["categories"][:_MOST_LISTED]),
            *["..."] * (len(node["categories"]) > _MOST_LISTED),
        ]
        return f"{node['feature']} {'not ' * takes_gaps}in {{{', '.join(listed)}}}"
    if node["threshold"] == np.finfo(float).max:
        return f"{node['feature']} is {'not ' * (not takes_gaps)}missing"
    test = f"{node['feature']} {('<=', '> ')[side]} {node['threshold']:.{decimals}f}"
    return test + " or missing" * takes_gaps
