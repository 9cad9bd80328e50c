"""`python -m benchmarks [family or pytest argument ...]` races the peers and prints the ratios."""

import os
import sys
from pathlib import Path

# These pin OpenBLAS to old kernels, which would slow the peers.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)

import pytest  # noqa: E402

here = Path(__file__).parent
arguments = [str(here / word) if (here / word).exists() else word for word in sys.argv[1:]]
if not any(Path(word.removeprefix("@").partition("::")[0]).exists() for word in arguments):
    arguments.append(str(here))
sys.exit(
    pytest.main(
        ["-q", "-o", "addopts=", "--import-mode=importlib", "--benchmark-quiet", *arguments]
    )
)
