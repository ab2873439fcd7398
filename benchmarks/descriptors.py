"""The descriptors against their baselines: `python -m benchmarks.descriptors [--device cuda]`.

The CPU rows need scikit-image; the CUDA rows only torch and Triton.
"""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aupt.features import LBP, LBPTOP, LPQ, LPQTOP, Descriptor
from aupt.features.grid import count_codes
from benchmarks.timing import race


def read_video(path: Path, n_frames: int) -> Tensor:
    import av

    with av.open(path) as container:
        frames = [f.reformat(200, 200, "gray").to_ndarray() for f in container.decode(video=0)]
    return torch.from_numpy(np.stack(frames))[torch.arange(n_frames) % len(frames)]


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
    weights = 2.0 ** arange(8)
    pieces = []
    for start in range(0, n_frames, step):
        stop, planes = min(start + step, n_frames), []
        for plane, threshold in zip(lpq.planes, lpq.operator.thresholds, strict=False):
            filters = lpq.filters.get_buffer(plane)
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
    torch.set_num_threads(n_threads)
    run()
    torch.set_num_threads(1)


def report(
    work: str, n_frames: int, ours: Callable[[], object], peers: Mapping[str, Callable[[], object]]
) -> None:
    seconds = race({"aupt": ours, **peers})
    for peer in peers:
        print(
            f"| {work} | {n_frames / seconds['aupt']:,.0f} | {peer} "
            f"| {n_frames / seconds[peer]:,.0f} | {seconds[peer] / seconds['aupt']:.1f}x |"
        )


def report_counts(work: str, lpq: Descriptor, video: Tensor, *, pooled: bool = False) -> None:
    count = partial(conv3d_counts, lpq.to(video.device), video)
    peers: dict[str, Callable[[], Tensor]] = {
        "conv3d, whole clip": partial(count, whole=True),
        "conv3d, in pieces": count,
        "conv3d, in pieces, tuned layout": partial(count, tuned_responses),
    }
    counts = lpq.counts(video)
    for name, peer in peers.items():
        moved = (peer() - counts).abs().sum() / 2 / counts.sum()
        if moved > 5e-4:
            raise SystemExit(f"{work}: {name} codes {moved:.2%} of the pixels otherwise")
    if pooled:
        peers = {name: partial(window_sums, peer, lpq.window) for name, peer in peers.items()}
    report(work, len(video), partial(lpq if pooled else lpq.counts, video), peers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--video", type=Path, help="scaled to 200x200; default: a moving texture")
    parser.add_argument("--wide", action="store_true", help="also other kernels, grids and sizes")
    options = parser.parse_args()
    scale = 1 if options.device == "cpu" else 32
    video = (
        read_video(options.video, 128 * scale) if options.video else drifting_texture(128 * scale)
    )
    video = video.to(options.device)
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = False  # It would change the baseline's codes.

    print("| Work | aupt, frames/s | Against | frames/s | Ratio |\n|---|--:|---|--:|--:|")
    report_counts("LPQ-TOP counts", LPQTOP(), video)
    report_counts("LPQ-TOP descriptors, window 11", LPQTOP(), video, pooled=True)
    if video.is_cpu:
        count = partial(LPQTOP().counts, video.repeat(4, 1, 1))
        two_threads = partial(with_threads, 2, count)
        report("LPQ-TOP counts, two threads", 4 * len(video), two_threads, {"one thread": count})
        peer = partial(skimage_codes, video)
        report(
            "LBP-TOP counts", len(video), partial(LBPTOP().counts, video), {"scikit-image": peer}
        )
    else:
        for lbp in LBPTOP, LBP:
            definition = partial(lbp(backend="conv3d").cuda().counts, video)
            ours = partial(lbp().counts, video)
            report(f"{lbp.__name__} counts", len(video), ours, {"conv3d, float64": definition})
    if not options.wide:
        return
    for work, lpq, (n_frames, height, width) in [
        ("LPQ", LPQ(), (32, 200, 200)),
        ("3x3x3", LPQTOP((3, 3, 3)), (32, 200, 200)),
        ("7x7x7", LPQTOP((7, 7, 7)), (32, 200, 200)),
        ("5x15x15", LPQTOP((5, 15, 15)), (32, 200, 200)),
        ("4x4 blocks", LPQTOP(blocks=(4, 4)), (32, 200, 200)),
        ("25x25 blocks", LPQTOP(blocks=(25, 25)), (32, 200, 200)),
        ("one frame", LPQTOP(), (1, 200, 200)),
        ("five frames", LPQTOP(), (5, 200, 200)),
        ("61x45", LPQTOP(), (128, 61, 45)),
        ("720p", LPQTOP(), (4, 720, 1280)),
    ]:
        clip = drifting_texture(n_frames * scale if n_frames > 5 else n_frames, height, width).to(
            options.device
        )
        report_counts(work, lpq, clip)


if __name__ == "__main__":
    main()
