"""Kappa's interval, on simulated coders whose true kappa is known."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from aupt.metrics.agreement import AUCoding, agreement


def two_codings(rng, frames, spread):
    """About 8 events a minute at 25 frames/s, of which a fifth are seen by one coder only.

    The coders' boundaries differ by some frames. With ``spread``, people differ in both rates.
    """
    rate, missed = np.exp(spread * rng.normal(size=2)) * (8 / 1500, 0.2)
    a, b = np.zeros((2, frames + 400), np.int8)
    for start in rng.integers(20, frames + 400, rng.poisson(rate * frames)):
        end, who = start + 1 + int(rng.lognormal(3.5, 0.6)), rng.random()
        early, late = rng.integers(-6, 7, 2)
        a[start:end] |= who > missed / 2
        b[start + early : end + late] |= not missed / 2 < who < missed
    return a[400:], b[400:]


def interval(codings):
    clips = [
        (subject, np.arange(float(len(a))), AUCoding(a, ()), AUCoding(b, ()))
        for subject, (a, b) in codings
    ]
    found = agreement(clips)
    return found.kappa_low, found.kappa_high, found.resampled


@pytest.mark.parametrize(
    ("subjects", "frames", "spread", "resampled"),
    [(1, 7500, 0, "blocks"), (5, 3000, 0.7, "subjects"), (20, 1500, 0.7, "subjects")],
)
def test_the_interval_covers_the_true_kappa(subjects, frames, spread, resampled):
    rng = np.random.default_rng(0)
    population = np.concatenate([two_codings(rng, frames, spread) for _ in range(1500)], 1)
    counts = np.bincount(2 * population[0] + population[1])
    truth = cohen_kappa_score([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=counts)
    studies = [[two_codings(rng, frames, spread) for _ in range(subjects)] for _ in range(200)]
    low, high, units = zip(*(interval(enumerate(study)) for study in studies), strict=True)
    covered = np.mean((np.array(low) <= truth) & (truth <= np.array(high)))
    assert 0.89 <= covered <= 0.99
    assert set(units) == {resampled}


def test_more_videos_of_the_same_people_are_not_more_people():
    rng = np.random.default_rng(0)
    study = list(enumerate(two_codings(rng, 1500, 0.7) for _ in range(6)))
    assert interval(study * 4) == pytest.approx(interval(study))


def test_there_is_no_interval_without_a_difference_or_with_one_event():
    a, _ = two_codings(np.random.default_rng(0), 7500, 0)
    one = np.repeat(np.int8([0, 1, 0]), 500)
    for pair in [(a, a), (one, np.roll(one, 9)), (a * 0 - 1, a)]:
        assert np.isnan(interval([("p", pair)])[:2]).all()
