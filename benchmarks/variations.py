"""Corpora made from real footage for measuring: altered copies of clips, and held photographs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from aupt.facs import frame_edges
from aupt.formats.labels.event_table import POINTS
from aupt.formats.results.tables import write_csv
from aupt.video import open_video
from benchmarks.footage import encode

Picture = np.ndarray
ALTERATIONS: dict[str, tuple[Callable[[Picture], Picture], int | None]] = {
    "mirrored": (lambda image: image[:, ::-1], None),
    "half size": (lambda image: np.asarray(Image.fromarray(image).reduce(2)), None),
    "15 frames/s": (lambda image: image, 15),
    "60 frames/s": (lambda image: image, 60),
}
"""What is done to each picture, and the new frame rate, reached by dropping or repeating frames."""


def altered_corpus(manifest: Path, alteration: str, folder: Path) -> Path:
    """A copy of a corpus whose labels are in frames, with its labels in seconds."""
    change, fps = ALTERATIONS[alteration]
    clips = pd.read_csv(manifest)
    folder.mkdir(parents=True, exist_ok=True)
    for number, (video, labels) in enumerate(zip(clips["video"], clips["labels"], strict=True)):
        frames = list(open_video(manifest.parent / video))
        time_s = np.array([frame.time_s for frame in frames])
        shown = time_s if fps is None else np.arange(0, frame_edges(time_s)[-1], 1 / fps)
        nearest = np.abs(shown[:, None] - time_s).argmin(1)
        encode(folder / f"{number}.mp4", shown, (change(frames[i].image) for i in nearest))
        events = pd.read_csv(manifest.parent / labels)
        for point in POINTS:
            events[f"{point}_s"] = events.pop(f"{point}_frame").map(dict(enumerate(time_s)))
        write_csv(events, folder / f"{number}.csv")
    names = clips.index.astype(str)
    write_csv(clips.assign(video=names + ".mp4", labels=names + ".csv"), folder / "manifest.csv")
    return folder / "manifest.csv"


def held(photograph: Path, folder: Path, seconds: float = 2) -> Path:
    """A clip that shows one photograph throughout."""
    (frame,) = open_video(photograph)
    time_s = np.arange(0, seconds, 1 / 25)
    return encode(folder / f"{photograph.stem}.mp4", time_s, [frame.image] * len(time_s))
