"""The agreement between two label files, or two folders of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from aupt.errors import InputError, Problems, UsageError
from aupt.facs import Coding, Times, find_events, sort_aus
from aupt.formats.labels import read_labels
from aupt.formats.labels.extent import extent_of
from aupt.formats.results.corrections import apply_event_table, read_corrected
from aupt.formats.results.stored import (
    ELAN,
    EVENTS,
    FRAMES,
    REVIEWED,
    nested_results,
    read_frames,
    sibling_path,
)
from aupt.formats.scores.signals import MAX_FRAMES
from aupt.formats.tables.table import TABLE_SUFFIXES
from aupt.metrics.agreement import Agreement, AUCoding, agreement
from aupt.progress import Progress
from aupt.study.members import STUDY_FILE, Study
from aupt.video.finding import check_fps

_FINE_FPS = 100
"""For two codings in seconds, when nothing gives the frame rate."""
_STUDY_FILES = {
    f"{name}.csv" for name in ("events", "summary", "manifest", "intervals", "metrics", "folds")
}


@dataclass(frozen=True)
class CompareOptions:
    """What the label files may not say: the frame rate, the video's length, and the face."""

    fps: float | None = None
    duration_s: float | None = None
    face: int | None = None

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

    def of(self, au: str, aus: set[str]) -> AUCoding | None:
        """A table of events does not say what was looked for, so then that is ``aus``."""
        if self.coding is None:
            return self.predicted.get(au)
        if au not in (aus if self.coding.coded is None else self.coding.coded):
            return None
        phases = self.coding.phases(au)
        return AUCoding(phases, find_events(phases))


def compare_labels(a: Path, b: Path, options: CompareOptions, progress: Progress) -> pd.DataFrame:
    """Return a row per AU. Times are in seconds or, if the frame rate is unknown, in frames."""
    problems, clips, timed = Problems(), [], set()
    for files in _pairs(a, b, progress):
        with problems.at(files[0]):
            video = next(filter(None, map(_video_of, files)), None)
            time_s, in_seconds = _clock(files, video, options, progress)
            one, other = (
                _read(f, video, time_s, options.face, a.is_dir(), progress) for f in files
            )
            clips.append((time_s, one, other))
            timed.add(in_seconds)
    problems.raise_any()
    aus_a, aus_b = _aus(one for _, one, _ in clips), _aus(other for _, _, other in clips)
    for path, alone in ((a, aus_a - aus_b), (b, aus_b - aus_a)):
        if alone:
            progress.note(f"Left out {', '.join(sort_aus(alone))}, which only {path} has")
    if not aus_a & aus_b:
        raise InputError(f"{a} and {b} have no AU in common")
    rows = []
    for au in sort_aus(aus_a & aus_b):
        both = [
            (time_s if all(timed) else np.arange(float(len(time_s))), first, second)
            for time_s, one, other in clips
            if (first := one.of(au, aus_a)) and (second := other.of(au, aus_b))
        ]
        rows.append({"au": au} | _row(agreement(both), "s" if all(timed) else "frames"))
    return pd.DataFrame(rows)


def _row(found: Agreement, unit: str) -> dict[str, object]:
    row = asdict(found)
    shift, distance = row.pop("shift"), row.pop("distance")
    for moment in shift:
        row |= {f"{moment}_diff_{unit}": shift[moment], f"{moment}_abs_{unit}": distance[moment]}
    return row


def _aus(sides: Iterable[_Labels]) -> set[str]:
    return {au for side in sides for au in (side.coding.aus if side.coding else side.predicted)}


def _stem(path: Path) -> Path:
    suffix = next((s for s in (EVENTS, FRAMES) if path.name.endswith(s)), path.suffix)
    return path.with_name(path.name.removesuffix(suffix))


def _pairs(a: Path, b: Path, progress: Progress) -> list[tuple[Path, Path]]:
    for path in (a, b):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    if a.is_dir() != b.is_dir():
        raise UsageError("compare takes two files or two folders")
    if not a.is_dir():
        return [(a, b)]
    first, second = _label_files(a, progress), _label_files(b, progress)
    pairs = [(first[one], second[other]) for one, other in _match_names(first, second)]
    if not pairs:
        raise InputError(
            f"{a} and {b} have no label files of the same name and subfolder; if the subfolders"
            " are named differently on purpose, compare those"
        )
    for path in sorted({*first.values(), *second.values()}.difference(*pairs)):
        progress.note(f"Left out {path}, which has no counterpart")
    return pairs


def _match_names(first: Mapping[str, Path], second: Mapping[str, Path]) -> list[tuple[str, str]]:
    """Pair equal names, and then those of which one has more folders before it than the other.

    So ``pre/p01`` goes with ``videos/pre/p01``, but never with ``post/p01``.
    """
    pairs = [(name, name) for name in first if name in second]
    spare = defaultdict(list)
    for name in sorted(second.keys() - first.keys()):
        spare[name.rpartition("/")[2]].append(name)
    for one in sorted(first.keys() - second.keys()):
        others = spare[one.rpartition("/")[2]]
        pairs += [(one, o) for o in others if one.endswith(f"/{o}") or o.endswith(f"/{one}")]
    for side, files in enumerate((first, second)):
        for name, count in Counter(pair[side] for pair in pairs).items():
            if count > 1:
                raise InputError(
                    f"{files[name]}: {count} files of the other folder have this name; put it into"
                    " a subfolder named as theirs is"
                )
    return pairs


def _study_root(folder: Path) -> Path | None:
    """The folder of results that a folder is, or lies in."""
    folder = folder.resolve()
    return next((root for root in (folder, *folder.parents) if (root / STUDY_FILE).exists()), None)


def _outdated_results(folder: Path) -> set[Path]:
    """The ``events.csv`` files in or around a folder that their study no longer counts."""
    if not (root := _study_root(folder)):
        return set()
    study = Study.read(root)
    outdated = [member.name for member in study.members if not study.has_result(member)]
    return {root / f"{name}{EVENTS}" for name in (*outdated, *study.removed)}


def _video_of(path: Path) -> Path | None:
    """The video that a result was made from. An ELAN file's times depend on which it is."""
    if not (_is_result(path) and (root := _study_root(path.parent))):
        return None
    name = _stem(path.parent.resolve() / path.name).relative_to(root).as_posix()
    origin = Study(root).outputs.origin(name)
    return Path(origin.source) if origin and "model" in origin.recipe else None


def _label_files(folder: Path, progress: Progress) -> dict[str, Path]:
    """The label files by name. The files of one result count as its ``events.csv``."""
    named, problems = defaultdict(list), Problems()
    found, nested = sorted(folder.rglob("*")), nested_results(folder)
    # By default aupt evaluate puts its predictions of the same videos into the same folder.
    own = [path for path in found if not any(map(path.is_relative_to, nested))]
    for path in own if any(map(_is_result, own)) else found:
        below = path.relative_to(folder)
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in below.parts)
        is_marks = path.with_suffix(".csv").name.endswith(REVIEWED)
        if path.suffix.lower() in {ELAN, *TABLE_SUFFIXES} and not (hidden or is_marks):
            named[normalize("NFC", _stem(below).as_posix()).casefold()].append(path)
    files, outdated = {}, _outdated_results(folder)
    for name, paths in named.items():
        paths = [path for path in paths if not path.name.endswith(FRAMES)] or paths
        if result := [path for path in paths if _is_result(path)]:
            if result[0].resolve() in outdated:
                progress.note(f"Left out {result[0]}, which is outdated or has left its study")
            else:
                files[name] = result[0]
        elif len(paths) > 1:
            problems.append(f"{paths[0]} and {paths[1].name} label the same video; keep one")
        elif paths[0].name not in _STUDY_FILES:
            files[name] = paths[0]
    problems.raise_any()
    return files


def _is_result(path: Path) -> bool:
    return path.name.endswith(EVENTS) and sibling_path(_stem(path), FRAMES).exists()


def _read(
    path: Path,
    video: Path | None,
    time_s: Times,
    face: int | None,
    corrected: bool,
    progress: Progress,
) -> _Labels:
    if not _is_result(path):
        return _Labels(read_labels(path, time_s, face, video_path=video), {})
    if corrected:
        stored = read_corrected(_stem(path))
    else:
        stored = apply_event_table(read_frames(sibling_path(_stem(path), FRAMES)), path)
    for note in stored.notes:
        progress.note(note)
    if len(stored.time_s) != len(time_s):
        raise InputError(f"{path}: its video has {len(stored.time_s)} frames, not {len(time_s)}")
    try:
        estimates = stored.faces[stored.number(face)].estimates
    except ValueError as error:
        raise InputError(f"{path}: --{error}") from None
    return _Labels(None, {au: AUCoding(own.phases, own.events) for au, own in estimates.items()})


def _clock(
    files: tuple[Path, Path], video: Path | None, options: CompareOptions, progress: Progress
) -> tuple[Times, bool]:
    """The frames' times, and whether they are real seconds."""
    for file in files:
        if (frames := sibling_path(_stem(file), FRAMES)).exists():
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
