"""What the page is told about the study and its videos."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from aupt.errors import InputError
from aupt.facs import describe_au, frame_edges, true_runs
from aupt.formats.results.corrections import read_marked_frames
from aupt.formats.results.stored import FRAMES, REVIEWED, sibling_path
from aupt.review.changes import Change
from aupt.review.document import Snapshot
from aupt.review.model_events import read_model_events
from aupt.review.pictures import CHUNK
from aupt.review.workspace import Workspace, digest
from aupt.video.file import VideoFile
from aupt.video.sound import has_sound

_STEPS = 254
"""Curves are sent as bytes. The one value above this means "not observed"."""
_AUS = [f"AU{number}" for number in range(1, 100)]

Json = dict[str, Any]


def study(workspace: Workspace) -> Json:
    """The list of videos, and the names of the AUs."""
    videos = [
        {
            "key": key,
            "name": member.name,
            "details": [cell for cell in member.columns.values() if cell],
            "hasMarks": sibling_path(workspace.stem(key), REVIEWED).exists(),
        }
        for key, member in workspace.list_videos().items()
    ]
    return {
        "key": digest(str(workspace.root.resolve())),
        "name": workspace.root.resolve().name,
        "videos": videos,
        "unchecked": workspace.study.recipe.get("unchecked_aus", []),
        "names": {au: name for au in _AUS if (name := describe_au(au))},
    }


def progress(workspace: Workspace, key: str) -> Json:
    """The reviewed share of each of a video's lanes, without opening the video for editing."""
    stem = workspace.stem(key)
    dates = [sibling_path(stem, suffix).stat().st_mtime_ns for suffix in (FRAMES, REVIEWED)]
    return {"shares": _reviewed_shares(stem, *dates)}


@lru_cache(10_000)
def _reviewed_shares(stem: Path, *_dates: int) -> list[float]:
    frames = read_marked_frames(stem)
    return [
        float(np.mean(face.reviewed.get(au, 0)))
        for face in frames.faces.values()
        for au in {*face.editable, *face.reviewed}
    ]


def video(workspace: Workspace, key: str) -> Json:
    """What stays the same while a video is corrected. ``curves`` has the rest of it."""
    snapshot = workspace.document(key).snapshot()
    try:
        source = workspace.pictures(key, snapshot.prediction).video.video
        media = {"hasSound": isinstance(source, VideoFile) and has_sound(source), "chunk": CHUNK}
    except InputError as error:
        return {**_frames(snapshot), "mediaProblem": str(error)}
    return _frames(snapshot) | media


def _frames(snapshot: Snapshot) -> Json:
    lanes = [
        {"face": number, "au": au, "isCombined": au in face.combined}
        for number, face in snapshot.frames.faces.items()
        for au in face.estimates
    ]
    return {
        "prediction": snapshot.prediction,
        "length": len(snapshot.frames.time_s),
        "lanes": lanes,
    }


def curves(workspace: Workspace, key: str) -> bytes:
    """The frames' T + 1 edges as float64, then each lane's T scores and T intensities as bytes."""
    frames = workspace.document(key).snapshot().frames
    estimates = [own for face in frames.faces.values() for own in face.estimates.values()]
    signals = (signal for own in estimates for signal in (own.score, own.intensity))
    steps = (
        np.nan_to_num(signal.clip(0, 1) * _STEPS, nan=_STEPS + 1).round() for signal in signals
    )
    edges = frame_edges(frames.time_s).astype("<f8")
    return b"".join([edges.tobytes(), *(own.astype(np.uint8).tobytes() for own in steps)])


def coding(workspace: Workspace, key: str, known: str) -> Json:
    """Each lane's annotations and reviewed stretches, unless their version is the ``known`` one."""
    snapshot = workspace.document(key).snapshot()
    if (version := digest(repr(snapshot.version))) == known:
        return {"version": version}
    lanes = [
        {
            "face": face,
            "au": au,
            "annotations": [vars(own) for own in snapshot.events.lanes.get((face, au), ())],
            "marks": true_runs(snapshot.reviewed(face, au)),
        }
        for face, au in dict.fromkeys([*snapshot.events.lanes, *snapshot.marks])
    ]
    return {"version": version, "prediction": snapshot.prediction, "lanes": lanes}


def model_events(workspace: Workspace, key: str) -> Json:
    """The events that the model found in each lane."""
    frames = workspace.document(key).snapshot().frames
    found = read_model_events(sibling_path(workspace.stem(key), FRAMES), frames)
    lanes = [
        {"face": face, "au": au, "events": list(map(vars, events))}
        for (face, au), events in found.items()
    ]
    return {"lanes": lanes}


def saved(workspace: Workspace, key: str, change: Change) -> Json:
    """Save a change, and return what the user should know about it."""
    return {"notes": workspace.document(key).save(change)}
