"""Labels against the curves that move the face."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from tools.render.acting import act, play, stronger_side
from tools.render.curves import Event, Take
from tools.render.labels import SIDED, Scale, label, measured_labels, scripted_labels
from tools.render.motion import move
from tools.render.photo_rig import PHOTO_RIG
from tools.render.script import write_script
from tools.render.speech import babble

SCRIPTED = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 16, 17, 18, 20, 24, 43, 45)
PEAKS = {"A": (0.25, 0.4), "B": (0.4, 0.55), "C": (0.55, 0.7), "D": (0.7, 0.85), "E": (0.85, 1)}
CLIP = Take(SCRIPTED, 250, 25, 64, natural=True)


def scripts(take, count):
    return [write_script(np.random.default_rng(k), take, PHOTO_RIG.actions) for k in range(count)]


def rows(script, voice=0.0):
    played = play(np.random.default_rng(0), CLIP, script)
    actions = stronger_side(played) | {"voice": np.full(CLIP.frames, voice)}
    return {(row.au, row.status) for row in scripted_labels(script, actions, still=False)}


@pytest.mark.parametrize("natural", [True, False])
@pytest.mark.parametrize(("frames", "fps"), [(250, 25), (100, 15), (300, 60), (20, 25), (1, 25)])
def test_scripted_labels_describe_the_curves(natural, frames, fps):
    take = Take(SCRIPTED, frames, fps, 64, natural)
    for seed in range(15):
        rng = np.random.default_rng(seed)
        script = write_script(rng, take, PHOTO_RIG.actions)
        sides = play(rng, take, script)
        for au in (f"AU{au}" for au in SCRIPTED):
            curve, cover = np.maximum(sides["L"][au], sides["R"][au]), np.zeros(frames)
            for event in script.get(au, []):
                _, start, apex_start, apex_end, end, level, _, lean = astuple(
                    label(au, event, frames)
                )
                assert 0 <= start <= apex_start <= apex_end <= end < frames
                cover[start : end + 1] += 1
                apex, (low, high) = curve[apex_start : apex_end + 1], PEAKS[level]
                assert 0.94 * low <= apex.min() <= apex.max() <= 1.06 * high
                left, right = sides["L"][au][apex_start], sides["R"][au][apex_start]
                if au in SIDED:
                    assert lean == pytest.approx((left - right) / max(left, right), abs=0.0051)
                # The wobble is at most 6%, so that is all by which a ramp may turn back.
                for ramp in (curve[start : apex_start + 1], curve[apex_end : end + 1][::-1]):
                    assert (ramp[1:] > 0.94 * ramp[:-1]).all()
            np.testing.assert_array_equal(cover, curve > 0)


def test_natural_clips_have_quick_slow_cut_and_held_events():
    drawn = scripts(CLIP, 100)
    for au in ("AU1", "AU4", "AU6", "AU12"):
        events = [event for script in drawn for event in script.get(au, [])]
        onsets = [(event.apex_start - event.start) / CLIP.fps for event in events]
        assert min(onsets) <= 0.12
        assert max(onsets) > 1.3
        cuts = {(event.start < 0, event.end >= CLIP.frames) for event in events}
        assert len(cuts) == 4


def test_only_both_eyes_closing_briefly_is_a_blink():
    drawn = scripts(CLIP, 100)
    closures = [event for script in drawn for event in script.get("AU43", [])]
    assert {event.asymmetry for event in closures} == {-1, 0, 1}
    assert min(e.apex_end + 1 - e.apex_start for e in closures if not e.asymmetry) > 12.5
    assert min(e.end + 1 - e.start for e in closures if e.asymmetry) < 12.5
    blinks = [event for script in drawn for event in script["AU45"]]
    assert all(event.end + 1 - event.start <= 12.5 and not event.asymmetry for event in blinks)


def test_a_quarter_of_the_stills_are_neutral_and_the_rest_show_everything_but_blinks():
    drawn = scripts(Take(SCRIPTED, 1, 25, 64, natural=True, still=True), 400)
    assert 0.17 < np.mean([not script for script in drawn]) < 0.3
    shown = {action for script in drawn for action in script}
    assert {f"AU{au}" for au in SCRIPTED} - shown == {"AU45"}
    assert {"AU6" in script for script in drawn if "AU12" in script} == {True, False}


def test_what_a_coder_could_not_tell_is_unknown():
    slight, broad = Event(10, 15, 30, 40, 0.3), Event(10, 15, 30, 40, 1)
    assert rows({"AU12": [slight]}) == {("AU12", "")}
    assert rows({"AU12": [slight]}, voice=1.0) == {("AU12", "unknown")}
    assert rows({"AU12": [broad]}) == {("AU12", ""), ("AU6", "unknown"), ("AU7", "unknown")}
    together = rows({"AU12": [broad], "AU6": [slight], "AU7": [slight]})
    assert together == {("AU12", ""), ("AU6", ""), ("AU7", "")}


def test_a_wink_shuts_one_eye_and_pressed_lips_do_not_talk():
    rng = np.random.default_rng(0)
    script = {"AU43": [Event(5, 7, 9, 12, 1, asymmetry=1)], "AU24": [Event(-9, -5, 99, 104, 0.5)]}
    speech = babble(rng, replace(CLIP, calm=True))
    sides = act(rng, CLIP, play(rng, CLIP, script), speech, move(rng, CLIP, speech["voice"]))
    weights = PHOTO_RIG.animate(rng, sides, {})
    assert weights["eyeBlink_L"][8] == pytest.approx(1)
    assert weights["eyeBlink_R"][8] < 0.05
    assert speech["voice"][:100].any()
    assert not weights["jawOpen"][:100].any()
    assert weights["jawOpen"][105:].any()


def test_measured_labels_follow_a_curve():
    #                 0  1    2  3  4   5  6  7  8  9  10 11   12 13
    curve = np.array([0, 0.7, 2, 9, 10, 6, 9, 3, 5, 7, 2, 0.6, 0, 1])
    labels = measured_labels("AU25", curve, Scale(absent=0.5, present=1, extreme=10))
    assert [astuple(row)[1:-1] for row in labels] == [
        (1, None, None, 1, "", "unknown"),
        (2, 3, 6, 7, "E", ""),  # the dip to 6 is shallow; that to 3 ends the event
        (8, 9, 9, 10, "D", ""),
        (11, None, None, 11, "", "unknown"),
        (13, 13, 13, 13, "A", ""),
    ]
