"""Labels against the curves that move the face."""

from dataclasses import astuple

import numpy as np
import pytest

from tools.render.curves import Take
from tools.render.labels import Scale, label, measured_labels
from tools.render.rig import play
from tools.render.script import write_script

SCRIPTED = (1, 2, 4, 5, 7, 9, 10, 12, 15, 16, 17, 18, 43, 45)
PEAKS = {"A": (0.3, 0.44), "B": (0.44, 0.58), "C": (0.58, 0.72), "D": (0.72, 0.86), "E": (0.86, 1)}


@pytest.mark.parametrize("natural", [True, False])
@pytest.mark.parametrize(("frames", "fps"), [(250, 25), (100, 15), (300, 60), (20, 25), (1, 25)])
def test_scripted_labels_describe_the_curves(natural, frames, fps):
    take = Take(SCRIPTED, frames, fps, 64, natural)
    for seed in range(15):
        rng = np.random.default_rng(seed)
        script = write_script(rng, take)
        sides = play(rng, take, script)
        for au in (f"AU{au}" for au in SCRIPTED):
            curve, cover = np.maximum(sides["L"][au], sides["R"][au]), np.zeros(frames)
            for event in script.get(au, []):
                _, start, apex_start, apex_end, end, level, _ = astuple(label(au, event, frames))
                assert 0 <= start <= apex_start <= apex_end <= end < frames
                cover[start : end + 1] += 1
                apex, (low, high) = curve[apex_start : apex_end + 1], PEAKS[level]
                assert 0.94 * low <= apex.min() <= apex.max() <= 1.06 * high
                # The wobble is at most 6%, so that is all by which a ramp may turn back.
                for ramp in (curve[start : apex_start + 1], curve[apex_end : end + 1][::-1]):
                    assert (ramp[1:] > 0.94 * ramp[:-1]).all()
            np.testing.assert_array_equal(cover, curve > 0)


def test_natural_clips_hold_most_aus_and_cut_some():
    take = Take((1, 2, 4, 12, 45), 250, 25, 64, natural=True)
    scripts = [write_script(np.random.default_rng(seed), take) for seed in range(100)]
    for au in ("AU1", "AU2", "AU4", "AU12"):
        assert np.mean([au in script for script in scripts]) > 0.5
        events = [event for script in scripts for event in script.get(au, [])]
        assert any(event.start < 0 for event in events)
        assert any(event.end >= take.frames for event in events)
        frames = sum(min(event.end + 1, take.frames) - max(event.start, 0) for event in events)
        assert 0.1 < frames / take.frames / len(scripts) < 0.3


def test_half_of_the_stills_smile_and_none_blinks_or_moves_its_brows():
    take = Take(SCRIPTED, 1, 25, 64, natural=True, still=True)
    scripts = [write_script(np.random.default_rng(seed), take) for seed in range(200)]
    assert 0.4 < np.mean(["AU12" in script for script in scripts]) < 0.6
    assert not {"AU1", "AU2", "AU4", "AU45"} & {action for script in scripts for action in script}


def test_measured_labels_follow_a_curve():
    #                 0  1    2  3  4   5  6  7  8  9  10 11   12 13
    curve = np.array([0, 0.7, 2, 9, 10, 6, 9, 3, 5, 7, 2, 0.6, 0, 1])
    labels = measured_labels("AU25", curve, Scale(absent=0.5, present=1, extreme=10))
    assert [astuple(row)[1:] for row in labels] == [
        (1, None, None, 1, "", "unknown"),
        (2, 3, 6, 7, "E", ""),  # the dip to 6 is shallow; that to 3 ends the event
        (8, 9, 9, 10, "D", ""),
        (11, None, None, 11, "", "unknown"),
        (13, 13, 13, 13, "A", ""),
    ]
