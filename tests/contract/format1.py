"""Small saved files of format version 1, which every later pyminer must open.

`python -m tests.contract.format1` writes one for each case that lacks it, with a digest of what the
case observes. It replaces none: to redo one, delete it first.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import pyminer
from tests.contract.cases import CASES, fitted, observed
from tests.contract.results import floats_of

FOLDER = Path(__file__).with_name("saved")


def path_of(case):
    return FOLDER / f"{case.name}.npz"


def digest(results):
    """A hash of all that must be exact, and two sums of each array of floats, which may round."""
    exact, sums = hashlib.sha256(), []
    for leaf in results:
        numbers = floats_of(leaf)
        if numbers is None:
            exact.update(repr(leaf).encode())
            continue
        is_finite = np.isfinite(numbers)
        exact.update(repr((numbers.shape, numbers[~is_finite].tolist())).encode())
        finite = numbers[is_finite].astype(float)
        sums.append([np.abs(finite).sum(), (finite * np.cos(np.arange(len(finite)))).sum()])
    return {"exact": exact.hexdigest(), "sums": sums}


def check(case):
    expected = json.loads(path_of(case).with_suffix(".json").read_text())
    found = digest(observed(case, pyminer.load(path_of(case))))
    assert found["exact"] == expected["exact"]
    for ours, theirs in zip(found["sums"], expected["sums"], strict=True):
        assert ours == pytest.approx(theirs, abs=case.tolerance * theirs[0] + 1e-12)


def write_missing():
    FOLDER.mkdir(exist_ok=True)
    for case in CASES:
        if case.saves and not (path := path_of(case)).exists():
            model, seen = fitted(case, small=True)
            path.with_suffix(".json").write_text(json.dumps(digest(seen)) + "\n")
            pyminer.save(model, path)
            print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    write_missing()
