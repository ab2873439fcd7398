"""``aupt.segment`` and ``aupt.segment_files``: events from the output of OpenFace or py-feat."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aupt import __version__
from aupt.api.arguments import PathLike, Paths, as_paths, checked
from aupt.errors import InputError, Problems, UsageError
from aupt.facs import parse_targets, sort_aus, split_target, with_combinations
from aupt.formats.clip import Clip, Side
from aupt.formats.files import reading
from aupt.formats.inputs import deduplicate
from aupt.formats.manifest import read_manifest
from aupt.formats.naming import name_for
from aupt.formats.results.stored import EVENTS, FRAMES
from aupt.formats.results.tables import PLACEMENT
from aupt.formats.scores.openface import is_openface_header, read_openface
from aupt.formats.scores.pyfeat import is_pyfeat_header, read_pyfeat
from aupt.formats.scores.signals import FaceScores
from aupt.formats.tables.cells import parse_number
from aupt.formats.tables.numeric import NumericTable
from aupt.formats.tables.table import SPREADSHEET_SUFFIXES, read_table
from aupt.model.events import EventRules
from aupt.model.segmentation import segment as segment_signal
from aupt.progress import Progress, as_progress
from aupt.report.result import FaceResult, Result
from aupt.study.outputs import JobReport
from aupt.study.run import finish_run, planned_run, write_result
from aupt.video import open_video
from aupt.video.finding import check_fps

_EXPECTED = "the AU columns of OpenFace (AU12_r) or py-feat (frame, AU12)"

AUs = str | int | Iterable[Any]


@checked
def segment(
    scores: PathLike,
    *,
    aus: AUs | None = None,
    fps: float | None = None,
    face: Side | None = None,
    threshold: float = 0.5,
    min_duration: float = 0.0,
    merge_gap: float = 0.0,
) -> Result:
    """Find events and their phases in one CSV file of OpenFace or py-feat. Nothing is written.

    Args:
        scores: The file, with a row per frame and face.
        aus: A list such as ``[12, 45]``; by default all. A combination such as "6+12" is active
            where all of its parts are, and adds those too.
        fps: The frame rate, for files that do not hold it, such as py-feat's.
        face: "left" or "right", to keep that one of two people.
        threshold: From 0 to 1. Raise it for fewer events, lower it for more.
        min_duration: Drop events that are shorter, in seconds.
        merge_gap: Join events of one AU that are at most so many seconds apart.

    Returns:
        A ``Result`` like that of ``aupt.predict``, without levels and head pose.

    Raises:
        InputError: The file cannot be used.
        UsageError: An argument is wrong.

    Example:
        >>> import tempfile, numpy as np, pandas as pd, aupt
        >>> frame = np.arange(100)
        >>> smile = np.interp(frame, [20, 30, 60, 75], [0, 3, 3, 0])
        >>> table = pd.DataFrame({"frame": frame + 1, "timestamp": frame / 25, "AU12_r": smile})
        >>> table.to_csv(path := f"{tempfile.mkdtemp()}/openface.csv", index=False)
        >>> aupt.segment(path).events[["apex_start_frame", "apex_end_frame"]].to_numpy().tolist()
        [[30, 60]]
    """
    check_fps(fps)
    path, problems = Path(scores), Problems()
    rules = EventRules(threshold, min_duration, merge_gap)
    with problems.at(path):
        return _result(Clip(path.stem, open_video(path), face=face, fps=fps), _targets(aus), rules)
    raise InputError(*problems)


@checked
def segment_files(
    inputs: Paths,
    output: PathLike = "aupt-results",
    *,
    aus: AUs | None = None,
    fps: float | None = None,
    threshold: float = 0.5,
    min_duration: float = 0.0,
    merge_gap: float = 0.0,
    progress: bool | Progress = False,
) -> pd.DataFrame | None:
    """Find events in many files of OpenFace or py-feat, and write them to a folder of results.

    This is ``aupt segment``. The folder is like that of ``aupt.predict_files``.

    Args:
        inputs: One or several CSV files, folders of them, or manifests.
        output: The folder of results.
        aus: A list such as ``[12, 45]``; by default all. A combination such as "6+12" is active
            where all of its parts are, and adds those too.
        fps: The frame rate, for the files that neither hold it nor have it in a manifest.
        threshold: From 0 to 1. Raise it for fewer events, lower it for more.
        min_duration: Drop events that are shorter, in seconds.
        merge_gap: Join events of one AU that are at most so many seconds apart.
        progress: Whether to show a progress bar and notes.

    Returns:
        The table of ``summary.csv``, with a row per file, face and AU.

    Raises:
        InputError: Some inputs failed, and the others are finished.
        UsageError: An argument is wrong.

    Example:
        >>> summary = aupt.segment_files("processed", "results")  # doctest: +SKIP
    """
    check_fps(fps)
    paths, progress, report = as_paths(inputs), as_progress(progress), JobReport()
    rules, found = EventRules(threshold, min_duration, merge_gap), list[Clip]()
    for path in paths:
        with report.failures.at(path), reading(path):
            found += (replace(clip, fps=clip.fps or fps) for clip in _files_in(path))
    clips = deduplicate(found, report.failures)
    recipe: dict[str, Any] = {"aupt_version": __version__, "settings": asdict(rules)}
    if targets := _targets(aus):
        recipe["aus"] = targets
    with (
        planned_run(Path(output), clips, paths, recipe, progress) as plan,
        progress.task("Segmenting", len(plan.groups)) as advance,
    ):
        for group in plan.groups:
            report.add(group.report)
            for clip in (clip for clip in group.clips if clip.name in group.pending):
                with report.failures.at(clip.video.path):
                    origin, result = group.pending[clip.name], _result(clip, targets, rules)
                    report.add(done := write_result(plan.study.outputs, origin, clip, result))
                    for note in done.notes:
                        progress.note(note)
            advance(1)
    return finish_run(plan, report, progress)


def _targets(aus: AUs | None) -> tuple[str, ...]:
    """The AUs to report, with the parts of each combination. None at all stands for all."""
    if aus is None or (isinstance(aus, str) and aus.casefold() == "all"):
        return ()
    try:
        asked = parse_targets(aus)
    except ValueError as error:
        raise UsageError(error) from None
    if not asked:
        raise UsageError("no AU is chosen")
    return sort_aus([*asked, *(part for au in asked for part in split_target(au))])


def _result(clip: Clip, targets: Sequence[str], rules: EventRules) -> Result:
    table = NumericTable(clip.video.path, _is_scores, _EXPECTED)
    scores = (read_openface if is_openface_header(table.columns) else read_pyfeat)(table, clip.fps)
    faces = {}
    for number, face in _chosen(scores.faces, clip.face).items():
        aus = [au for au in targets or face.signals if "+" not in au]
        if missing := [au for au in aus if au not in face.signals]:
            raise ValueError(f"it has no {', '.join(missing)}, only {', '.join(face.signals)}")
        found = {au: segment_signal(face.signals[au], scores.time_s, rules) for au in aus}
        estimates = with_combinations(found, (au for au in targets if "+" in au))
        tracked = np.any([~np.isnan(signal.values) for signal in face.signals.values()], 0)
        placement = np.pad(face.boxes, ((0, 0), (0, len(PLACEMENT) - 3)), constant_values=np.nan)
        lacking = f"not observed: the file has no scores in {1 - tracked.mean():.0%} of frames"
        faces[number] = FaceResult(
            tracked, placement, estimates, left_out=lacking * bool(tracked.mean() < 0.5)
        )
    return Result.of(clip.name, scores.time_s, faces, notes=scores.notes)


def _chosen(faces: Mapping[int, FaceScores], side: Side | None) -> Mapping[int, FaceScores]:
    if side is None:
        return faces
    placed = [face for face in faces.values() if face.typical_x is not None]
    if len(placed) != 2:
        raise ValueError(f"the {side} face is asked for, but the file does not place two faces")
    return {0: (min if side == "left" else max)(placed, key=lambda face: face.typical_x or 0)}


def _is_scores(columns: set[str]) -> bool:
    return is_openface_header(columns) or is_pyfeat_header(columns)


def _is_manifest(path: Path) -> bool:
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        return True
    table = NumericTable(path, lambda columns: _is_scores(columns) or "video" in columns, _EXPECTED)
    return not _is_scores(set(table.columns))


def _files_in(path: Path) -> Iterator[Clip]:
    """Each file of scores as a clip. It stands in the place of the video, and is never decoded."""
    if path.is_dir():
        if not (found := list(_tables_below(path))):
            raise InputError(f"{path}: found no CSV file in this folder")
        for file in found:
            yield Clip(name_for(file.relative_to(path), False), open_video(file))
    elif _is_manifest(path):
        rows = read_table(path, {"video"}.issubset, "the column video").rows
        for clip, row in zip(read_manifest(path), rows, strict=True):
            # The manifest may be that of the videos, with each one's scores beside it.
            scores = clip.video.path.with_suffix(".csv")
            own = clip.video if clip.video.path.suffix.lower() == ".csv" else open_video(scores)
            rate = parse_number(row["fps"], "fps") if row["fps"] else None
            yield Clip(clip.name, own, face=clip.face, fps=rate, extra=clip.extra, place=clip.place)
    else:
        yield Clip(path.stem, open_video(path))


def _tables_below(folder: Path) -> Iterator[Path]:
    """Without those that have a ``video`` column or are otherwise aupt's own."""
    for file in sorted(folder.rglob("*.[cC][sS][vV]")):
        hidden = any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
        if hidden or file.name.endswith((FRAMES, EVENTS)):
            continue
        with suppress(InputError):  # It is reported as a file that failed.
            if _is_manifest(file):
                continue
        yield file
