import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from aupt.facs import Estimate, Event, runs
from aupt.report.result import FaceResult, Result


def result_of(frames, events):
    estimate = Estimate(np.zeros(frames), events, np.zeros(frames))
    face = FaceResult(np.ones(frames, bool), np.zeros((frames, 6)), {"AU45": estimate})
    return Result.of("$x^$", np.arange(frames) / 25, {0: face}, ["AU45"])


@pytest.mark.parametrize("frames", [1, 2300, 3001, 90_000])
def test_every_blink_can_be_seen_however_long_the_clip(frames):
    blinks = tuple(Event(t, t + 4, (t + 2, t + 2)) for t in range(30, frames - 5, 100))
    figure = result_of(frames, blinks).plot()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[100:, :, :3]
    coloured = np.ptp(pixels, axis=2) > 40
    lanes = [coloured[a : b + 1].any(0) for a, b in runs(coloured.any(1))]
    assert sum(lane[first] for lane in lanes for first, _ in runs(lane)) == len(blinks)
    assert "AU45 (unchecked)" in [artist.get_label() for artist in figure.artists]
