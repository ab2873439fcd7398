"""Writing the videos that tests read."""

from fractions import Fraction

import av
import numpy as np


def write_video(path, images, fps=25, times=None, codec="libx264", options=None, configure=None):
    """Encode RGB images, at ``fps`` or at the given seconds."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=fps, options=options or {"crf": "12"})
        stream.height, stream.width = images[0].shape[:2]
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if configure:
            configure(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts = index if times is None else round(1000 * times[index])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_image(path, image):
    av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24").save(path)
    return path


def greys(count, height=48, width=64):
    """Flat frames, each 4 grey levels brighter than the one before."""
    return [np.full((height, width, 3), 16 + 4 * i % 224, np.uint8) for i in range(count)]
