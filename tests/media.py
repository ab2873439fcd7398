"""Writing the videos that tests read."""

from fractions import Fraction

import av
import numpy as np


def write_video(
    path,
    images,
    fps=25,
    times=None,
    codec="libx264",
    options=None,
    configure=None,
    sound=None,
    container_options=None,
):
    """Encode RGB images, at ``fps`` or at the given seconds.

    ``sound`` is the start and the end, in seconds, of an audio stream of noise.
    """
    with av.open(str(path), "w", container_options=container_options) as container:
        quality = {} if codec == "ffv1" else {"crf": "12"}
        stream = container.add_stream(codec, rate=fps, options=options or quality)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if configure:
            configure(stream)
        if sound:
            _add_noise(container, *sound)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts = index if times is None else round(1000 * times[index])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _add_noise(container, start_s, end_s, rate=48000):
    stream = container.add_stream("aac", rate=rate, layout="mono")
    samples = np.random.default_rng(0).random((1, round(rate * (end_s - start_s))), np.float32)
    frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
    frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(rate * start_s)
    container.mux([*stream.encode(frame), *stream.encode()])


def write_image(path, image):
    av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24").save(path)
    return path


def greys(count, height=48, width=64):
    """Flat frames, each 4 grey levels brighter than the one before."""
    return [np.full((height, width, 3), 16 + 4 * i % 224, np.uint8) for i in range(count)]
