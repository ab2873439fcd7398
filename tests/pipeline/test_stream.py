from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np
import pytest
import torch

from aupt import DEMO_CLIP
from aupt.face import FaceTracker
from aupt.facs import runs
from aupt.features import LPQTOP
from aupt.pipeline.clip_features import FeatureSubset, open_spool
from aupt.pipeline.feature_space import FeatureSpace
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.stream import read_trajectories
from aupt.video import open_video
from tests.scoring import gather, rest_of

SPACE = FeatureSpace(FeatureSettings(blocks=(4, 4)), 25, torch.device("cpu"))


@dataclass
class Reader:
    window: int
    features: torch.Tensor


def readers(seed):
    generator = torch.Generator().manual_seed(seed)
    return [
        Reader(window, torch.randperm(SPACE.n_features, generator=generator)[:300])
        for window in (3, 10, 21, 10)
    ]


def features(track, wanted, chunk, cuts):
    stretches = [(track[a:b],) for a, b in pairwise([0, *cuts, len(track)])]
    subset = FeatureSubset(SPACE, wanted)
    with open_spool() as spool:
        gathered, trajectory = gather(stretches, subset, spool, chunk)
        matrix = torch.cat(list(gathered.blocks(trajectory, rest_of(trajectory))))
    return [matrix[:, subset.columns_of(reader)] for reader in wanted]


@pytest.fixture(scope="module")
def broken_track(demo_track):
    tracked = np.ones(90, bool)
    tracked[[0, 40, 42, 45, 46]] = False
    return replace(demo_track[:90], tracked=tracked)


def test_the_stream_equals_the_module_on_each_run(broken_track):
    wanted = readers(0)
    for reader, got in zip(wanted, features(broken_track, wanted, 16, [7, 41, 42]), strict=True):
        module, is_bin = LPQTOP(blocks=(4, 4), window=reader.window), reader.features < SPACE.n_bins
        spans = [(a, b) for a, b in runs(broken_track.tracked) if broken_track.tracked[a]]
        expected = torch.cat([module(broken_track.faces[a : b + 1]) for a, b in spans])
        assert torch.equal(got[:, is_bin], expected[:, reader.features[is_bin]])


@pytest.mark.parametrize("rate", [15, 25, 30])
@pytest.mark.parametrize("chunk", [1, 7, 33])
def test_chunks_and_stretches_change_nothing(broken_track, rate, chunk):
    track, wanted = replace(broken_track, time_s=np.arange(90) / rate), readers(chunk)
    cuts = np.unique(np.random.default_rng(chunk).integers(1, 90, 9)).tolist()
    pairs = zip(features(track, wanted, chunk, cuts), features(track, wanted, 999, []), strict=True)
    assert all(torch.equal(cut, whole) for cut, whole in pairs)


def test_a_head_turned_too_far_is_tracked_but_not_observed(demo_track):
    cos, sin = np.cos(np.radians(50)), np.sin(np.radians(50))
    landmarks = demo_track.landmarks[:4].clone()
    landmarks[2] = landmarks[2] @ torch.tensor([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]).float()
    tracks = [(replace(demo_track[:4], landmarks=landmarks),)]
    (trajectory,) = read_trajectories(tracks, FeatureSettings(max_yaw=30), 25)
    assert trajectory.tracked.all()
    assert trajectory.observed.tolist() == [True, True, False, True]


def test_regions_cover_the_face_and_keep_to_their_half():
    upper, lower = (set(SPACE.features_in(region).tolist()) for region in ("upper", "lower"))
    assert upper | lower == set(SPACE.features_in("whole").tolist()) == set(range(SPACE.n_features))
    assert {feature // 768 for feature in upper if feature < SPACE.n_bins} == set(range(8))
    assert {feature // 768 for feature in lower if feature < SPACE.n_bins} == set(range(8, 16))


@pytest.mark.parametrize("cores", [1, 3])
def test_threads_change_no_landmark(demo_track, threads, cores):
    threads(cores)
    (track,), *_ = FaceTracker().track(islice(open_video(DEMO_CLIP), 48))
    assert torch.equal(track.landmarks, demo_track.landmarks[: len(track)])
    assert torch.get_num_threads() == cores
