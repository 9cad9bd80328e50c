"""`python -m benchmarks.chart` draws every race of docs/performance.md into docs/races.svg."""

from collections import defaultdict
from itertools import takewhile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
HEADER = "| job | pyminer | fastest peer | ratio | aim | quality |"


def ratios_by_section():
    ratios, lines = defaultdict(list), iter(PAGE.read_text().splitlines())
    for line in lines:
        if line.startswith("## "):
            section = line.removeprefix("## ")
        elif line == HEADER:
            _, *rows = takewhile(bool, lines)
            ratios[section] += [float(row.split(" | ")[3][:-1].replace(",", "")) for row in rows]
    return ratios


def main():
    import matplotlib
    import numpy as np
    from matplotlib.figure import Figure

    ratios = ratios_by_section()
    ax = Figure(figsize=(8, 1.1 + 0.36 * len(ratios)), layout="constrained").subplots()
    for row, found in enumerate(map(np.sort, ratios.values())):
        offsets = 0.13 * (np.arange(len(found)) % 4 - 1.5)  # keeps near ties apart
        ax.scatter(found, row + offsets, 16, np.where(found < 2, "#d1495b", "#2a6f97"), lw=0)
    names = [f"{name} (median {np.median(found):.1f}x)" for name, found in ratios.items()]
    ax.set_yticks(range(len(names)), names)
    ax.invert_yaxis()
    ax.set_xscale("log")
    ax.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100, 1000], [f"{tick:,}x" for tick in ticks])
    ax.tick_params(which="both", length=0)
    ax.grid(axis="x", color="0.9")
    ax.set_axisbelow(True)
    ax.spines[:].set_visible(False)
    n_races = sum(map(len, ratios.values()))
    ax.set_title(f"Speed against the peers in {n_races} races; red is under 2x", loc="left")
    with matplotlib.rc_context({"svg.hashsalt": "races"}):
        ax.figure.savefig(PAGE.with_name("races.svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
