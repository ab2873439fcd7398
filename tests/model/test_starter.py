"""What the starter model makes of the demo's avatar, with its track cut, bent or slowed down."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import aupt
from aupt.features.measures import MEASURES, POINTS
from aupt.model.events import EventRules
from aupt.model.speech import speaking
from aupt.model.storage import STARTER, load_model
from aupt.pipeline.resampling import blend
from aupt.pipeline.stream import read_trajectories
from aupt.video import open_video
from tests.scoring import estimate

MODEL = load_model(STARTER)
SMILE = slice(150, 178)
"""The apex of the second smile, whose onset is frames 132 to 146."""


def replayed(track, position):
    """The track at 25 frames/s, with its frames taken from these positions."""
    tensors = {n: blend(getattr(track, n), position) for n in ("landmarks", "faces", "embeddings")}
    time_s, tracked = np.arange(len(position)) / 25, np.ones(len(position), bool)
    conditions = track.conditions[np.round(position).astype(int)]
    return replace(track, time_s=time_s, tracked=tracked, conditions=conditions, **tensors)


def test_a_smile_that_fills_the_clip_is_found_and_has_an_intensity(demo_track):
    smile = estimate(demo_track[SMILE], MODEL.select(12))["AU12"]
    assert (smile.phases > 0).all()
    assert smile.intensity.min() > 0.3


@pytest.mark.parametrize("slower", [0.5, 1, 3])
def test_an_onset_lasts_as_long_as_the_movement(demo_track, slower):
    track = replayed(demo_track, np.r_[np.zeros(10), np.arange(116, 199, 1 / slower)])
    (smile,) = estimate(track, MODEL.select(12))["AU12"].events
    assert smile.apex[0] - smile.start == pytest.approx(15 * slower, rel=0.3)


@pytest.mark.parametrize(("held", "au"), [(0, "AU45"), (6, "AU45"), (20, "AU43"), (80, "AU43")])
def test_a_closure_of_any_length_is_one_event_whichever_aus_are_asked_for(demo_track, held, au):
    track = replayed(demo_track, np.r_[149:160, np.full(held, 160.0), 160:180])
    both = estimate(track, MODEL.select([43, 45]))
    assert {name: len(own.events) for name, own in both.items()} == {"AU43": 0, "AU45": 0, au: 1}
    for name, own in both.items():
        assert estimate(track, MODEL.select(name))[name].events == own.events


def test_the_threshold_changes_no_score_of_the_eyes(demo_track):
    track, eyes = (
        replayed(demo_track, np.r_[135:160, np.full(30, 160.0), 160:180]),
        MODEL.select([43, 45]),
    )
    usual, strict = (estimate(track, eyes, rules=EventRules(cut)) for cut in (0.5, 0.95))
    assert all(np.array_equal(usual[au].score, strict[au].score) for au in usual)


@pytest.mark.parametrize(("corner", "sign"), [((61, 78), -1), ((291, 308), 1)])
def test_the_higher_lip_corner_gives_the_side(demo_track, corner, sign):
    """The landmarks 61 and 78 are on the person's right."""
    landmarks = demo_track.landmarks.clone()
    landmarks[SMILE, corner, 1] -= 0.04 * (landmarks[0, 33] - landmarks[0, 263]).norm()
    smile = estimate(replace(demo_track, landmarks=landmarks), MODEL.select(12))["AU12"]
    assert sign * np.median(smile.asymmetry[SMILE]) > 0.5
    assert not smile.asymmetry[smile.phases == 0].any()


def test_syllables_are_speech_and_a_mouth_that_opens_slowly_is_not(demo_track):
    (still,) = read_trajectories([(replayed(demo_track, np.zeros(100)),)], MODEL.features, 25)
    (height,) = (measure for measure in MEASURES if measure.name == "mouth height")
    for hertz, expected in ((4, 1), (0.3, 0)):
        shapes, wave = still.shapes.clone(), (torch.arange(100) / 25 * hertz * 2 * torch.pi).sin()
        shapes[:, [POINTS.index(point) for point in height.origin], 1] += 0.05 * wave[:, None]
        assert (speaking(replace(still, shapes=shapes), 25) == expected).all()


def test_blinks_are_found_in_a_dark_room():
    frames = np.stack([frame.image for frame in open_video(aupt.DEMO_CLIP)][130:180]) // 8
    blinks = aupt.predict(frames, fps=25, aus=45).events
    assert blinks["apex_start_frame"].tolist() == pytest.approx([13, 30], abs=1)
