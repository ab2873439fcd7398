"""What ``aupt check`` computes. ``tools/store_check_results.py`` stores the CPU's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from aupt import DEMO_CLIP
from aupt.api.predictor import predict
from aupt.face import FaceTracker, Track
from aupt.features import LBPTOP, LPQTOP
from aupt.learn.boosting import boost
from aupt.learn.calibration import fit_logistic
from aupt.learn.intensity import fit_intensity
from aupt.learn.interval import fit_interval_regression
from aupt.learn.svm import Kernel, fit_machines
from aupt.learn.viterbi import Viterbi
from aupt.video import open_video

STORED = DEMO_CLIP.with_name("check.safetensors")

_FRAMES, _DEMO_FRAMES, _CHAIN_FRAMES = 256, 200, 100_000
_ROWS, _PROBLEMS, _ROUNDS = 400, 4, 10

Work = Callable[[], Tensor]


@dataclass(frozen=True)
class Case:
    """One computation whose answer is known."""

    name: str
    prepare: Callable[[torch.device], Work]
    """Puts the input on a device, and returns the work that is timed."""
    limit: float
    """The largest difference from the stored answer that rounding can explain."""
    amount: int
    unit: str
    """The work is ``amount`` of these."""


def _uniform(*shape: int) -> Tensor:
    """Values in 0..1 from ``RandomState``, whose stream is the same in every release of NumPy."""
    return torch.from_numpy(np.random.RandomState(shape).random_sample(shape)).float()


def _video(device: torch.device) -> Tensor:
    return (256 * _uniform(_FRAMES, 200, 200)).floor().clamp(max=255).to(device, torch.uint8)


def _labelled(device: torch.device, features: int) -> tuple[Tensor, Tensor]:
    """Rows (N, features) with ties, and noisy labels (N, K) that each depend on two features."""
    X = (64 * _uniform(_ROWS, features)).floor() / 64
    y = X[:, :_PROBLEMS] + X[:, -_PROBLEMS:] + _uniform(_ROWS, _PROBLEMS) / 2 > 1.25
    return X.to(device), y.to(device)


def _counts(kind: type[LPQTOP | LBPTOP], device: torch.device) -> Work:
    descriptor, video = kind(), _video(device)
    return lambda: descriptor.counts(video).flatten(1)[::51, ::251]


def _descriptors(device: torch.device) -> Work:
    descriptor, video = LPQTOP(window=11), _video(device)
    return lambda: descriptor(video)[::51, ::251]


def _boosting(device: torch.device, max_bins: int | None, shortlist: int | None) -> Work:
    X, y = _labelled(device, 5000)
    fit = partial(boost, X, y, X.new_ones(y.shape), _ROUNDS, max_bins=max_bins, shortlist=shortlist)
    return lambda: torch.stack([stumps(X[::8]) for stumps in fit()])


def _svms(device: torch.device) -> Work:
    X, y = _labelled(device, 50)
    kernels = [Kernel(), Kernel("linear"), Kernel("poly", 0.05), Kernel("rbf", 0.1)]
    fit = partial(fit_machines, X, y.T, X.new_ones(y.T.shape), kernels)
    return lambda: torch.stack([machine(X[::8]) for machine in fit()])


def _logistic(device: torch.device) -> Work:
    X, y = _labelled(device, 50)
    return lambda: fit_logistic(X, y[:, :2].sum(1), classes=3)(X[::8]).exp()


def _interval(device: torch.device) -> Work:
    X, y = _labelled(device, 1000)

    def work() -> Tensor:
        low, weights = y.float(), X.new_ones(y.shape)
        slopes, intercepts = fit_interval_regression(X, low, low + 0.2, weights, penalty=1.0)
        return X[::8] @ slopes + intercepts

    return work


def _intensity(device: torch.device) -> Work:
    strength = _uniform(_ROWS, 1)
    shapes = (strength * _uniform(1, 20) + 0.05 * _uniform(_ROWS, 20)).to(device)
    levels = (3 * strength[:, 0]).long().to(device)
    return lambda: fit_intensity(shapes, levels, n_levels=3)(shapes[::8])[0]


def _viterbi(device: torch.device) -> Work:
    viterbi = Viterbi(torch.zeros(4), _uniform(4, 4) + torch.eye(4)).to(device)
    emission = (4 * _uniform(_CHAIN_FRAMES, 4)).to(device)
    return lambda: viterbi(emission)[::500]


def _tracking(device: torch.device) -> Work:
    tracker = FaceTracker(device=device)

    def work() -> Tensor:
        track = Track.concatenate([own for (own,) in tracker.track(open_video(DEMO_CLIP))])
        return track.landmarks[::20, ::20, :2]

    return work


def _demo_scores(device: torch.device) -> Work:
    def work() -> Tensor:
        result = predict(DEMO_CLIP, device=device)
        scores = torch.tensor(result.frames[[f"{au}_score" for au in result.aus]].to_numpy(float))
        # Means over 0.8 s, since an onset that comes a frame sooner changes one score a lot.
        return scores.unflatten(0, (-1, 20)).mean(1)

    return work


def _demo_events(device: torch.device) -> Work:
    def work() -> Tensor:
        events = predict(DEMO_CLIP, aus=[12, 45], device=device).events
        return torch.tensor(events.sort_values(["au", "start_s"])[["start_s", "end_s"]].to_numpy())

    return work


_STUMPS = _PROBLEMS * _ROUNDS
CASES = (
    Case("LPQ-TOP counts", partial(_counts, LPQTOP), 1, _FRAMES, "frames"),
    Case("LBP-TOP counts", partial(_counts, LBPTOP), 0, _FRAMES, "frames"),
    Case("LPQ-TOP descriptors", _descriptors, 1e-3, _FRAMES, "frames"),
    Case(
        "GentleBoost, exact",
        partial(_boosting, max_bins=None, shortlist=None),
        1e-4,
        _STUMPS,
        "stumps",
    ),
    Case(
        "GentleBoost, binned",
        partial(_boosting, max_bins=16, shortlist=64),
        1e-4,
        _STUMPS,
        "stumps",
    ),
    Case("SVMs", _svms, 2e-3, _PROBLEMS, "fits"),
    Case("Logistic regression", _logistic, 1e-4, 1, "fits"),
    Case("Interval regression", _interval, 0.01, _PROBLEMS, "fits"),
    Case("Intensity", _intensity, 0.01, 1, "fits"),
    Case("Viterbi", _viterbi, 0, _CHAIN_FRAMES, "frames"),
    Case("Demo: landmarks", _tracking, 2, _DEMO_FRAMES, "frames"),
    Case("Demo: scores", _demo_scores, 0.1, _DEMO_FRAMES, "frames"),
    Case("Demo: events", _demo_events, 0.1, _DEMO_FRAMES, "frames"),
)
