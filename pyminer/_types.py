"""Names for the array types that cross into native code."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

AnyArray: TypeAlias = NDArray[Any]
Bytes: TypeAlias = NDArray[np.uint8]
Codes: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float64]
Hashes: TypeAlias = NDArray[np.uint64]
Integers: TypeAlias = NDArray[np.int64]
# Rows of different lengths: row r is values[offsets[r] : offsets[r + 1]].
RaggedCodes: TypeAlias = tuple[Integers, Codes]
RaggedBytes: TypeAlias = tuple[Integers, Bytes]
