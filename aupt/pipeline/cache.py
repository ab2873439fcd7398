"""Tracked faces on disk, so that training and evaluating track each video once."""

import hashlib
import math
import os
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from aupt import __version__
from aupt.face import FaceTracker, Track
from aupt.facs import Times
from aupt.pipeline.cache_folder import ENTRY_SUFFIX, cache_limit, open_cache_folder, trim
from aupt.pipeline.parallel import interruptible
from aupt.pipeline.staging import staged
from aupt.video import Video

_STRETCH = 256


@cache
def _record(faces: int) -> np.dtype:
    """An entry is one such record per frame, and nothing else."""
    return np.dtype(
        [
            ("time_s", "<f8"),
            ("landmarks", "<f4", (faces, 478, 3)),
            ("faces", "u1", (faces, 200, 200)),
            ("tracked", "?", (faces,)),
        ],
        align=True,
    )


def map_entry(entry: Path, faces: int) -> np.memmap:
    """An entry's records, for reading single frames."""
    return np.memmap(entry, _record(faces), "r")


class FaceCache:
    """Gives what its tracker would, tracking only what no process has tracked before.

    It keeps the folder within its limit, but removes nothing that has been used since it was made,
    or since ``since_ns``: training reads a corpus many times, and would track one that does not fit
    again each time.
    """

    def __init__(self, tracker: FaceTracker, since_ns: int | None = None) -> None:
        self.tracker = tracker
        self.folder = open_cache_folder()
        self._signature: Callable[..., str] = cache(lambda video: video.signature(content=True))
        self._limit, self._since_ns = cache_limit(), since_ns or time.time_ns()
        self._room: float = -1

    def timestamps(self, video: Video, faces: int = 1) -> Times:
        """The video's frame times, without tracking it."""
        try:
            _touch(entry := self.entry(video, faces))
            return np.array(map_entry(entry, faces)["time_s"])
        except FileNotFoundError:
            return video.timestamps()

    def track(self, video: Video, faces: int = 1) -> Iterator[tuple[Track, ...]]:
        entry, device = self.entry(video, faces), self.tracker.device
        with FileLock(entry.with_suffix(".lock")):
            if not entry.exists():
                self._fill(entry, video, faces)
                self._room -= entry.stat().st_size
            _touch(entry)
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
                    )
                    for face in range(faces)
                )

    def _keep_within_limit(self) -> None:
        if self._room < 0:
            room = self._limit - trim(self.folder, self._limit, self._since_ns)
            # If it still does not fit, all that is left is in use, and looking again is no help.
            self._room = room if room >= 0 else math.inf

    def entry(self, video: Video, faces: int) -> Path:
        """Where the video's faces lie once it has been tracked."""
        key = (__version__, self._signature(video), self.tracker.settings, faces)
        return self.folder / (hashlib.sha256(repr(key).encode()).hexdigest()[:32] + ENTRY_SUFFIX)

    def _fill(self, entry: Path, video: Video, faces: int) -> None:
        with staged(entry) as draft, draft.open("wb") as file:
            for tracks in interruptible(self.tracker.track(video, faces)):
                records = np.zeros(len(tracks[0]), _record(faces))
                records["time_s"] = tracks[0].time_s
                for face, track in enumerate(tracks):
                    records["tracked"][:, face] = track.tracked
                    records["landmarks"][:, face] = track.landmarks.cpu().numpy()
                    records["faces"][:, face] = track.faces.cpu().numpy()
                file.write(records.tobytes())


def _touch(entry: Path) -> None:
    """The least recently used entries are the first to go."""
    now = time.time_ns()  # The file system's own clock may lag behind this one.
    os.utime(entry, ns=(now, now))
