"""Whole commands, and `aupt predict` against MediaPipe's decoding and face mesh alone.

Each side is a command that may use all cores, and its time includes its start. aupt also finds the
events and writes tables and pictures. The other corpora are made from the longest of the videos.
"""

import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from aupt.face import FaceTracker
from aupt.formats.atomic import atomic_write
from aupt.pipeline.extraction import write_feature_file
from aupt.pipeline.feature_space import make_descriptor
from aupt.pipeline.settings import FeatureSettings
from aupt.video import find_videos, open_video
from benchmarks.footage import loop, remade
from benchmarks.table import Row, check_agreement
from benchmarks.timing import race

PEER, BLENDSHAPES = "MediaPipe's mesh", "MediaPipe's blendshapes"
WIDE = {
    # Clips, their height, their frames a second and their seconds.
    "a clip of 2 s": (1, 360, 25, 2),
    "2 minutes of 720p": (1, 720, 25, 120),
    "4 clips of 20 s, 1080p": (4, 1080, 25, 20),
    "2 clips of 20 s, 4K": (2, 2160, 25, 20),
    "2 clips of 12 s, 200 frames/s": (2, 360, 200, 12),
    "200 clips of 1 s": (200, 360, 25, 1),
}
ON_A_GPU = "64 clips of 2 minutes, 720p", (64, 720, 25, 120)


def rows(args: Namespace) -> Iterator[Row]:
    on_a_gpu = Row(f"`predict` on a GPU, {ON_A_GPU[0]}", target="3,000 frames/s")
    if args.device == "cuda":
        yield _on_corpus(args, on_a_gpu, *ON_A_GPU[1]) if args.videos else on_a_gpu
        return
    given = Row("`predict`, the videos given", target="2x")
    yield from _given(args, given) if args.videos else [given]
    yield on_a_gpu
    writing = Row("`extract` to disk")
    yield _extract(longest(args.videos), writing.work) if args.videos else writing
    with tempfile.TemporaryDirectory() as scratch:
        demo = partial(_aupt_afresh, Path(scratch, "results"), "demo")
        seconds = race({"demo": demo, "help": lambda: _run(sys.executable, "-m", "aupt", "-h")}, 3)
    yield Row("`aupt demo`, after its first run", seconds["demo"], target="6 s")
    yield Row("`aupt --help`", seconds["help"], target="0.3 s")


def wide_rows(args: Namespace) -> Iterator[Row]:
    for name, corpus in WIDE.items():
        row = Row(f"`predict`, {name}")
        yield _on_corpus(args, row, *corpus) if args.videos else row


def _given(args: Namespace, row: Row) -> Iterator[Row]:
    """`predict` and `extract` in one race with both peers."""
    videos, here = list(find_videos(args.videos)), Path(__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        output, theirs = Path(scratch, "results"), dict[str, int]()
        runners: dict[str, Callable[[], object]] = {
            "extract": partial(_aupt_afresh, Path(scratch, "features"), "extract", args.videos),
            "predict": partial(_aupt_afresh, output, "predict", args.videos),
        }
        if args.mediapipe:
            mesh = partial(_run, args.mediapipe, "-P", here / "predict_peer.py", *videos)
            runners[PEER] = lambda: theirs.update({PEER: int(mesh())})
        if args.mediapipe and args.blendshapes:
            script, scores = here / "accuracy_peer.py", Path(scratch, "scores.npz")
            command = args.mediapipe, "-P", script, args.blendshapes, scores, *videos
            runners[BLENDSHAPES] = partial(_run, *command)
        seconds = race(runners, 2)
        frames = sum(len(pd.read_csv(path)) for path in output.rglob("*.frames.csv"))
        if BLENDSHAPES in runners:
            with np.load(scores) as saved:
                theirs[BLENDSHAPES] = sum(map(len, saved.values()))
    for peer, count in theirs.items():
        check_agreement(f"The share of frames that {peer} measured", abs(1 - count / frames), 0.02)
    yield Row(row.work, seconds["predict"], PEER, seconds.get(PEER), row.target, frames)
    yield Row("The same", seconds["predict"], BLENDSHAPES, seconds.get(BLENDSHAPES), "4x", frames)
    yield Row(
        "`extract`, the videos given", seconds["extract"], PEER, seconds.get(PEER), "2x", frames
    )


def _on_corpus(args: Namespace, row: Row, clips: int, height: int, fps: int, seconds: float) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "videos")).mkdir()
        once = remade(longest(args.videos), Path(scratch, "once.mp4"), height, fps, min(seconds, 4))
        loop(once, seconds / 60, first := folder / "0.mp4")
        for number in range(1, clips):
            shutil.copy(first, folder / f"{number}.mp4")
        return _predict(args, row, folder, repeats=1 + (clips * fps * seconds < 1000))


def _predict(args: Namespace, row: Row, folder: Path, repeats: int) -> Row:
    peer, theirs = Path(__file__).with_name("predict_peer.py"), []
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "results")
        runners = {
            "aupt": partial(_aupt_afresh, output, "predict", folder, "--device", args.device)
        }
        if args.mediapipe and args.device == "cpu":
            command = args.mediapipe, "-P", peer, *find_videos(folder)
            runners[PEER] = partial(lambda: theirs.append(int(_run(*command))))
        seconds = race(runners, repeats)
        tracked = pd.concat(map(pd.read_csv, output.rglob("*.frames.csv")))["tracked"]
    if theirs:
        gap = abs(tracked.sum() - theirs[0]) / len(tracked)
        check_agreement(f"{row.work}, the share of frames with a face", gap, 0.02)
        row = replace(row, peer=PEER, peer_seconds=seconds[PEER])
    return replace(row, seconds=seconds["aupt"], frames=len(tracked))


def _extract(path: Path, work: str) -> Row:
    settings, tracker, video = FeatureSettings(), FaceTracker(), open_video(path)
    descriptor = make_descriptor(settings)

    def with_writing() -> None:
        with tempfile.TemporaryDirectory() as scratch, atomic_write(Path(scratch, "a.h5")) as draft:
            write_feature_file(draft, tracker.track(video), descriptor, settings)

    def without() -> None:
        for (track,) in tracker.track(video):
            descriptor.counts(track.faces)

    seconds, frames = race({"with": with_writing, "without": without}), len(video.timestamps())
    return Row(
        work, seconds["with"], "the same without writing", seconds["without"], "0.7x", frames
    )


def longest(folder: Path) -> Path:
    return max(find_videos(folder), key=lambda path: open_video(path).expected_frames() or 0)


def _aupt_afresh(output: Path, *arguments: object) -> None:
    shutil.rmtree(output, ignore_errors=True)
    _run(sys.executable, "-m", "aupt", *arguments, "-o", output)


def _run(*command: object) -> bytes:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout
