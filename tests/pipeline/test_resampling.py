import numpy as np
import pytest
import torch

from aupt.pipeline.resampling import Resampler, blend


def sample(time_s, observed=None, fps=25):
    observed = np.ones(len(time_s), bool) if observed is None else observed
    return Resampler(fps).feed(np.asarray(time_s, float), observed)


@pytest.mark.parametrize("rate", [24, 25, 25.02, 26])
def test_a_rate_near_the_models_passes_through(rate):
    assert sample(np.round(np.arange(500) / rate, 3)).position.tolist() == list(range(500))


def test_a_multiple_of_the_rate_takes_whole_frames():
    assert sample(np.arange(400) / 200).position.tolist() == list(range(0, 400, 8))


@pytest.mark.parametrize("rate", [5, 15, 29.97, 60, 240])
def test_samples_come_at_the_models_rate(rate):
    time_s = np.arange(int(10 * rate)) / rate
    sampled = np.interp(sample(time_s).position, np.arange(len(time_s)), time_s)
    assert np.diff(sampled) == pytest.approx(0.04, abs=0.0041)
    assert sampled[-1] > time_s[-1] - 0.0441


def test_a_one_frame_blink_at_30_survives_at_25():
    position = sample(np.arange(300) / 30).position
    assert blend(torch.eye(300), position).amax(0)[:-1].min() >= 0.39


def test_a_dropped_frame_is_filled_in():
    assert sample([0, 0.04, 0.12, 0.16]).position == pytest.approx([0, 1, 1.5, 2, 3])


def test_gaps_and_jumps_in_time_begin_a_run():
    samples = sample([0, 0.04, 0.08, 0.12, 0.16, 1000], np.array([1, 1, 0, 1, 1, 1], bool))
    assert samples.position.tolist() == [0, 1, 3, 4, 5]
    assert samples.bounds.tolist() == [[0, 1], [0, 1], [2, 3], [2, 3], [4, 4]]


@pytest.mark.parametrize("seed", range(10))
def test_stretches_do_not_matter_and_frames_are_found_again(seed):
    rng = np.random.default_rng(seed)
    time_s, observed = rng.uniform(0.005, 0.09, 200).cumsum(), rng.random(200) > 0.1
    whole, sampler = sample(time_s, observed), Resampler(25)
    parts = np.split(np.arange(200), np.sort(rng.integers(0, 200, 15)))
    fed = [sampler.feed(time_s[part], observed[part]) for part in parts]
    assert np.array_equal(np.concatenate([samples.position for samples in fed]), whole.position)
    assert np.array_equal(np.concatenate([samples.run for samples in fed]), whole.run)
    assert observed[np.floor(whole.position).astype(int)].all()
    assert observed[np.ceil(whole.position).astype(int)].all()

    frames = np.flatnonzero(observed)
    found = blend(torch.from_numpy(whole.position), whole.locate(frames)).numpy()
    # A frame is found exactly, or lies after its run's last sample and gets that one.
    assert (found <= frames + 1e-3).all()
    for frame, position in zip(frames, found, strict=True):
        assert observed[int(position + 1e-3) : frame + 1].all()
        assert time_s[frame] - np.interp(position, np.arange(200), time_s) < 0.045
