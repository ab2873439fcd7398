"""``aupt segment``: the output of OpenFace or py-feat to a folder of tables and pictures."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from aupt import __version__
from aupt.errors import InputError
from aupt.formats.cells import parse_number
from aupt.formats.clip import Clip, Side
from aupt.formats.files import reading
from aupt.formats.inputs import each_once
from aupt.formats.manifest import read_manifest
from aupt.formats.naming import name_for
from aupt.formats.openface import is_openface_header, read_openface
from aupt.formats.pyfeat import is_pyfeat_header, read_pyfeat
from aupt.formats.recorded import EVENTS, FRAMES
from aupt.formats.results import PLACEMENT
from aupt.formats.scores import ScoredFace
from aupt.formats.table import SPREADSHEET_SUFFIXES, read_table
from aupt.formats.wide_table import WideTable
from aupt.jobs.report import Report
from aupt.jobs.study import Study
from aupt.model.events import EventRules
from aupt.model.segmentation import segment
from aupt.pipeline.progress import Progress
from aupt.report.result import FaceResult, Result
from aupt.video import open_video
from aupt.video.finding import check_fps

_EXPECTED = "the AU columns of OpenFace (AU12_r) or py-feat (frame, AU12)"


def segment_files(
    inputs: Sequence[Path], output: Path, fps: float | None, rules: EventRules, progress: Progress
) -> Report:
    """A file that fails is listed in the report, and the others are finished."""
    check_fps(fps)
    study, report = Study(output), Report()
    files: list[tuple[Clip, float | None]] = []
    for path in inputs:
        with report.failures.at(path), reading(path):
            files += _files_in(path)
    clips = each_once((clip for clip, _ in files), report.failures)
    rates = {clip.place: rate or fps for clip, rate in files}
    study.enrol(clips, inputs)
    common = {"aupt_version": __version__, "settings": asdict(rules), "fps": fps}
    with progress.task("Segmenting", len(clips)) as advance:
        for clip in clips:
            rate = rates[clip.place]
            recipe = common | {"fps": rate, "face": clip.face}
            with report.failures.at(clip.video.path):
                if study.is_finished(clip, recipe):
                    report.skipped.append(clip.name)
                else:
                    for note in study.write(clip, _result(clip, rate, rules), recipe):
                        progress.note(note)
                    report.written.append(clip.name)
            advance(1)
    study.finish(report, common, progress)
    return report


def _result(clip: Clip, fps: float | None, rules: EventRules) -> Result:
    table = WideTable(clip.video.path, _is_scores, _EXPECTED)
    scores = (read_openface if is_openface_header(table.columns) else read_pyfeat)(table, fps)
    faces = {}
    for number, face in _chosen(scores.faces, clip.face).items():
        estimates = {au: segment(own, scores.time_s, rules) for au, own in face.signals.items()}
        tracked = np.any([~np.isnan(signal.values) for signal in face.signals.values()], 0)
        placement = np.pad(face.boxes, ((0, 0), (0, len(PLACEMENT) - 3)), constant_values=np.nan)
        faces[number] = FaceResult(tracked, placement, estimates)
    return Result.of(clip.name, scores.time_s, faces, notes=scores.notes)


def _chosen(faces: Mapping[int, ScoredFace], side: Side | None) -> Mapping[int, ScoredFace]:
    if side is None:
        return faces
    placed = [face for face in faces.values() if not np.isnan(face.boxes[:, 0]).all()]
    if len(placed) != 2:
        raise ValueError(f"the {side} face is asked for, but the file does not place two faces")
    return {0: (min if side == "left" else max)(placed, key=lambda f: np.nanmedian(f.boxes[:, 0]))}


def _is_scores(columns: set[str]) -> bool:
    return is_openface_header(columns) or is_pyfeat_header(columns)


def _is_manifest(path: Path) -> bool:
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        return True
    table = WideTable(path, lambda columns: _is_scores(columns) or "video" in columns, _EXPECTED)
    return not _is_scores(set(table.columns))


def _files_in(path: Path) -> Iterator[tuple[Clip, float | None]]:
    """With the frame rate that a manifest gives. As a clip's video, a file is never decoded."""
    if path.is_dir():
        if not (found := list(_tables_below(path))):
            raise InputError(f"{path}: found no CSV file in this folder")
        for file in found:
            yield Clip(name_for(file.relative_to(path), False), open_video(file)), None
    elif _is_manifest(path):
        rows = read_table(path, {"video"}.issubset, "the column video").rows
        for clip, row in zip(read_manifest(path), rows, strict=True):
            # The manifest may be that of the videos, with each one's scores beside it.
            scores = clip.video.path.with_suffix(".csv")
            own = clip.video if clip.video.path.suffix.lower() == ".csv" else open_video(scores)
            rate = parse_number(row["fps"], "fps") if row["fps"] else None
            yield Clip(clip.name, own, face=clip.face, extra=clip.extra, place=clip.place), rate
    else:
        yield Clip(path.stem, open_video(path)), None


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
