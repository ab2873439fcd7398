from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from aupt import DEMO_CLIP
from aupt.facs import Phase, find_events
from aupt.formats.labels import read_labels
from aupt.metrics import match_events
from aupt.model.storage import STARTER, load_model
from aupt.pipeline.resampling import blend
from tests import scoring

POSED = [1, 2, 4, 12, 25, 26, 45]
MODEL = load_model(STARTER).select([12, 45])


estimate = partial(scoring.estimate, model=MODEL)


def without(track, frames):
    tracked = track.tracked.copy()
    tracked[frames] = False
    return replace(track, tracked=tracked)


@pytest.fixture(scope="module")
def estimates(demo_track):
    return estimate(demo_track)


def test_the_starter_finds_the_demos_events(demo_track):
    coding = read_labels(DEMO_CLIP.with_suffix(".csv"), demo_track.time_s)
    for au, found in estimate(demo_track, model=load_model(STARTER).select(POSED)).items():
        truth = coding.phases(au)
        matching = match_events(find_events(truth), found.events, truth != Phase.UNKNOWN)
        assert (au, matching.missed, matching.false) == (au, 0, 0)


@pytest.mark.parametrize("chunk", [5, 64])
def test_the_chunk_size_changes_nothing(demo_track, estimates, chunk):
    for au, found in estimate(demo_track, chunk_size=chunk).items():
        assert np.array_equal(found.score, estimates[au].score)
        assert np.array_equal(found.intensity, estimates[au].intensity)
        assert found.events == estimates[au].events


@pytest.mark.parametrize("rate", [15, 60])
def test_events_are_reported_in_the_sources_own_frames(demo_track, estimates, rate):
    position = np.arange(0, len(demo_track) - 1, 25 / rate)
    track = replace(
        demo_track,
        time_s=position / 25,
        tracked=np.ones(len(position), bool),
        landmarks=blend(demo_track.landmarks, position),
        faces=blend(demo_track.faces, position),
        embeddings=blend(demo_track.embeddings, position),
        conditions=demo_track.conditions[position.round().astype(int)],
    )
    for au, found in estimate(track).items():
        assert len(found.score) == len(position)
        # The last blink is cut by the clip's end, and the slower copy ends before its apex.
        expected = [event.apex[0] / 25 for event in estimates[au].events if event.start < 190]
        apexes = [event.apex[0] / rate for event in found.events if event.start < 7.6 * rate]
        assert apexes == pytest.approx(expected, abs=0.2)


def test_a_short_gap_is_bridged_and_a_long_one_cuts(demo_track, estimates):
    smiles = estimates["AU12"].events
    middle = sum(smiles[-1].apex) // 2
    short = estimate(without(demo_track, slice(middle, middle + 5)))["AU12"]
    assert len(short.events) == len(smiles)
    assert np.isnan(short.score[middle : middle + 5]).all()
    assert (short.phases[middle : middle + 5] == Phase.UNKNOWN).all()
    long = estimate(without(demo_track, slice(middle, middle + 6)))["AU12"]
    assert len(long.events) == len(smiles) + 1


@pytest.mark.parametrize("seen", [0, 1, 2])
def test_a_face_that_is_hardly_or_never_seen(demo_track, seen):
    for found in estimate(without(demo_track[:10], slice(seen, None))).values():
        assert found.observed.sum() == seen
        assert not found.events


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_same_events(demo_track, estimates):
    tensors = ("landmarks", "faces", "embeddings")
    track = replace(demo_track, **{name: getattr(demo_track, name).cuda() for name in tensors})
    for au, found in estimate(track, model=load_model(STARTER, "cuda").select([12, 45])).items():
        assert found.score == pytest.approx(estimates[au].score, abs=0.02)
        assert len(found.events) == len(estimates[au].events)
