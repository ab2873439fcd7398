"""``aupt.predict`` and ``aupt.Predictor``: from one video to its events, in memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch

from aupt.api.arguments import PathLike, checked
from aupt.errors import InputError, UsageError
from aupt.face import FaceTracker
from aupt.facs import Times
from aupt.formats.clip import Clip, Neutral, Side, parse_neutral
from aupt.model.events import EventRules
from aupt.model.inference import Inference
from aupt.model.model import Model
from aupt.model.storage import open_model
from aupt.pipeline.clip_features import ClipFeatures, open_spool
from aupt.pipeline.devices import choose_device
from aupt.pipeline.notices import left_out, other_faces, with_damage_notice
from aupt.pipeline.resting_face import find_resting_faces
from aupt.pipeline.sides import face_on_side
from aupt.pipeline.stream import Stream, with_progress
from aupt.pipeline.trajectory import Trajectory
from aupt.progress import Advance
from aupt.report.result import FaceResult, Result
from aupt.threads import one_thread
from aupt.video import Photo, Video, open_video
from aupt.video.array import FrameArray

MAX_FACES = 16

AUs = str | int | Iterable[Any]


def predict(
    video: PathLike | np.ndarray | torch.Tensor,
    *,
    model: PathLike | Model = "starter",
    aus: AUs | None = None,
    faces: int = 1,
    face: Side | None = None,
    neutral: PathLike | tuple[float, float] | None = None,
    fps: float | None = None,
    threshold: float = 0.5,
    min_duration: float = 0.0,
    merge_gap: float = 0.0,
    score_hidden: bool = False,
    device: str | torch.device = "auto",
) -> Result:
    """Find the AU events in a video, or the AUs in a photograph. Nothing is written to disk.

    For several videos, a ``Predictor`` loads the model only once.

    Args:
        video: A video file, a folder of numbered frames, (T, H, W, 3) uint8 RGB frames, or the
            file of a photograph.
        model: "starter" for the bundled model, a ``.aupt`` file, or what ``aupt.train`` returned.
        aus: A list such as ``[12, 45]``, or "all". By default, the model's checked AUs.
        faces: How many faces to follow. They are numbered from 0, left to right as first seen.
        face: "left" or "right", to follow that one of two people instead of the largest face.
        neutral: An image of the resting face, or the seconds that show it, as ``(0, 2.5)`` or
            "0-2.5". By default it is estimated from the video.
        fps: The frame rate of a folder or an array of frames. A video file keeps its own times.
        threshold: From 0 to 1. Raise it for fewer events, lower it for more.
        min_duration: Drop events that are shorter, in seconds.
        merge_gap: Join events of one AU that are at most so many seconds apart.
        score_hidden: Also score hidden parts of a face, and frozen, dark or choppy video.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Returns:
        A ``Result``, with the tables ``events`` and ``frames``. A photograph has no events.

    Raises:
        InputError: The video, the model or the neutral image cannot be used.
        UsageError: An argument is wrong.

    Example:
        >>> import aupt
        >>> result = aupt.predict(aupt.DEMO_CLIP, aus=[12])
        >>> result.events["au"].tolist()
        ['AU12', 'AU12']
    """
    predictor = Predictor(
        model,
        aus=aus,
        faces=faces,
        threshold=threshold,
        min_duration=min_duration,
        merge_gap=merge_gap,
        score_hidden=score_hidden,
        device=device,
    )
    return predictor(video, face=face, neutral=neutral, fps=fps)


@dataclass(frozen=True)
class _Described:
    """A clip that has been read, and waits for its resting faces. The lists go by face."""

    features: list[ClipFeatures]
    trajectories: list[Trajectory]
    notes: list[str]


class Predictor:
    """A model and a face tracker, loaded once and then called on any number of videos.

    Args:
        model: "starter" for the bundled model, a ``.aupt`` file, or what ``aupt.train`` returned.
        aus: A list such as ``[12, 45]``, or "all". By default, the model's checked AUs.
        faces: How many faces to follow. They are numbered from 0, left to right as first seen.
        threshold: From 0 to 1. Raise it for fewer events, lower it for more.
        min_duration: Drop events that are shorter, in seconds.
        merge_gap: Join events of one AU that are at most so many seconds apart.
        score_hidden: Also score hidden parts of a face, and frozen, dark or choppy video.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Raises:
        InputError: The model cannot be used.
        UsageError: An argument is wrong.

    Example:
        >>> import aupt
        >>> predictor = aupt.Predictor(aus=[12, 45])
        >>> predictor(aupt.DEMO_CLIP).aus
        ('AU12', 'AU45')
    """

    @checked
    def __init__(
        self,
        model: PathLike | Model = "starter",
        *,
        aus: AUs | None = None,
        faces: int = 1,
        threshold: float = 0.5,
        min_duration: float = 0.0,
        merge_gap: float = 0.0,
        score_hidden: bool = False,
        device: str | torch.device = "auto",
    ) -> None:
        check_faces(faces)
        rules, chosen = EventRules(threshold, min_duration, merge_gap), choose_device(device)
        self.model, self.faces = open_model(model).select(aus).to(chosen), faces
        if score_hidden:
            features = replace(self.model.features, visibility=False)
            self.model = replace(self.model, features=features)
        self._inference = Inference(self.model, rules)
        self._tracker = FaceTracker(self.model.features.tracking, chosen)

    @checked
    def __call__(
        self,
        video: PathLike | np.ndarray | torch.Tensor,
        *,
        face: Side | None = None,
        neutral: PathLike | tuple[float, float] | None = None,
        fps: float | None = None,
    ) -> Result:
        """Find the AU events in a video, or the AUs in a photograph.

        Args:
            video: A video file, a folder of numbered frames, (T, H, W, 3) uint8 RGB frames, or
                the file of a photograph.
            face: "left" or "right", to follow that one of two people.
            neutral: An image of the resting face, or the seconds that show it, as ``(0, 2.5)``.
            fps: The frame rate of a folder or an array of frames.

        Returns:
            A ``Result``, with the tables ``events`` and ``frames``.
        """
        opened = _open(video, fps)
        clip = Clip(opened.path.stem, opened, face=face, neutral=as_neutral(neutral))
        if isinstance(opened, Photo):
            check_photo_options([clip], self._inference.rules, fps)
        (result,) = self.predict_subject([clip])
        if isinstance(result, InputError):
            raise result
        return result

    @torch.no_grad()
    def predict_subject(
        self, clips: Sequence[Clip], advance: Advance = lambda clips: None
    ) -> list[Result | InputError]:
        """Predict the clips of one person, which share a resting face.

        Args:
            clips: The videos, each with its side and neutral face if it names any.
            advance: Is told of the progress, in clips.

        Returns:
            For each clip its result, or the error that says why it has none.
        """
        check_faces(self.faces, clips)
        outcomes: dict[int, Result | InputError] = {}
        with open_spool() as spool:
            described: dict[int, _Described] = {}
            for index, clip in enumerate(clips):
                try:
                    described[index] = self._describe(clip, advance, spool)
                except InputError as error:
                    outcomes[index] = error
            try:
                results = self._score([clips[i] for i in described], list(described.values()))
                outcomes.update(zip(described, results, strict=True))
            except InputError as error:
                outcomes.update(dict.fromkeys(described, error))
        return [outcomes[index] for index in range(len(clips))]

    def _describe(self, clip: Clip, advance: Advance, spool: IO[bytes]) -> _Described:
        """The one pass over the video: frames -> tracks -> chunks -> features."""
        followed, notes, subset = max(self.faces, clip.faces), list[str](), self._inference.subset
        features = [ClipFeatures(subset, spool) for _ in range(followed)]
        frames = with_damage_notice(clip.video, notes)
        tracks = with_progress(self._tracker.track(frames, followed), clip.video, advance)
        stream = Stream(
            tracks, self.model.features, self.model.fps, subset.context, probe=self.model.probe
        )
        with one_thread():
            for chunk in stream:
                features[chunk.face].add(chunk)
        if clip.face is None:
            return _Described(features, stream.trajectories, notes)
        meant = face_on_side(clip, stream.trajectories)
        if sum(trajectory.tracked.any() for trajectory in stream.trajectories) == 1:
            notes.append(f"only one face was seen; it is on the {clip.face}, so it was followed")
        return _Described([features[meant]], [stream.trajectories[meant]], notes)

    def _score(self, clips: list[Clip], described: list[_Described]) -> Iterator[Result]:
        """Features and resting faces -> scores -> events -> tables."""
        by_face = [
            find_resting_faces(clips, trajectories, self._tracker, self.model.probe)
            for trajectories in zip(*(own.trajectories for own in described), strict=True)
        ]
        for clip, own, baselines in zip(clips, described, zip(*by_face, strict=True), strict=True):
            faces = {}
            for face, (trajectory, rest) in enumerate(
                zip(own.trajectories, baselines, strict=True)
            ):
                estimates = self._inference.estimate(own.features[face], trajectory, rest)
                faces[face] = FaceResult.of(
                    trajectory, estimates, rest.source, left_out(trajectory, self.model.aus)
                )
            notes = [*other_faces(own.trajectories), *own.notes]
            yield self._result(clip, trajectory.time_s, faces, notes)

    def _result(
        self, clip: Clip, time_s: Times, faces: dict[int, FaceResult], notes: list[str]
    ) -> Result:
        unchecked = self.model.unchecked
        if isinstance(clip.video, Photo):
            return Result.of_photo(clip.name, faces, unchecked, notes)
        return Result.of(clip.name, time_s, faces, unchecked, notes)


def check_faces(faces: int, clips: Iterable[Clip] = ()) -> None:
    """Raise ``UsageError`` if so many faces cannot be followed in these clips."""
    if not 1 <= faces <= MAX_FACES:
        raise UsageError(f"the number of faces must be 1 to {MAX_FACES}, not {faces}")
    if faces > 1 and any(clip.face or isinstance(clip.neutral, Path) for clip in clips):
        raise UsageError("a side or a neutral image is for one face, so it excludes --faces")


def check_photo_options(
    photos: Iterable[Clip], rules: EventRules, fps: float | None, **others: bool
) -> None:
    """Raise ``UsageError`` for an option that needs time. ``others`` says which more were given."""
    options = {"min-duration": rules.min_duration_s, "merge-gap": rules.merge_gap_s, "fps": fps}
    for option, given in (options | others).items():
        if given:
            raise UsageError(f"--{option} is for videos, and has no meaning for photographs")
    for photo in photos:
        if isinstance(photo.neutral, tuple):
            raise UsageError(
                f"{photo.place or photo.video.path}: a photograph has no seconds, so neutral must"
                " be an image of the resting face"
            )


def as_neutral(neutral: PathLike | tuple[float, float] | None) -> Neutral | None:
    """Turn the ``neutral`` argument into the path of an image, or into a pair of seconds."""
    if isinstance(neutral, tuple) and not 0 <= neutral[0] <= neutral[1]:
        raise UsageError(f"neutral must be a start and a later end in seconds, not {neutral}")
    if neutral is None or isinstance(neutral, tuple):
        return neutral
    try:
        return parse_neutral(os.fspath(neutral))
    except ValueError as error:
        raise UsageError(error) from None


def _open(video: PathLike | np.ndarray | torch.Tensor, fps: float | None) -> Video:
    if not isinstance(video, np.ndarray | torch.Tensor):
        return open_video(video, fps)
    if fps is None:
        raise UsageError("an array of frames needs its frame rate, as fps=25")
    return FrameArray(video.numpy(force=True) if isinstance(video, torch.Tensor) else video, fps)
