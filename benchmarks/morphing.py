"""Clips with known timing: a person's neutral photograph turns into their smiling one, and back."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import gaussian_filter1d
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

from aupt.face import FaceTracker
from aupt.face.procrustes import fit_similarity
from aupt.formats.results.tables import write_csv
from aupt.video import open_video
from benchmarks.footage import encode
from tools.render.curves import in_two_steps

SIDE, FPS, NOISE = 320, 25, 3
SLOPES = (4, 35)
"""The fewest and the most frames of an onset or an offset."""
STEADY = [33, 133, 362, 263, 168, 6, 10, 234, 454]
"""Landmarks that a smile leaves in place."""
COURSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "straight": lambda share: share,
    "eased": lambda share: (1 - np.cos(np.pi * share)) / 2,
    "two steps": in_two_steps,
}
"""How far the smile has come after each share of its slope."""


def morphed_corpus(stills: Path, course: str, folder: Path, seed: int = 0) -> Path:
    """A clip of one smile for each person whom the starter model has not learned from."""
    folder.mkdir(parents=True, exist_ok=True)
    tracker, rows = FaceTracker(), []
    for neutral in sorted(stills.glob("*-neutral.jpg")):
        if int(person := neutral.name[:3]) % 3:
            continue
        rng = np.random.default_rng((seed, int(person)))
        before, apex, after = rng.integers([15, 12, 15], [30, 35, 30])
        onset, offset = rng.integers(SLOPES[0], SLOPES[1] + 1, 2)
        corners = np.cumsum([before - 1, onset + 1, apex - 1, offset + 1])
        shares = np.interp(frames := np.arange(corners[-1] + after), corners, [0, 1, 1, 0])
        pair = neutral, neutral.with_name(f"{person}-smiling.jpg")
        pictures = _pictures(rng, tracker, pair, COURSES[course](shares))
        encode(folder / f"{person}.mp4", frames / FPS, pictures)
        columns = [f"{point}_frame" for point in ("start", "apex_start", "apex_end", "end")]
        event = pd.DataFrame([corners + np.array([1, 0, 0, -1])], columns=columns)
        write_csv(event.assign(au="AU12"), folder / f"{person}.csv")
        rows.append({"video": f"{person}.mp4", "subject": person, "labels": f"{person}.csv"})
    write_csv(pd.DataFrame(rows), folder / "manifest.csv")
    return folder / "manifest.csv"


def _pictures(
    rng: np.random.Generator, tracker: FaceTracker, pair: tuple[Path, Path], shares: np.ndarray
) -> Iterator[np.ndarray]:
    """Warp both photographs to the shape between them, and blend them. The head sways."""
    (neutral, start), (smiling, own) = (_read(tracker, path) for path in pair)
    end = fit_similarity(own[STEADY], start[STEADY])(own)
    rim = torch.cartesian_prod(*[torch.tensor([-1.0, 0, 1])] * 2)[torch.arange(9) != 4]
    first, last, smile = (torch.cat([points[::2], rim]).numpy() for points in (start, end, own))
    sway = gaussian_filter1d(rng.normal(0, 0.1, (len(shares), 3)), 10, axis=0)
    for share, (angle, x, y) in zip(shares, sway, strict=True):
        cos, sin = np.cos(2 * angle), np.sin(2 * angle)
        motion = torch.tensor([[[cos, -sin, x], [sin, cos, y]]])
        coarse = affine_grid(motion, [1, 1, SIDE // 6, SIDE // 6], align_corners=True)[0]
        warp = RBFInterpolator(first + share * (last - first), np.c_[first, smile], smoothing=1e-4)
        sources = torch.from_numpy(warp(coarse.flatten(0, 1))).T.reshape(2, 2, *coarse.shape[:2])
        grids = interpolate(sources.float(), SIDE, mode="bilinear", align_corners=True)
        both = torch.stack([neutral, smiling])
        both = grid_sample(both, grids.permute(0, 2, 3, 1), "bilinear", "border", True)
        picture = both[0].lerp(both[1], share).permute(1, 2, 0).numpy()
        yield (picture + rng.normal(0, NOISE, picture.shape)).clip(0, 255).astype(np.uint8)


def _read(tracker: FaceTracker, path: Path) -> tuple[Tensor, Tensor]:
    """A photograph (3, SIDE, SIDE), and its landmarks from -1 to 1."""
    (track,) = next(tracker.track(open_video(path)))
    image = Image.open(path).convert("RGB")
    pixels = torch.from_numpy(np.array(image.resize((SIDE, SIDE)))).permute(2, 0, 1)
    return pixels.float(), track.landmarks[0, :468, :2] / torch.tensor(image.size) * 2 - 1
