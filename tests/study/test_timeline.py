import io

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from aupt.facs import Estimate, Event, runs
from aupt.report.lettering import CachedText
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
    for axes in figure.axes:
        assert axes.get_yticklabels()[0].get_text().startswith("AU45 (unchecked)")


def pixels_of(figure):
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.array(canvas.buffer_rgba())[..., :3].astype(int)


def test_the_axes_are_in_seconds_and_can_be_restyled_without_affecting_the_next_plot():
    result = result_of(100, (Event(25, 49, (30, 39)),))
    before = pixels_of(result.plot())
    (axes,) = (figure := result.plot()).axes
    assert (axes.get_xlabel(), axes.get_xlim()) == ("time, seconds", pytest.approx((0, 4)))
    spans = [path.vertices[:2, 0] for path in axes.collections[0].get_paths()]
    np.testing.assert_allclose(spans, [(1, 1.2), (1.6, 2), (1.2, 1.6)])

    axes.set_xlim(1, 2)
    axes.tick_params(labelcolor="#00ff00", labelsize=14)
    assert (pixels_of(figure) == (0, 255, 0)).all(2).any()
    assert "1.2" in [label.get_text() for label in axes.get_xticklabels()]
    np.testing.assert_array_equal(pixels_of(result.plot()), before)
    with rc_context({"figure.facecolor": "red"}):
        assert pixels_of(result.plot())[0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize("crop", [None, "tight"])
def test_the_key_starts_at_the_axes_edge_also_when_cropped_as_in_jupyter(crop):
    figure = result_of(100, (Event(0, 49, (30, 39)),)).plot()
    figure.savefig(png := io.BytesIO(), dpi=150, bbox_inches=crop)
    onset = (np.array(Image.open(png).convert("RGB")) == (0xF2, 0xB8, 0x4B)).all(2)
    key, *_, band = onset[onset.any(1)]
    assert key.argmax() == pytest.approx(band.argmax(), abs=2)


def test_a_long_clip_has_an_axes_per_row():
    rows = result_of(90_000, ()).plot().axes
    np.testing.assert_allclose([a.get_xlim() for a in rows], 300 * (np.c_[0:12] + np.r_[0, 1]))
    assert [label.get_text() for label in rows[1].get_xticklabels()][:2] == ["5:00", "6:00"]


def test_a_vector_file_keeps_the_labels_as_text():
    with rc_context({"svg.fonttype": "none"}):
        result_of(100, ()).plot().savefig(svg := io.StringIO(), format="svg")
    assert ">time, seconds</text>" in svg.getvalue()


@pytest.mark.parametrize(("ha", "va"), [("right", "center_baseline"), ("center", "top")])
@pytest.mark.parametrize("dpi", [100, 300])
def test_cached_text_lies_where_matplotlibs_does(ha, va, dpi):
    figure = Figure((2, 1), dpi)
    text = figure.text(0.5, 0.5, "AU12\nblink", ha=ha, va=va, size=9)
    plain = np.argwhere(pixels_of(figure)[..., 0] < 128)
    CachedText.convert(text)
    cached = np.argwhere(pixels_of(figure)[..., 0] < 128)
    assert np.abs(np.ptp(cached, axis=0) - np.ptp(plain, axis=0)).max() <= 0.02 * dpi
    assert np.abs(cached.min(0) - plain.min(0)).max() <= 0.04 * dpi
