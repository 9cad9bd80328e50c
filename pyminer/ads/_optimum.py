"""The best revenue in hindsight, if queries could be split among advertisers."""

import pickle
import subprocess
import sys
from typing import Any

import numpy as np
from scipy import optimize, sparse

from pyminer._types import Integers
from pyminer.ads._book import Book

_QUICK_SECONDS, _QUICK_BIDS = 0.3, 20_000
_SOLVER = """import pickle, sys
from scipy.optimize import linprog
pickle.dump(linprog(**pickle.load(sys.stdin.buffer)), sys.stdout.buffer)"""


def solve(book: Book, demand: Integers, pays_per_click: bool) -> float:
    """`demand` counts the queries of each keyword."""
    keywords, prices, budgets = (
        book.bid_keywords,
        book.amounts * book.rates,
        book.budgets[book.bidders],
    )
    # The margin keeps a bid that equals its budget, where the product was rounded up.
    is_affordable = (book.amounts if pays_per_click else prices) <= budgets * (1 + 1e-12)
    live = np.flatnonzero(is_affordable & (prices > 0) & (demand[keywords] > 0))
    if not len(live):
        return 0.0
    # A variable is the share that a bid earns of the most that it could, so all are in [0, 1].
    whole = prices[live] * demand[keywords[live]]
    most = np.minimum(whole, budgets[live])
    rows = np.concatenate([keywords[live], len(demand) + book.bidders[live].astype(np.int64)])
    shares = np.concatenate([most / whole, most / budgets[live]])
    _, rows = np.unique(rows, return_inverse=True)
    limits = sparse.csc_array((shares, (rows, np.tile(np.arange(len(live)), 2))))
    result = _linprog(
        c=-most / most.max(), A_ub=limits, b_ub=np.ones(limits.shape[0]), bounds=(0, 1)
    )
    if not result.success:
        raise RuntimeError(f"the linear program was not solved: {result.message}")
    # By duality, any prices on the limits give a true bound, whatever the solver's tolerances.
    duals = np.maximum(-result.ineqlin.marginals, 0) * most.max()
    bound = duals.sum() + np.maximum(most - limits.T @ duals, 0).sum()
    return float(f"{bound:.13g}")


def _linprog(**problem: Any) -> Any:
    """SciPy's solver is deaf to Ctrl-C, so a long run takes place in a process that can be killed."""
    if len(problem["c"]) <= _QUICK_BIDS:
        result = optimize.linprog(**problem, options={"time_limit": _QUICK_SECONDS})
        if result.success:
            return result
    command = [sys.executable, "-P", "-c", _SOLVER]
    child = subprocess.run(command, input=pickle.dumps(problem), capture_output=True, check=False)
    if child.returncode:
        reason = child.stderr.decode(errors="replace")[-300:] or f"status {child.returncode}"
        raise RuntimeError(f"the linear program was not solved: {reason}")
    return pickle.loads(child.stdout)
