"""The functions that ``import aupt`` offers."""

import os
from collections.abc import Iterable
from pathlib import Path

import torch

from aupt.errors import InputError, UsageError
from aupt.formats.clip import Clip, Side, parse_neutral
from aupt.jobs.analysis import Analyser
from aupt.model.events import EventRules
from aupt.model.storage import load_model, model_path
from aupt.pipeline.devices import choose_device
from aupt.pipeline.features import Features
from aupt.report.result import Result
from aupt.video import open_video

PathLike = str | os.PathLike[str]


def predict(
    video: PathLike,
    *,
    model: PathLike = "starter",
    aus: str | int | Iterable[str | int] | None = None,
    faces: int = 1,
    face: Side | None = None,
    neutral: PathLike | tuple[float, float] | None = None,
    fps: float | None = None,
    threshold: float = 0.5,
    min_duration: float = 0.0,
    merge_gap: float = 0.0,
    device: str | torch.device = "auto",
) -> Result:
    """Find the AU events in a video. Nothing is written to disk.

    Args:
        video: A video file, or a folder of numbered frames.
        model: A ``.aupt`` file, or "starter" for the bundled model.
        aus: A list such as ``[12, 45]``, or "all". By default, the model's checked AUs.
        faces: How many faces to follow. They are numbered from 0, left to right as first seen.
        face: "left" or "right", to follow that one of two people instead of the most prominent.
        neutral: An image of the resting face, or the seconds that show it, as ``(0, 2.5)`` or
            "0-2.5". By default it is the clip's median.
        fps: The frame rate of a folder of frames.
        threshold: Raise it for fewer events, lower it for more.
        min_duration: Drop events that are shorter, in seconds.
        merge_gap: Join events of one AU that are at most so many seconds apart.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Raises:
        InputError: The video, the model or the neutral image cannot be used.
        UsageError: An argument is wrong.

    >>> import aupt
    >>> result = aupt.predict(aupt.DEMO_CLIP, aus=[12])
    >>> result.events["au"].tolist()
    ['AU12', 'AU12']
    """
    if face not in (None, "left", "right"):
        raise UsageError(f'face must be "left" or "right", not {face!r}')
    rules = EventRules(threshold, min_duration, merge_gap)
    loaded = load_model(model_path(model), choose_device(device)).select(aus)
    resting = (
        parse_neutral(os.fspath(neutral)) if isinstance(neutral, str | os.PathLike) else neutral
    )
    clip = Clip(Path(video).stem, open_video(video, fps), face=face, neutral=resting)
    (result,) = Analyser(loaded, rules, faces).analyse([clip])
    if isinstance(result, InputError):
        raise result
    return result


def load_features(path: PathLike, window: int = 11) -> Features:
    """The descriptors in a file from ``aupt extract``. Only the frames that you index are read.

    Args:
        path: A ``.h5`` file.
        window: How many frames a descriptor sees. LPQ and LBP of single frames ignore it.

    Raises:
        InputError: The file is missing or damaged, or from a newer aupt.
        UsageError: The window is shorter than the filters.
    """
    return Features(Path(path), window)
