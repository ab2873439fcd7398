"""What happens between two shots, or while the camera pauses, is no movement of the face."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import aupt
from aupt.face import Track
from aupt.model.events import EventRules
from aupt.model.inference import Inference
from aupt.model.storage import STARTER, load_model
from aupt.pipeline.clip_features import open_spool
from aupt.video import open_video
from tests.scoring import gather, rest_of

SMILE = 168


@pytest.fixture(scope="module")
def smiles(demo_track):
    inference = Inference(model := load_model(STARTER).select("12"), EventRules(merge_gap_s=0.1))

    def find(track):
        with open_spool() as spool:
            _, resting = gather([(demo_track[:70],)], inference.subset, spool, probe=model.probe)
        with open_spool() as spool:
            features, trajectory = gather([(track,)], inference.subset, spool, probe=model.probe)
            return inference.estimate(features, trajectory, rest_of(resting, model.probe))["AU12"]

    return find


def cut_at(track, frame, shift, zoom):
    landmarks, tracked = track.landmarks.clone(), np.arange(len(track)) != frame
    middle = landmarks[frame].mean(0)
    landmarks[frame:] = (landmarks[frame:] - middle) * zoom + middle + torch.tensor([shift, 0, 0])
    return replace(track, landmarks=landmarks, tracked=tracked)


@pytest.mark.parametrize(
    ("shift", "zoom", "bridged"), [(3, 1, True), (200, 1, False), (0, 2, False)]
)
def test_an_event_outlasts_a_lost_frame_but_not_a_cut(demo_track, smiles, shift, zoom, bridged):
    events = smiles(cut_at(demo_track[SMILE - 30 : SMILE + 10], 30, shift, zoom)).events
    assert any(event.start < 30 < event.end for event in events) == bridged
    assert any(event.start <= 26 <= event.end for event in events)


def test_an_event_does_not_last_through_a_pause(demo_track, smiles):
    track = demo_track[SMILE - 30 : SMILE + 10]
    found = smiles(replace(track, time_s=track.time_s + 60 * (np.arange(40) > 30)))
    assert np.flatnonzero(~found.observed).tolist() == [30]
    assert found.events
    assert not any(event.start <= 30 <= event.end for event in found.events)


def test_a_cut_between_two_resting_faces_is_no_event(demo_track, smiles):
    shot = demo_track[:12]
    mirrored = replace(shot, time_s=shot.time_s + 12 / 25, faces=shot.faces.flip(2) // 2)
    assert not smiles(cut_at(Track.concatenate([shot, mirrored]), 12, 200, 2)).events


def test_a_cut_that_keeps_the_framing_is_no_onset():
    images = np.stack([frame.image for frame in open_video(aupt.DEMO_CLIP)])
    result = aupt.predict(images[[*range(25), *range(SMILE, SMILE + 25)]], fps=25, aus=[12])
    (event,) = result.events.itertuples()
    assert event.start_frame == event.apex_start_frame == 28
    assert event.truncated
