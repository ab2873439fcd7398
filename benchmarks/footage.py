"""Making videos to measure on: encoded anew, at another size or rate, or looped."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from aupt.video import open_video


def encode(path: Path, time_s: np.ndarray, images: Iterable[np.ndarray]) -> Path:
    with av.open(path, "w") as container:
        rate = round(1 / np.diff(time_s).mean())
        stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
        stream.codec_context.time_base = Fraction(1, 90_000)
        for second, image in zip(time_s, images, strict=True):
            height, width = (size // 2 * 2 for size in image.shape[:2])
            frame = av.VideoFrame.from_ndarray(image[:height, :width].copy(), "rgb24")
            if not second:
                stream.codec_context.height, stream.codec_context.width = height, width
            frame.pts = round(second * 90_000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remade(video: Path, path: Path, height: int, fps: int = 25, seconds: float = 4) -> Path:
    """The first seconds of a video at a steady rate, in the middle of a 16:9 picture."""
    time_s = np.arange(0, seconds, 1 / fps)
    shown = np.searchsorted(open_video(video).timestamps(), time_s, "right") - 1
    pictures = (
        np.asarray(ImageOps.pad(Image.fromarray(frame.image), (height * 16 // 9, height)))
        for frame, times in zip(open_video(video), np.bincount(shown), strict=False)
        for _ in range(times)
    )
    return encode(path, time_s, pictures)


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
