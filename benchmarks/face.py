"""Face tracking against MediaPipe's face mesh, on the same decoded frames.

    python -m benchmarks.face VIDEOS PYTHON

PYTHON belongs to an environment with mediapipe==0.10.14. MediaPipe's threads cannot be limited,
so each side's processor time is compared, as its best of several turns. aupt's includes
registration, which MediaPipe does not do. Lengths are in pixels of a 200x200 registered face.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from aupt.face import FaceTracker, Track
from aupt.face.landmarks import LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS, STABLE
from aupt.face.registration import EYE_DISTANCE
from aupt.video import Frame, find_videos, open_video

Landmarks = NDArray[np.float64]
"""(T, 478, 2), NaN where no face was seen."""


def run_aupt(tracker: FaceTracker, frames: list[Frame]) -> tuple[float, Landmarks]:
    start = time.process_time()
    track = Track.concatenate([first for (first,) in tracker.track(frames)])
    seconds = time.process_time() - start
    landmarks = track.landmarks[..., :2].double().numpy()
    return seconds, np.where(track.tracked[:, None, None], landmarks, np.nan)


def run_peer(peer: "subprocess.Popen[str]", images: Path) -> tuple[float, Landmarks]:
    assert peer.stdin
    assert peer.stdout
    print(images, file=peer.stdin, flush=True)
    return float(peer.stdout.readline()), np.load(images.with_name("landmarks.npy"))


def mean_length(vectors: Landmarks) -> float:
    return float(np.nanmean(np.linalg.norm(vectors, axis=-1)))


def compare(
    tracker: FaceTracker, peer: "subprocess.Popen[str]", video: Path, scratch: Path, repeats: int
) -> dict[str, float]:
    frames = list(open_video(video))
    images = scratch / "images.npy"
    np.save(images, [frame.image for frame in frames])
    turns = [(run_aupt(tracker, frames), run_peer(peer, images)) for _ in range(repeats)]
    (_, ours), (_, theirs) = turns[0]
    eyes = ours[:, LEFT_EYE_CORNERS].mean(1) - ours[:, RIGHT_EYE_CORNERS].mean(1)
    scale = EYE_DISTANCE / mean_length(eyes)

    row: dict[str, float] = {"frames": len(frames)}
    for name, results in zip(("aupt", "mediapipe"), zip(*turns, strict=True), strict=True):
        landmarks = results[0][1]
        row[f"{name} ms"] = min(seconds for seconds, _ in results) * 1000 / len(frames)
        row[f"{name} tracked"] = np.isfinite(landmarks[:, 0, 0]).mean()
        # How far a point is from midway between its places in the frames before and after.
        row[f"{name} jitter"] = mean_length(np.diff(landmarks[:, STABLE], 2, axis=0)) / 2 * scale
    return row | {"apart": mean_length(ours - theirs) * scale}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    torch.set_num_threads(1)
    tracker = FaceTracker()
    command = [args.python, "-P", Path(__file__).with_name("face_peer.py")]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer,
    ):
        rows = {
            video.name: compare(tracker, peer, video, Path(scratch), args.repeats)
            for video in find_videos(args.videos)
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    weights = table.pop("frames")
    table.loc["all frames"] = np.average(table, axis=0, weights=weights)
    table["speed-up"] = table["mediapipe ms"] / table["aupt ms"]
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
