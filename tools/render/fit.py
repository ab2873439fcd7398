"""Give ICT-FaceKit's head the shape of the face in a portrait."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline, RBFInterpolator

from tools.render.facekit import FaceKit
from tools.render.head import EYES
from tools.render.portrait import JAW, LOWER_LIDS, UPPER_LIDS

# A landmark of the kit lies at the mean of these points of the portrait.
PAIRS = {
    8: (129,),
    17: (71,),
    18: (72, 83),
    19: (73, 74, 83, 84),
    20: (75, 84),
    21: (76,),
    22: (77,),
    23: (78, 85),
    24: (79, 80, 85, 86),
    25: (81, 86),
    26: (82,),
    31: (64,),
    33: (55,),
    35: (69,),
    36: (18,),
    39: (22,),
    42: (23,),
    45: (27,),
    48: (87,),
    49: (88,),
    50: (89,),
    51: (90,),
    52: (91,),
    53: (92,),
    54: (93,),
    55: (108,),
    56: (107,),
    57: (106,),
    58: (105,),
    59: (104,),
    61: (95, 100),
    62: (96, 101),
    63: (97, 102),
}
# These lie anywhere on a curve through the points.
CURVES = {
    (1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15): JAW,
    (37, 38): UPPER_LIDS["R"],
    (40, 41): LOWER_LIDS["R"],
    (43, 44): UPPER_LIDS["L"],
    (46, 47): LOWER_LIDS["L"],
}
INNER_LIPS = [61, 62, 63], [67, 66, 65]
ERROR = 0.0016  # metres by which a pair is expected to disagree
SHIFT = 0.02  # metres by which the first alignment is expected to be off
TILT = 0.06  # radians by which a portrait's head is expected to be turned


@dataclass(frozen=True)
class Fit:
    positions: np.ndarray  # (V, 3) in the kit's space
    tilt: np.ndarray  # (2,) how far x and y shift in the portrait for each metre of z
    scale: complex  # pixels a metre, and the roll
    origin: complex

    def pixels(self, positions: np.ndarray) -> np.ndarray:
        """(N, 2): where points of the kit's space lie in the portrait."""
        seen = (positions[:, :2] + positions[:, 2:] * self.tilt) @ (1, 1j) * self.scale
        return np.column_stack([(seen + self.origin).real, -(seen + self.origin).imag])


def fit_head(kit: FaceKit, points: np.ndarray) -> Fit:
    """Fit a similarity, a slight turn and the identity modes by ridge regression, and remove the
    remaining error with a smooth warp in x and y."""
    marks = kit.landmarks[[*PAIRS, *(mark for group in CURVES for mark in group)]]
    given = points @ (1, -1j)
    paired = np.array([given[list(group)].mean() for group in PAIRS.values()])
    mean = kit.neutral[marks, :2] @ (1, 1j)
    line = np.column_stack([mean[: len(PAIRS)], np.ones(len(PAIRS))])
    scale, origin = np.linalg.lstsq(line, paired)[0]
    curves = [
        CubicSpline(np.linspace(0, 1, len(group)), (given[list(group)] - origin) / scale)(
            np.linspace(0, 1, 400)
        )
        for on_it, group in CURVES.items()
        for _ in on_it
    ]

    depth = kit.neutral[marks, 2]
    level = depth.mean()
    turns = [TILT * (depth - level), 1j * TILT * (depth - level)]
    basis = np.column_stack([*(kit.modes[:, marks, :2] @ (1, 1j)), *turns])
    basis = np.column_stack([basis, np.outer(np.ones(len(marks)), (SHIFT, 1j * SHIFT))])
    # The lips stay as closed as the kit's.
    upper, lower = (kit.modes[:, kit.landmarks[lip], 1].T for lip in INNER_LIPS)
    sealed = np.pad(30 * (upper - lower), ((0, 0), (0, 4)))
    system = np.vstack([basis.real, basis.imag, sealed, ERROR * np.eye(basis.shape[1])])
    fitted = mean
    for _ in range(4):
        sliding = zip(curves, fitted[len(PAIRS) :], strict=True)
        nearest = [curve[np.abs(curve - mark).argmin()] for curve, mark in sliding]
        target = np.concatenate([(paired - origin) / scale, nearest])
        wanted = np.concatenate([(target - mean).real, (target - mean).imag])
        weights = np.linalg.lstsq(system, np.pad(wanted, (0, len(system) - len(wanted))))[0]
        fitted = mean + basis @ weights

    positions = kit.neutral + np.tensordot(weights[:-4].astype(np.float32), kit.modes, 1)
    tilt = TILT * weights[-4:-2]
    shift = (SHIFT * weights[-2:] - tilt * level) @ (1, 1j)
    seen = (positions[marks, :2] + positions[marks, 2:] * tilt) @ (1, 1j)
    error = target - seen - shift
    # A ring far outside the face keeps the warp from growing there.
    ring = seen.mean() + 0.16 * np.exp(2j * np.pi * np.arange(12) / 12)
    anchors = np.vstack([positions[marks, :2], np.column_stack([ring.real, ring.imag])])
    errors = np.pad(np.column_stack([error.real, error.imag]), ((0, len(ring)), (0, 0)))
    shifts = RBFInterpolator(anchors, errors, smoothing=2e-6)(positions[:, :2])
    for eye, corners in zip(EYES, ((42, 45), (36, 39)), strict=True):  # eyeballs stay round
        shifts[kit.parts == eye] = shifts[kit.landmarks[list(corners)]].mean(0)
    positions[:, :2] += shifts
    return Fit(positions, tilt, scale, origin + scale * shift)
