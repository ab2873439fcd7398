"""The whole of ``aupt predict`` against MediaPipe's decoding and face mesh alone.

    python -m benchmarks.predict VIDEOS PYTHON

PYTHON belongs to an environment with mediapipe==0.10.14. Each side is a command that may use all
cores, and its time includes its start. aupt also finds the events and writes tables and pictures.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from aupt.video import find_videos, open_video
from benchmarks.timing import race


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def aupt(*arguments: object) -> None:
    with tempfile.TemporaryDirectory() as output:
        run(sys.executable, "-m", "aupt", *arguments, "-o", output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    videos = list(find_videos(args.videos))
    frames = sum(len(open_video(video).timestamps()) for video in videos)
    peer = Path(__file__).with_name("predict_peer.py")
    seconds = race(
        {
            "aupt predict": lambda: aupt("predict", args.videos),
            "mediapipe": lambda: run(args.python, "-P", peer, *videos),
            "aupt demo": lambda: aupt("demo"),
            "aupt --help": lambda: run(sys.executable, "-m", "aupt", "--help"),
        },
        args.repeats,
    )
    print(f"{len(videos)} videos, {frames} frames")
    for name, best in seconds.items():
        rate = f", {frames / best:.0f} frames/s" * (name in ("aupt predict", "mediapipe"))
        print(f"{name}: {best:.2f} s{rate}")


if __name__ == "__main__":
    main()
