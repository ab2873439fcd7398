"""The agreement between two label files, or two folders of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from aupt.errors import InputError, Problems, UsageError
from aupt.facs import Coding, Phase, Times, find_events, sort_aus, split_target
from aupt.formats.labels import read_labels
from aupt.formats.labels.extent import extent_of
from aupt.formats.results.corrections import apply_event_table, read_corrected, read_marked_frames
from aupt.formats.results.stored import FRAMES, Mask, read_frames, sibling_path
from aupt.formats.scores.signals import MAX_FRAMES
from aupt.metrics.agreement import Agreement, AUCoding, agreement
from aupt.progress import Progress
from aupt.study.pairing import is_result, pair_files, stem_of, subjects_in, video_of
from aupt.video.finding import check_fps

_FINE_FPS = 100
"""For two codings in seconds, when nothing gives the frame rate."""


@dataclass(frozen=True)
class CompareOptions:
    """What the label files may not say: the frame rate, the video's length, and the face."""

    fps: float | None = None
    duration_s: float | None = None
    face: int | None = None
    unreviewed: bool = False
    """Whether a side that has reviewed marks also counts outside them."""

    def __post_init__(self) -> None:
        check_fps(self.fps)
        if self.duration_s is not None and not 0 < self.duration_s < np.inf:
            raise UsageError(f"a duration must be above 0, not {self.duration_s}")


@dataclass(frozen=True)
class _Labels:
    """One clip as one of the two coded it."""

    coding: Coding | None
    predicted: Mapping[str, AUCoding]
    """In place of a coding, if the file is a result of aupt's."""
    reviewed: Mapping[str, Mask] = field(default_factory=dict)
    """By AU, if the file is a result."""

    def of(self, au: str, aus: set[str]) -> AUCoding | None:
        """A table of events does not say what was looked for, so then that is ``aus``."""
        if self.coding is None:
            return self.predicted.get(au)
        coded = aus if self.coding.coded is None else self.coding.coded
        if au not in coded and not coded >= set(split_target(au)):
            return None
        phases = self.coding.phases(au)
        return AUCoding(phases, find_events(phases))


@dataclass(frozen=True)
class _Clip:
    subject: str
    time_s: Times
    sides: Sequence[_Labels]
    """A's labels and B's."""


def compare_labels(a: Path, b: Path, options: CompareOptions, progress: Progress) -> pd.DataFrame:
    """Return a row per AU. Times are in seconds or, if the frame rate is unknown, in frames."""
    clips, timed = _read_clips(a, b, options, progress)
    sides = list(zip(*(clip.sides for clip in clips), strict=True))
    aus = _common_aus((a, b), sides, progress)
    marked = [
        not options.unreviewed and any(m.any() for own in side for m in own.reviewed.values())
        for side in sides
    ]
    for path in dict.fromkeys(path for path, own in zip((a, b), marked, strict=True) if own):
        progress.note(f"{path} counts only where it is marked as reviewed; --unreviewed counts all")
    rows = [
        {"au": au} | _measure(au, clips, aus, marked, "s" if timed else "frames")
        for au in sort_aus(aus[0] & aus[1])
    ]
    table = pd.DataFrame(rows)
    if all(own.coding is None for side in sides for own in side):
        if not table.filter(like="reviewed_share").any(axis=None):
            progress.note(
                "Nothing is marked as reviewed. Wherever nobody has checked the events, this is a"
                " model's agreement with a model, or with itself"
            )
        elif table["kappa"].min() == 1:
            progress.note(f"{a} and {b} agree in every frame; was one copied with its marks?")
    return table


def _read_clips(
    a: Path, b: Path, options: CompareOptions, progress: Progress
) -> tuple[list[_Clip], bool]:
    """The clips, and whether their times are seconds. If any one's are not, all count frames."""
    problems, clips, timed = Problems(), [], True
    pairs, subjects = pair_files(a, b, progress), subjects_in(a) | subjects_in(b)
    for files in pairs:
        with problems.at(files[0]):
            video = next(filter(None, map(video_of, files)), None)
            time_s, in_seconds = _clock(files, video, options, progress)
            sides = [_read(f, video, time_s, options.face, a.is_dir(), progress) for f in files]
            named = filter(None, (subjects.get(file.resolve()) for file in files))
            clips.append(_Clip(next(named, str(files[0])), time_s, sides))
            timed &= in_seconds
    problems.raise_any()
    if not timed:
        clips = [replace(clip, time_s=np.arange(float(len(clip.time_s)))) for clip in clips]
    return clips, timed


def _common_aus(
    paths: tuple[Path, Path], sides: Sequence[Sequence[_Labels]], progress: Progress
) -> list[set[str]]:
    """The AUs of each side. Labels also have the other's combinations, if they have the parts."""
    aus = list(map(_aus, sides))
    for side, own, others in zip(sides, aus, aus[::-1], strict=True):
        if any(labels.coding for labels in side):
            own |= {au for au in others if own >= set(split_target(au))}
    for path, own, others in zip(paths, aus, aus[::-1], strict=True):
        if alone := own - others:
            progress.note(f"Left out {', '.join(sort_aus(alone))}, which only {path} has")
    if not aus[0] & aus[1]:
        raise InputError(f"{paths[0]} and {paths[1]} have no AU in common")
    return aus


def _measure(
    au: str, clips: Iterable[_Clip], aus: Sequence[set[str]], marked: Sequence[bool], unit: str
) -> dict[str, object]:
    """One AU's row. A side that is ``marked`` has coded only what it has reviewed."""
    compared, frames, reviewed = [], 0, (list[int](), list[int]())
    for clip in clips:
        a, b = (labels.of(au, own) for labels, own in zip(clip.sides, aus, strict=True))
        if not (a and b):
            continue
        known = (a.phases != Phase.UNKNOWN) & (b.phases != Phase.UNKNOWN)
        frames, phases = frames + known.sum(), a.phases.copy()
        for labels, counts, is_marked in zip(clip.sides, reviewed, marked, strict=True):
            if (mask := labels.reviewed.get(au)) is not None:
                counts.append(int(mask[known].sum()))
                # A frame counts only if both sides know it, so it is enough to hide it in one.
                phases[~mask & is_marked] = Phase.UNKNOWN
        compared.append((clip.subject, clip.time_s, replace(a, phases=phases), b))
    shares = [sum(counts) / frames if counts and frames else np.nan for counts in reviewed]
    return _row(agreement(compared), unit) | {
        "reviewed_share_a": shares[0],
        "reviewed_share_b": shares[1],
    }


def _row(found: Agreement, unit: str) -> dict[str, object]:
    row = asdict(found)
    shift, distance = row.pop("shift"), row.pop("distance")
    interval = {name: row.pop(name) for name in ("kappa_low", "kappa_high", "resampled")}
    for moment in shift:
        row |= {f"{moment}_diff_{unit}": shift[moment], f"{moment}_abs_{unit}": distance[moment]}
    return row | interval


def _aus(sides: Iterable[_Labels]) -> set[str]:
    return {au for side in sides for au in (side.coding.aus if side.coding else side.predicted)}


def _read(
    path: Path,
    video: Path | None,
    time_s: Times,
    face: int | None,
    corrected: bool,
    progress: Progress,
) -> _Labels:
    if not is_result(path):
        return _Labels(read_labels(path, time_s, face, video_path=video), {})
    if corrected:
        stored = read_corrected(stem_of(path))
    else:
        stored = apply_event_table(read_marked_frames(stem_of(path)), path)
    for note in stored.notes:
        progress.note(note)
    if len(stored.time_s) != len(time_s):
        raise InputError(f"{path}: its video has {len(stored.time_s)} frames, not {len(time_s)}")
    try:
        chosen = stored.faces[stored.number(face)]
    except ValueError as error:
        raise InputError(f"{path}: --{error}") from None
    codings = {au: AUCoding(own.phases, own.events) for au, own in chosen.estimates.items()}
    return _Labels(None, codings, chosen.reviewed)


def _clock(
    files: tuple[Path, Path], video: Path | None, options: CompareOptions, progress: Progress
) -> tuple[Times, bool]:
    """The frames' times, and whether they are real seconds."""
    for file in files:
        if (frames := sibling_path(stem_of(file), FRAMES)).exists():
            return read_frames(frames).time_s, True
    extents = [extent_of(file, video) for file in files]
    fps = options.fps or next((extent.fps for extent in extents if extent.fps), None)
    last_frame = max((e.last_frame for e in extents if e.last_frame is not None), default=None)
    last_s = max((e.last_s for e in extents if e.last_s is not None), default=None)
    if not fps and last_frame is not None and (last_s is not None or options.duration_s):
        raise InputError(f"{files[0]} and {files[1]}: to turn frames into seconds, give --fps")
    if not fps and last_s is None:
        progress.note("The frame rate is not known, so times are in frames; give --fps for seconds")
    elif not fps:
        progress.note(f"The frame rate is not known, so {_FINE_FPS} a second stand in; give --fps")
    rate = fps or _FINE_FPS
    length = 1 + max(last_frame or 0, round((last_s or 0) * rate))
    if options.duration_s:
        length = max(round(options.duration_s * rate), 1)
    elif not any(extent.by_frame for extent in extents):
        progress.note(
            "The video's length is not known, so kappa covers the time up to the last event;"
            " give --duration"
        )
    if length > MAX_FRAMES:
        raise InputError(f"{files[0]} and {files[1]}: more than {MAX_FRAMES} frames are not read")
    return np.arange(length) / rate, bool(fps) or last_s is not None
