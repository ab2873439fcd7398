"""Time, disk and peak memory of `aupt extract` and `aupt predict` on long clips.

    python -m benchmarks.scale VIDEO [--minutes 1 10] [--height 360] [--scratch DIR]

The clips loop VIDEO. Each command runs in a process of its own, with its default settings, and its
time includes its start. Peak memory comes from `os.wait4`, which Windows lacks.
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

from benchmarks.footage import loop, remade


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    disk_bytes: int
    peak_bytes: int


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path, help="a clip of a face, some seconds long")
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--height", type=int, default=360)
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        scratch = Path(folder)
        once = remade(options.video, scratch / "once.mp4", options.height, seconds=8)
        for row in table(once, options.minutes, scratch):
            print(row, flush=True)


if __name__ == "__main__":
    main()
