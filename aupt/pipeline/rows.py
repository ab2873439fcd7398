"""An array that grows by a few rows at a time."""

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Rows:
    """Keeps them in one buffer.

    A list of small arrays would pin the heap between the large, short-lived ones of decoding, and
    joining them would need the memory twice.
    """

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._dtype, self._shape, self._buffer = np.dtype(dtype), shape, bytearray()
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def extend(self, rows: NDArray) -> None:
        self._buffer += rows.astype(self._dtype, copy=False).tobytes()
        self._length += len(rows)

    def finish(self) -> NDArray:
        """All rows, without a copy. None can be added after this."""
        return np.frombuffer(self._buffer, self._dtype).reshape(self._length, *self._shape)
