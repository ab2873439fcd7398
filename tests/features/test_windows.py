import pytest
import torch

from aupt.errors import UsageError
from aupt.features import LBPTOP, LPQ, LPQTOP, windows
from aupt.features.kernels import cpu
from tests.features.reference import noise


def described(module, clip, before, window):
    """The descriptor of a clip that is one window, centred on its frame `before`."""
    counts, radius = module.counts(clip), module.kernel_size[0] // 2
    inner = range(radius, len(clip) - radius) or [
        t
        for t in range(len(clip))
        if t - radius >= before - (window - 1) // 2 and t + radius <= before + window // 2
    ]
    sums = torch.cat([counts[:, :, :1].sum(0), counts[list(inner), :, 1:].sum(0)], dim=1)
    return (sums / sums.sum(-1, keepdim=True)).flatten()


@pytest.mark.parametrize(("depth", "window"), [(3, 3), (3, 4), (3, 11), (5, 5), (5, 6), (1, 1)])
@pytest.mark.parametrize("n_frames", [1, 2, 4, 15])
def test_a_descriptor_is_that_of_its_window_cut_out(depth, window, n_frames):
    module, video = LBPTOP((depth, 3, 3), (2, 3), window), noise(n_frames, 9, 10)
    for t, features in enumerate(module(video)):
        before, after = min(t, (window - 1) // 2), min(n_frames - 1 - t, window // 2)
        clip = video[t - before : t + after + 1]
        assert torch.equal(features, described(module, clip, before, window))


@pytest.mark.parametrize("window", [3, 4, 11])
@pytest.mark.parametrize("piece", [1, 7])
def test_overlapping_pieces_give_the_whole(window, piece):
    lpq, video = LPQTOP(blocks=(2, 2), window=window), noise(20, 11, 13)
    pieces = []
    for start in range(0, len(video), piece):
        margin = min(start, window // 2)
        counts = lpq.counts(video[start - margin : start + piece + window // 2])
        pieces.append(lpq.pool(counts, frames=slice(margin, margin + piece)))
    assert torch.equal(torch.cat(pieces), lpq(video))


@pytest.mark.parametrize("window", [3, 8, 101])
@pytest.mark.parametrize(
    "frames",
    [
        slice(None),
        slice(3, 30, 2),
        slice(0, 0),
        torch.tensor([0, -1]),
        torch.tensor([20, 20, 21, 5, 4, 39, 38, 0]),
        torch.arange(40) % 3 > 0,
    ],
)
def test_a_value_is_the_same_however_it_is_asked_for(window, frames):
    lpq = LPQTOP(blocks=(3, 2))
    video = noise(40, 10, 11)
    counts, whole = lpq.counts(video), LPQTOP(blocks=(3, 2), window=window)(video)
    shuffled = torch.randperm(lpq.n_features, generator=torch.Generator().manual_seed(0))
    for bins in None, slice(250, 900), shuffled[:500], shuffled[:0]:
        expected = whole[frames] if bins is None else whole[frames][:, bins]
        assert torch.equal(lpq.pool(counts, window, frames=frames, bins=bins), expected)


@pytest.mark.parametrize("frames", [slice(None), torch.tensor([39, 0, 17])])
def test_the_sums_of_other_devices_equal_the_cpu_kernel(frames, monkeypatch):
    lpq = LPQTOP(blocks=(3, 2), window=8)
    counts = lpq.counts(noise(40, 10, 11))
    expected = lpq.pool(counts)[frames, 1::3]

    def in_torch(table, bins, start, stop, lengths, planes, areas):
        planes, areas = planes.repeat_interleave(lengths), areas.repeat_interleave(lengths)
        return windows.gather_windows(table, start[:, planes], stop[:, planes], bins, areas, 8)

    monkeypatch.setattr(cpu, "pool", in_torch)
    assert torch.equal(lpq.pool(counts, frames=frames, bins=slice(1, None, 3)), expected)


def test_static_descriptors_ignore_the_window():
    lpq, video = LPQ(blocks=(1, 1)), noise(5, 8, 8)
    counts = lpq.counts(video)
    assert torch.equal(lpq.pool(counts, 11), counts.flatten(1) / 64)


def test_wrong_requests_are_refused():
    lpq = LPQTOP()
    counts = lpq.counts(noise(4, 10, 10))
    with pytest.raises(UsageError, match="at least 3 frames"):
        lpq.pool(counts, 2)
    with pytest.raises(ValueError, match="100, 3, 256"):
        lpq.pool(counts[:, :50])
    with pytest.raises(IndexError):
        lpq.pool(counts, frames=torch.tensor([4]))
    with pytest.raises(IndexError):
        lpq.pool(counts, bins=torch.tensor([76800]))
    with pytest.raises(ValueError, match="one-dimensional"):
        lpq.pool(counts, frames=torch.tensor(1))
