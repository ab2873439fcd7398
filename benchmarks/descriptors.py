"""The descriptors against their baselines. Only the CPU's rows need scikit-image."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aupt.features import LBP, LBPTOP, LPQ, LPQTOP, Descriptor
from aupt.features.convolution import filter_bank
from aupt.features.grid import count_codes
from benchmarks.table import Row, check_agreement
from benchmarks.timing import race

COUNTS = "LPQ-TOP counts, 200x200, 3x7x7"
ON_GPU = Row(f"{COUNTS}, GPU", peer="`conv3d`", target="20x, and 1,000,000 frames/s on an H100")


def read_video(folder: Path, n_frames: int) -> Tensor:
    """The first video of a folder, grey at 200x200, and repeated if it is too short."""
    from aupt.video import find_videos, open_video

    frames = islice(open_video(min(find_videos(folder))), n_frames)
    grey = torch.stack([torch.tensor(frame.image).float().mean(2) for frame in frames])
    small = functional.interpolate(grey[None], (200, 200), mode="bilinear", antialias=True)[0]
    return small.round().byte()[torch.arange(n_frames) % len(small)]


def drifting_texture(n_frames: int, height: int = 200, width: int = 200) -> Tensor:
    """Smooth like skin, since neighbours that share a code are slower to count than noise."""
    generator = torch.Generator().manual_seed(0)
    coarse = torch.rand(1, 1, 8, height // 8 + 2, width // 8 + 2, generator=generator)
    smooth = functional.interpolate(coarse, (64, height, width), mode="trilinear")[0, 0]
    grain = torch.rand(smooth.shape, generator=generator)
    return (250 * smooth + 2 * grain).byte()[torch.arange(n_frames) % 64]


def plain_responses(volume: Tensor, filters: Tensor) -> Tensor:
    """The clip as one volume, as one would first write it. Returns (T, 8, H, W)."""
    return functional.conv3d(volume[None, None], filters)[0].transpose(0, 1)


def tuned_responses(volume: Tensor, filters: Tensor) -> Tensor:
    """Frames as the batch and time as channels, last in memory: the fastest layout we found."""
    batch = volume.unfold(0, filters.shape[2], 1).permute(0, 3, 1, 2)[:, :, None]
    batch = batch.contiguous(memory_format=torch.channels_last_3d)
    weight = filters.transpose(1, 2).to(memory_format=torch.channels_last_3d)
    return functional.conv3d(batch, weight)[:, :, 0]


def conv3d_counts(
    lpq: Descriptor,
    video: Tensor,
    respond: Callable[[Tensor, Tensor], Tensor] = plain_responses,
    *,
    whole: bool = False,
) -> Tensor:
    """float32 `conv3d` and `bincount` (`scatter_add` on a GPU), in pieces that suit the cache."""
    n_frames, height, width = video.shape
    step = n_frames if whole else max(1, (2**18 if video.is_cpu else 2**24) // (height * width))
    (rows, columns), arange = lpq.blocks, partial(torch.arange, device=video.device)
    block = (arange(height) * rows // height)[:, None] * columns + arange(width) * columns // width
    first_bins = (block * len(lpq.planes) + arange(len(lpq.planes))[:, None, None, None]) * 256
    weights, bank = 2.0 ** arange(8), filter_bank(lpq.operator, video.device)
    pieces = []
    for start in range(0, n_frames, step):
        stop, planes = min(start + step, n_frames), []
        for plane, threshold in zip(lpq.planes, lpq.operator.thresholds, strict=False):
            filters = bank.get_buffer(plane)
            rt, ry, rx = (size // 2 for size in filters.shape[2:])
            volume = video[arange(start - rt, stop + rt).clamp(0, n_frames - 1)].float()
            volume = functional.pad(volume - lpq.operator.centre, (rx, rx, ry, ry), "replicate")
            bits = respond(volume, filters).ge_(threshold)
            planes.append(torch.einsum("tbyx,b->tyx", bits, weights).int())
        codes = torch.stack(planes)
        if video.is_cpu:
            frame_bins = arange(stop - start)[:, None, None] * lpq.n_features
            bins = codes.add_(first_bins.int()).add_(frame_bins.int()).flatten()
            pieces.append(torch.bincount(bins, minlength=(stop - start) * lpq.n_features).short())
        else:
            pieces.append(count_codes(codes, lpq.blocks, 256).flatten())
    return torch.cat(pieces).view(n_frames, rows * columns, len(lpq.planes), 256)


def window_sums(count: Callable[[], Tensor], window: int) -> Tensor:
    """Normalised running sums, with no care for the clip's ends."""
    counts = count()
    result = counts.new_empty(counts.shape, dtype=torch.float32)
    total = counts[: window // 2].sum(0, dtype=torch.float32)
    for t in range(len(counts)):
        if t + window // 2 < len(counts):
            total += counts[t + window // 2]
        torch.div(total, total.sum(-1, keepdim=True), out=result[t])
        if t >= window // 2:
            total -= counts[t - window // 2]
    return result.flatten(1)


def skimage_codes(video: Tensor) -> None:
    """Codes only, and interpolated, so they cannot be compared with ours."""
    from skimage.feature import local_binary_pattern

    for axis in range(3):
        for image in np.moveaxis(video.numpy(), axis, 0):
            local_binary_pattern(image, P=8, R=1, method="nri_uniform")


def with_threads(n_threads: int, run: Callable[[], object]) -> None:
    before = torch.get_num_threads()
    torch.set_num_threads(n_threads)
    run()
    torch.set_num_threads(before)


def duel(row: Row, ours: Callable[[], object], peer: Callable[[], object]) -> Row:
    seconds = race({"aupt": ours, "peer": peer})
    return replace(row, seconds=seconds["aupt"], peer_seconds=seconds["peer"])


def against_conv3d(
    row: Row, lpq: Descriptor, video: Tensor, *, pooled: bool = False
) -> Iterator[Row]:
    """A row for each way to write the baseline. The target is set against the first."""
    torch.backends.cudnn.allow_tf32 = False  # It would change the baseline's codes.
    count = partial(conv3d_counts, lpq, video)
    peers: dict[str, Callable[[], Tensor]] = {
        "`conv3d`, whole clip": partial(count, whole=True),
        "`conv3d`, in pieces": count,
        "`conv3d`, in pieces, tuned layout": partial(count, tuned_responses),
    }
    counts = lpq.counts(video)
    moved = max(float((peer() - counts).abs().sum() / 2 / counts.sum()) for peer in peers.values())
    check_agreement(f"{row.work}, share of codes that differ", moved, 5e-4)
    if pooled:
        peers = {name: partial(window_sums, peer, lpq.window) for name, peer in peers.items()}
    seconds = race({"aupt": partial(lpq if pooled else lpq.counts, video), **peers})
    for peer in peers:
        yield Row(row.work, seconds["aupt"], peer, seconds[peer], row.target, len(video))
        row = replace(row, work="the same", target="")


def cpu_rows(video: Tensor) -> Iterator[Row]:
    yield from against_conv3d(Row(COUNTS, target="60x"), LPQTOP(), video)
    count = partial(LPQTOP().counts, video.repeat(4, 1, 1))
    row = Row("The same on two cores", peer="one core", target="1.8x", frames=4 * len(video))
    yield duel(row, partial(with_threads, 2, count), partial(with_threads, 1, count))
    row = Row("LPQ-TOP descriptors, window 11", target="20x")
    yield from against_conv3d(row, LPQTOP(), video, pooled=True)
    row = Row("LBP-TOP counts", peer="scikit-image", target="30x", frames=len(video))
    yield duel(row, partial(LBPTOP().counts, video), partial(skimage_codes, video))


def gpu_rows(video: Tensor) -> Iterator[Row]:
    yield from against_conv3d(ON_GPU, LPQTOP(), video)
    row = Row("LPQ-TOP descriptors, window 11, GPU")
    yield from against_conv3d(row, LPQTOP(), video, pooled=True)
    for lbp in LBPTOP, LBP:
        ours, definition = lbp().counts, lbp(backend="conv3d").counts
        row = Row(f"{lbp.__name__} counts, GPU", peer="`conv3d`, float64", frames=len(video))
        check_agreement(row.work, float((ours(video) - definition(video)).abs().max()), 0)
        yield duel(row, partial(ours, video), partial(definition, video))


def rows(args: Namespace) -> Iterator[Row]:
    """On the first of `args.videos`, or else on a moving texture."""
    video = read_video(args.videos, 128) if args.videos else drifting_texture(128)
    if args.device == "cpu":
        yield from cpu_rows(video)
    if args.device == "cuda" and torch.cuda.is_available():
        yield from gpu_rows(video.cuda().repeat(32, 1, 1))
    else:
        yield ON_GPU


def wide_rows(args: Namespace) -> Iterator[Row]:
    """Other kernels, grids, frame sizes and lengths."""
    scale = 1 if args.device == "cpu" else 32
    for work, lpq, shape in [
        ("LPQ", LPQ(), (32 * scale, 200, 200)),
        ("3x3x3", LPQTOP((3, 3, 3)), (32 * scale, 200, 200)),
        ("7x7x7", LPQTOP((7, 7, 7)), (32 * scale, 200, 200)),
        ("5x15x15", LPQTOP((5, 15, 15)), (32 * scale, 200, 200)),
        ("4x4 blocks", LPQTOP(blocks=(4, 4)), (32 * scale, 200, 200)),
        ("25x25 blocks", LPQTOP(blocks=(25, 25)), (32 * scale, 200, 200)),
        ("One frame", LPQTOP(), (1, 200, 200)),
        ("Five frames", LPQTOP(), (5, 200, 200)),
        ("61x45", LPQTOP(), (128 * scale, 61, 45)),
        ("720p", LPQTOP(), (4, 720, 1280)),
    ]:
        if args.device == "cpu" or torch.cuda.is_available():
            yield from against_conv3d(Row(work), lpq, drifting_texture(*shape).to(args.device))
        else:
            yield Row(work)
