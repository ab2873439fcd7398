"""Videos whose frames show their own number, and whose sound is a beep at known times."""

from fractions import Fraction

import av
import numpy as np

BITS, BEEP_S = 8, 0.2


def numbered(number, height=48, width=128):
    """Eight stripes, black or white, that spell the number in binary."""
    stripes = np.repeat([number >> bit & 1 for bit in range(BITS)], width // BITS) * 255
    return np.ascontiguousarray(np.broadcast_to(stripes[:, None], (height, width, 3)), np.uint8)


def number_of(image):
    row = image[len(image) // 2, :, 0]
    centres = ((np.arange(BITS) + 0.5) * len(row) / BITS).astype(int)
    return int((row[centres] > 127) @ 2 ** np.arange(BITS))


def uneven_times(count):
    """A variable rate: steps of 10 to 90 ms."""
    return np.cumsum([0, *np.random.default_rng(0).integers(10, 90, count - 1)]) / 1000


def write_numbered(path, numbers, codec, options=None, times=None, sound=None, beeps=(), delay=0):
    """``sound`` is an audio codec. ``delay`` frames pass before the first picture."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25, options={"g": "12", **(options or {})})
        stream.codec_context.height, stream.codec_context.width = numbered(0).shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        packets = _beeps(container, sound, (len(numbers) + delay) / 25, beeps) if sound else []
        for index, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(numbered(number), "rgb24")
            frame.pts = index + delay if times is None else round(1000 * times[index])
            packets += stream.encode(frame)
        container.mux(sorted(packets + stream.encode(), key=lambda p: p.dts * p.time_base))
    return path


def _beeps(container, codec, length_s, starts, rate=48000):
    stream = container.add_stream(codec, rate=rate, layout="mono")
    time_s = np.arange(round(rate * length_s)) / rate
    loud = np.any([(time_s >= start) & (time_s < start + BEEP_S) for start in starts], 0)
    samples = (0.5 * loud * np.sin(2 * np.pi * 880 * time_s)).astype(np.float32)
    packets = []
    for first in range(0, len(samples), 960):
        frame = av.AudioFrame.from_ndarray(samples[None, first : first + 960], "fltp", "mono")
        frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), first
        packets += stream.encode(frame)
    return packets + stream.encode()
