"""Time, disk and peak memory of `aupt extract` and `aupt predict` on long clips.

    python -m benchmarks.scale VIDEO [--minutes 3 30] [--scratch DIR]

The clips loop VIDEO. Each command runs in a process of its own, with its default settings, and its
time includes its start. Then `extract` on VIDEO races the same tracking and counting without
writing, on one thread. Peak memory comes from `os.wait4`, which Windows lacks.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av

from aupt.video import open_video


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    disk_bytes: int
    peak_bytes: int


def encode(video: Path, path: Path) -> None:
    """Any video as H.264 at a steady rate, so that its packets can be repeated."""
    times = open_video(video).timestamps()
    with av.open(str(path), "w") as container:
        rate = round((len(times) - 1) / times[-1])
        stream = container.add_stream("libx264", rate=rate, options={"crf": "18"})
        for index, frame in enumerate(open_video(video)):
            if not index:
                stream.height, stream.width = (size // 2 * 2 for size in frame.image.shape[:2])
            picture = av.VideoFrame.from_ndarray(frame.image, "rgb24")
            picture.pts = index
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def loop(once: Path, minutes: float, path: Path) -> tuple[int, float]:
    """Repeat a clip in whole turns until it is so long. Gives its frames and its hours."""
    with av.open(str(once)) as first, av.open(str(path), "w") as container:
        model = first.streams.video[0]
        assert model.duration
        assert model.time_base
        stream = container.add_stream_from_template(model)
        seconds = float(model.duration * model.time_base)
        turns = max(round(60 * minutes / seconds), 1)
        for turn in range(turns):
            with av.open(str(once)) as source:
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts += turn * model.duration
                        packet.dts += turn * model.duration
                        packet.stream = stream
                        container.mux(packet)
        return turns * model.frames, turns * seconds / 3600


def measure(command: str, clip: Path, output: Path) -> Cost:
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "aupt", command, str(clip), "-o", str(output)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"aupt {command} failed")
    disk = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
    shutil.rmtree(output)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, disk, peak)


def table(once: Path, lengths: list[float], scratch: Path) -> Iterator[str]:
    yield (
        "| Command | Clip | Frames/s | Time per hour | Processor time per hour | Disk per hour "
        "| Peak memory |"
    )
    yield "|---|--:|--:|--:|--:|--:|--:|"
    for command in ("extract", "predict"):
        measure(command, once, scratch / "results")  # The kernels are compiled on first use.
        for minutes in lengths:
            frames, hours = loop(once, minutes, clip := scratch / "looped.mp4")
            cost = measure(command, clip, scratch / "results")
            yield (
                f"| `{command}` | {60 * hours:.1f} min | {frames / cost.seconds:.0f} "
                f"| {cost.seconds / 60 / hours:.1f} min "
                f"| {cost.processor_seconds / 60 / hours:.1f} min "
                f"| {cost.disk_bytes / 1e6 / hours:,.0f} MB | {cost.peak_bytes / 1e6:,.0f} MB |"
            )


def speed_with_writing(once: Path, path: Path) -> float:
    """As a share of the speed without."""
    # Only now: a child's peak memory starts from its parent's.
    import torch

    from aupt.face import FaceTracker
    from aupt.pipeline.extraction import extract
    from aupt.pipeline.settings import FeatureSettings
    from aupt.pipeline.space import make_descriptor
    from aupt.pipeline.staging import staged
    from benchmarks.timing import race

    torch.set_num_threads(1)
    settings, tracker, video = FeatureSettings(), FaceTracker(), open_video(once)
    descriptor = make_descriptor(settings)

    def with_writing() -> None:
        with staged(path) as draft:
            extract(tracker.track(video), None, descriptor, settings, draft)

    def without() -> None:
        for (track,) in tracker.track(video):
            descriptor.counts(track.faces)

    seconds = race({"with": with_writing, "without": without})
    return seconds["without"] / seconds["with"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path, help="a clip of a face, some seconds long")
    parser.add_argument("--minutes", type=float, nargs="+", default=[3, 30])
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        scratch = Path(folder)
        encode(options.video, once := scratch / "once.mp4")
        for row in table(once, options.minutes, scratch):
            print(row, flush=True)
        share = speed_with_writing(once, scratch / "once.h5")
        print(f"\n`extract` runs at {share:.2f} of the speed of the same job without writing.")


if __name__ == "__main__":
    main()
