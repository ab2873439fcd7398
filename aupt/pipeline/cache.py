"""Tracked faces on disk, so that training and evaluating track each video once."""

import hashlib
import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from aupt import __version__
from aupt.errors import InputError
from aupt.face import FaceTracker, Track, TrackingSettings
from aupt.face.conditions import CONDITIONS
from aupt.face.mesh import EMBEDDING_SIZE
from aupt.facs import Times
from aupt.formats.atomic import atomic_write
from aupt.pipeline.cache_folder import ENTRY_SUFFIX, cache_limit, open_cache_folder, trim
from aupt.pipeline.stream import Tracks, with_progress
from aupt.progress import Advance
from aupt.threads import one_thread
from aupt.video import Video

_STRETCH = 256


@cache
def _record(faces: int) -> np.dtype:
    """The dtype of one frame in the cache. A cached video is a plain array of these records."""
    return np.dtype(
        [
            ("time_s", "<f8"),
            ("landmarks", "<f4", (faces, 478, 3)),
            ("faces", "u1", (faces, 200, 200)),
            ("embeddings", "<f2", (faces, EMBEDDING_SIZE)),
            ("conditions", CONDITIONS, (faces,)),
            ("tracked", "?", (faces,)),
        ],
        align=True,
    )


def map_entry(entry: Path, faces: int) -> np.memmap:
    """Map an entry's records into memory, for reading single frames."""
    return np.memmap(entry, _record(faces), "r")


class FaceCache:
    """A ``FaceTracker`` with a disk cache, shared by all processes.

    It keeps the cache within its size limit, but never evicts an entry that was used after this
    object was made. Training reads a corpus many times, and would otherwise track a large one again
    on every pass.

    Args:
        settings: The tracker's settings.
        device: Where faces are tracked, and where the tracks are put.
        since_ns: Protect the entries used since this earlier time instead.
    """

    def __init__(
        self,
        settings: TrackingSettings,
        device: torch.device | str = "cpu",
        since_ns: int | None = None,
    ) -> None:
        self.settings, self.device, self.since_ns = settings, device, since_ns or time.time_ns()
        self.folder, self._limit = open_cache_folder(), cache_limit()
        self._signatures: dict[Video, str] = {}
        self._room: float = -1

    @cached_property
    def tracker(self) -> FaceTracker:
        """The tracker, loaded on first use."""
        return FaceTracker(self.settings, self.device)

    def timestamps(self, video: Video, faces: int = 1) -> Times | None:
        """Return the video's frame times if it is in the cache, and None otherwise."""
        with suppress(FileNotFoundError, InputError):  # Decoding will say what is wrong with it.
            _touch(entry := self.entry(video, faces))
            return np.array(map_entry(entry, faces)["time_s"])
        return None

    def fill(self, video: Video, faces: int, advance: Advance, wait: bool = True) -> None:
        """Track a video unless it is cached. Without ``wait``, skip one that is being tracked."""
        entry = self.entry(video, faces)
        with suppress(Timeout), FileLock(entry.with_suffix(".lock"), timeout=-1 if wait else 0):
            self._ensure(entry, video, faces, advance)
        self._keep_within_limit()

    def track(self, video: Video, faces: int = 1) -> Iterator[tuple[Track, ...]]:
        """Yield the video's tracks in stretches, as ``FaceTracker.track`` does."""
        entry, device = self.entry(video, faces), self.device
        with FileLock(entry.with_suffix(".lock")):
            self._ensure(entry, video, faces, lambda steps: None)
            file = entry.open("rb")
        with file:
            self._keep_within_limit()
            while len(records := np.fromfile(file, _record(faces), _STRETCH)):
                yield tuple(
                    Track(
                        records["time_s"],
                        records["tracked"][:, face],
                        torch.from_numpy(records["landmarks"][:, face]).to(device),
                        torch.from_numpy(records["faces"][:, face]).to(device),
                        torch.from_numpy(records["embeddings"][:, face]).to(device),
                        records["conditions"][:, face],
                    )
                    for face in range(faces)
                )

    def embeddings(self, video: Video, faces: int, frames: NDArray[np.int64]) -> torch.Tensor:
        """Return only the embeddings of N frames of a video: (N, faces, EMBEDDING_SIZE)."""
        entry = self.entry(video, faces)
        with FileLock(entry.with_suffix(".lock")):
            self._ensure(entry, video, faces, lambda steps: None)
            stored = np.array(map_entry(entry, faces)["embeddings"][frames])
        return torch.from_numpy(stored).to(self.device)

    def _keep_within_limit(self) -> None:
        if self._room < 0:
            room = self._limit - trim(self.folder, self._limit, self.since_ns)
            # If the cache is still too large, all of it is in use, so do not try to trim again.
            self._room = room if room >= 0 else math.inf

    def entry(self, video: Video, faces: int) -> Path:
        """Return the path of the video's cache file, whether or not it exists yet."""
        if video not in self._signatures:  # Hashing its content once is enough.
            self._signatures[video] = video.signature(content=True)
        key = (__version__, self._signatures[video], self.settings, _record(faces))
        return self.folder / (hashlib.sha256(repr(key).encode()).hexdigest()[:32] + ENTRY_SUFFIX)

    def _ensure(self, entry: Path, video: Video, faces: int, advance: Advance) -> None:
        if not entry.exists():
            self._write(
                entry, with_progress(self.tracker.track(video, faces), video, advance), faces
            )
            self._room -= entry.stat().st_size
        _touch(entry)

    def _write(self, entry: Path, stretches: Tracks, faces: int) -> None:
        with atomic_write(entry) as draft, draft.open("wb") as file, one_thread():
            for tracks in stretches:
                records = np.zeros(len(tracks[0]), _record(faces))
                records["time_s"] = tracks[0].time_s
                for face, track in enumerate(tracks):
                    records["tracked"][:, face] = track.tracked
                    records["landmarks"][:, face] = track.landmarks.cpu().numpy()
                    records["faces"][:, face] = track.faces.cpu().numpy()
                    records["embeddings"][:, face] = track.embeddings.cpu().numpy()
                    records["conditions"][:, face] = track.conditions
                file.write(records.tobytes())


def _touch(entry: Path) -> None:
    """Mark an entry as just used, since the least recently used are evicted first."""
    now = time.time_ns()  # The file system's own clock may lag behind this one.
    os.utime(entry, ns=(now, now))
