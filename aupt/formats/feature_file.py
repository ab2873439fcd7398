"""The ``.h5`` file of ``aupt extract``: a row of counts and landmarks for every frame.

A row is one HDF5 chunk, so any frame can be read alone, and an untracked one is never stored.
"""

import io
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from aupt.errors import InputError
from aupt.facs import Times
from aupt.formats.files import reading

FORMAT_VERSION = 1
MAX_FRAMES = 1 << 26


class FeatureWriter:
    """Takes rows by their frame numbers, and at the end every frame's time."""

    def __init__(self, file: h5py.File, sink: "_Sink", no_counts: NDArray) -> None:
        self._file, self._sink = file, sink
        landmarks = np.empty((0, 478, 3), np.float32)
        for name, empty in (("counts", no_counts), ("landmarks", landmarks)):
            row = empty.shape[1:]
            layout = {"maxshape": (None, *row), "chunks": (1, *row)}
            file.create_dataset(name, data=empty, shuffle=True, compression="gzip", **layout)

    def put(self, frames: Sequence[int], counts: NDArray, landmarks: NDArray) -> None:
        """Write some rows. ``frames`` must ascend, also from one call to the next."""
        for name, rows in (("counts", counts), ("landmarks", landmarks)):
            dataset = self._file[name]
            dataset.resize(frames[-1] + 1, 0)
            for frame, row in zip(frames, rows, strict=True):
                dataset.id.write_direct_chunk((frame, *[0] * row.ndim), _compress(row))
        self._sink.raise_any()

    def erase(self, frames: Sequence[int]) -> None:
        """Set rows that were written to zero."""
        for dataset in self._file.values():
            zeros = _compress(np.zeros(dataset.shape[1:], dataset.dtype))
            for frame in frames:
                dataset.id.write_direct_chunk((frame, *[0] * (dataset.ndim - 1)), zeros)

    def finish(self, time_s: Times, tracked: NDArray[np.bool_]) -> None:
        for dataset in self._file.values():
            dataset.resize(len(time_s), 0)
        self._file.create_dataset("time_s", data=time_s, shuffle=True, compression="gzip")
        self._file.create_dataset("tracked", data=tracked, compression="gzip")


@contextmanager
def write_features(
    target: IO[bytes], settings: Mapping[str, Any], no_counts: NDArray
) -> Iterator[FeatureWriter]:
    """Write a feature file to ``target``, which is open for reading and writing.

    ``no_counts`` is an array without rows that has the shape and type of the counts.
    """
    sink = _Sink(target)
    # From HDF5 1.10 on, a file's structure has checksums. Fixed-length text falls under them.
    with h5py.File(sink, "w", libver=("v110", "v110")) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["settings"] = np.bytes_(json.dumps(settings))
        yield FeatureWriter(file, sink, no_counts)
    sink.raise_any()


def _compress(row: NDArray) -> bytes:
    """What HDF5's shuffle and gzip filters would store, but quicker and without the GIL."""
    planes = np.ascontiguousarray(row).view(np.uint8).reshape(-1, row.itemsize).T
    return isal_zlib.compress(np.stack(list(planes)).ravel().data, 2)


class _Sink(io.RawIOBase):
    """Keeps a full disk from HDF5, which cannot close a file after a failed write."""

    def __init__(self, target: IO[bytes]) -> None:
        self._target, self._position = target, 0
        self._error: OSError | None = None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = self._target.seek(offset, whence) if whence else offset
        return self._position

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        return self._attempt(lambda: self._target.readinto(buffer))  # type: ignore[attr-defined]

    def write(self, data: Any) -> int:
        self._attempt(lambda: (self._target.write(data), self._target.flush())[0])
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return self._attempt(lambda: self._target.truncate(size))

    def raise_any(self) -> None:
        if self._error:
            raise self._error

    def _attempt(self, operation: Callable[[], int]) -> int:
        try:
            self._target.seek(self._position)
            return operation()
        except OSError as error:
            self._error = self._error or error
            return 0


@dataclass(frozen=True)
class Header:
    """The parts of a feature file that are small enough to read at once."""

    settings: dict[str, Any]
    time_s: Times
    tracked: NDArray[np.bool_]


def read_header(path: Path) -> Header:
    with open_features(path) as file:
        frames = len(file["counts"])
        if frames > MAX_FRAMES or not file["time_s"].shape == file["tracked"].shape == (frames,):
            raise ValueError
        return Header(
            json.loads(file.attrs["settings"]),
            file["time_s"].astype(np.float64)[:],
            file["tracked"][:].astype(bool),
        )


@contextmanager
def open_features(path: Path) -> Iterator[h5py.File]:
    """Open a feature file. Any failure to read it within the block is reported as damage."""
    with reading(path):
        # HDF5's own locks fail on many cluster file systems, and it takes none on a file object.
        source = path.open("rb")
    try:
        with source, h5py.File(source, "r") as file:
            if file.attrs["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: this file is from a newer aupt; upgrade aupt to read it")
            yield file
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, OverflowError):
        raise InputError(
            f"{path}: not a file from aupt extract, or a damaged one; delete it and extract again"
        ) from None
