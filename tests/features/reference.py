"""Independent definitions to test against, and the arrays that they are tried on.

`lpq-golden.npz` holds inputs and outputs of the University of Oulu's lpq.m, LPQ_TOP.m (both
without decorrelation) and LBPTOP.m (without interpolation), run in GNU Octave 7.3. `face` and
`vol` are cut from NASA's public-domain portrait in scikit-image.
"""

from pathlib import Path

import numpy as np
import torch

from aupt.features import LBP, LBPTOP, LPQ, LPQTOP

GOLDEN = dict(np.load(Path(__file__).parents[1] / "data" / "lpq-golden.npz"))
TIE = 1e-8

# Each size of LPQ kernel takes seconds to compile, so there are few.
AWKWARD = [
    (LPQTOP, {"blocks": (2, 3)}),
    (LPQTOP, {"kernel_size": (7, 5, 3), "blocks": (1, 1)}),
    (LPQ, {"kernel_size": (1, 9), "blocks": (3, 1)}),
    (LBPTOP, {"kernel_size": (5, 3, 7), "blocks": (2, 1)}),
    (LBP, {"kernel_size": (1, 3), "blocks": (1, 2), "uniform": False}),
]


def golden(name):
    return torch.from_numpy(GOLDEN[name])


def noise(*shape):
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def responses(video, kernel_size):
    """Equation 1 term by term in float64: (planes, 8, T, H, W)."""
    video = np.asarray(video, np.float64)
    planes = []
    for first, second in (2, 1), (2, 0), (1, 0):
        m, n = kernel_size[first], kernel_size[second]
        u = np.array([[1 / m, 0], [0, 1 / n], [1 / m, 1 / n], [1 / m, -1 / n]])
        total = np.zeros((4, *video.shape), complex)
        for i in range(-(m // 2), m // 2 + 1):
            moved = video.take(np.arange(video.shape[first]) - i, first, mode="clip")
            for j in range(-(n // 2), n // 2 + 1):
                f = moved.take(np.arange(video.shape[second]) - j, second, mode="clip")
                total += np.multiply.outer(np.exp(-2j * np.pi * (u @ [i, j])), f)
        planes.append(np.concatenate([total.real, total.imag]))
    return np.stack(planes)


def lpq_codes(video, kernel_size):
    """Equations 2 and 3."""
    bits = responses(video, kernel_size) > -TIE
    return torch.from_numpy(np.packbits(bits, axis=1, bitorder="little")[:, 0])


def histograms(codes, blocks, n_codes):
    _, n_frames, height, width = codes.shape
    counts = np.zeros((n_frames, blocks[0] * blocks[1], len(codes), n_codes), int)
    plane, t, y, x = np.indices(codes.shape)
    block = y * blocks[0] // height * blocks[1] + x * blocks[1] // width
    np.add.at(counts, (t, block, plane, codes.numpy()), 1)
    return torch.from_numpy(counts)
