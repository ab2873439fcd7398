"""Whether aupt leaves out what cannot be seen, and only that, and keeps people apart.

    python -m benchmarks.observation MANIFEST... [--stills DIR] [--masked DIR] [--only PART...]

The parts are coverings, clear, cuts, turns, light, cost, skin and masks. ``--stills`` has
photographs named like ``003-neutral.jpg``, of which the numbers divisible by 3 were not learned
from. ``--masked`` has photographs of people who wear a mask.
"""

import argparse
import cProfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, permutations
from pathlib import Path
from types import CodeType

import numpy as np
import pandas as pd
import torch
from PIL import Image

from aupt import InputError, Predictor
from aupt.face import FaceTracker, Track
from aupt.face.conditions import measure_pixels
from aupt.face.finder import FaceFinder
from aupt.face.identity import Identity
from aupt.face.signature import Whitening
from aupt.face.visibility import Visibility
from aupt.facs import frame_period
from aupt.facs.parts import parts_of
from aupt.pipeline.notices import left_out
from aupt.pipeline.obstacles import find_obstacles
from aupt.pipeline.resting_face import levelled
from aupt.video import Frame, open_video
from benchmarks.covered import COVERINGS, covered

AUS = {"brows": "AU2", "eyes": "AU43", "nose": "AU6", "mouth": "AU12"}
"""An AU that is read from each part."""
COVERED = slice(15, 45)
SHOT = 25


@dataclass(frozen=True)
class Footage:
    path: Path
    subject: str

    def read(self, frames: int | None = None) -> tuple[np.ndarray, float]:
        """The first images, and their rate."""
        own = list(islice(open_video(self.path), frames))
        rate = 1 / frame_period(np.array([frame.time_s for frame in own]))
        return np.stack([frame.image for frame in own]), rate


def track(tracker: FaceTracker, images: Sequence[np.ndarray], faces: int = 1) -> list[Track]:
    chunks = tracker.track((Frame(i / 25, image) for i, image in enumerate(images)), faces)
    return [Track.concatenate(own) for own in zip(*chunks, strict=True)]


def empty(frames: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({part: frames[f"{au}_score"].isna() for part, au in AUS.items()})


def coverings(predictor: Predictor, clips: Sequence[Footage]) -> str:
    """Each clip gets two of the coverings in turn, for a second or so."""
    tracker, rows, names = FaceTracker(), [], list(COVERINGS)
    for number, clip in enumerate(clips):
        images, fps = clip.read(COVERED.stop + 10)
        (face,), plain = track(tracker, list(images)), predictor(images, fps=fps).frames
        for name in (names[(number + step) % len(names)] for step in (0, len(names) // 2)):
            (draw, parts), altered = COVERINGS[name], images.copy()
            for i in COVERED.start + np.flatnonzero(face.tracked[COVERED]):
                altered[i] = covered(images[i], face.landmarks[i].numpy(), draw)
            frames = predictor(altered, fps=fps).frames[COVERED]
            blank, active = empty(frames), frames.filter(like="_active")
            differs = (active != plain[COVERED][active.columns]).to_numpy(float, na_value=np.nan)
            free = blank[[part for part, au in AUS.items() if not {*parts} & {*parts_of(au)}]]
            rows.append(
                {
                    "covering": name,
                    "hidden part empty": blank[list(parts)].to_numpy().mean(),
                    "face lost": 1 - frames["tracked"].mean(),
                    "other parts scored": 1 - free.to_numpy().mean(),
                    "their cells changed": np.nansum(differs) / max((differs >= 0).sum(), 1),
                }
            )
    table = pd.DataFrame(rows).set_index("covering")
    return pd.concat([table.groupby("covering").mean(), table.mean().to_frame("all").T]).to_string(
        float_format="{:.3f}".format
    )


def clear(predictor: Predictor, clips: Sequence[Footage]) -> str:
    """The clips as they are. A note names each one of which something is left out."""
    results = [predictor(clip.path) for clip in clips]
    blank = pd.concat(empty(result.frames) for result in results)
    notes = [f"{result.name}: {note}" for result in results for note in result.notes]
    shares = (1 - blank.assign(all=blank.any(axis=1)).mean()).round(4).to_dict()
    return "\n".join([f"Scored, of {len(blank)} frames: {shares}", *notes])


def skin(predictor: Predictor, folder: Path) -> str:
    """Uncovered faces, by the lightness (L*) of the cheeks."""
    tracker, rows = FaceTracker(), []
    for path in sorted(folder.glob("*.jpg")):
        (frame,) = open_video(path)
        x, y = track(tracker, [frame.image])[0].landmarks[0, [50, 280, 205, 425], :2].int().T
        lightness = np.asarray(Image.fromarray(frame.image).convert("LAB"))[y, x, 0].mean() / 2.55
        unseen = "unseen" if int(path.name[:3]) % 3 == 0 else "learned from"
        rows.append(empty(predictor(path).frames).assign(people=unseen, lightness=lightness))
    table = pd.concat(rows)
    table["lightness"] = pd.cut(table["lightness"], [0, 50, 65, 100])
    groups = table.groupby(["people", "lightness"], observed=True)
    return groups.sum().assign(photographs=groups.size()).to_string()


def masks(predictor: Predictor, folder: Path) -> str:
    rows = []
    for path in sorted(folder.iterdir())[::4]:
        try:
            rows.append(predictor(path).frames)
        except InputError:
            continue
    found = pd.concat(rows).query("tracked == 1")
    shares = found[["AU2_score", "AU43_score", "AU12_score"]].isna().mean().round(3).to_dict()
    return f"A face is found in {len(found)} of {len(rows)} photographs. Empty: {shares}"


def cuts(clips: Sequence[Footage]) -> str:
    """One person, then another, then the first again; and the two in tiles that swap."""
    tracker, groups, lines = FaceTracker(), defaultdict(list), []
    for clip in clips:
        if len(images := clip.read(3 * SHOT)[0]) == 3 * SHOT:
            groups[clip.path.stem.partition("-")[0], images.shape].append((clip.subject, images))
    for (source, _), own in groups.items():
        pairs = [(a, b) for (one, a), (other, b) in permutations(own, 2) if one != other]
        if not (pairs := pairs[:: 1 + len(pairs) // 40]):
            continue
        taken, found, swapped = [], [], []
        for a, b in pairs:
            (face,) = track(tracker, [*a[:SHOT], *b[SHOT : 2 * SHOT], *a[2 * SHOT :]])
            taken.append(face.tracked[SHOT : 2 * SHOT].any())
            found.append(face.tracked[2 * SHOT :].mean())
        for a, b in pairs[::4]:
            tiles = [np.hstack((a[i], b[i])[:: 1 if i < SHOT else -1]) for i in range(2 * SHOT)]
            first, _ = track(tracker, tiles, 2)
            swapped.append((first.landmarks[SHOT:, 1, 0] > a.shape[2]).float().mean())
        lines.append(
            f"{source}, {len(pairs)} pairs: the number passes on in {sum(taken)}; found again in"
            f" {np.mean(found):.1%} of frames; followed to the other tile in {np.mean(swapped):.1%}"
        )
    return "\n".join(lines)


def turns(predictor: Predictor, clips: Sequence[Footage]) -> str:
    same, worst = [], 0.0
    for images, fps in (clip.read(75) for clip in clips[::3]):
        upright, *others = (predictor(np.rot90(images, k, (1, 2)), fps=fps) for k in range(4))
        for other in others:
            columns = upright.events.columns[upright.events.columns.str.endswith("_frame")]
            same.append(other.events[["au", *columns]].equals(upright.events[["au", *columns]]))
            own, expected = (result.frames.filter(like="_score") for result in (other, upright))
            worst = max(worst, (own - expected).abs().max().max())
    return f"The same events in {sum(same)} of {len(same)} turned clips; scores within {worst:.3f}"


def light(predictor: Predictor, clips: Sequence[Footage]) -> str:
    """The clips darkened, with a sensor's noise. Blinks are compared with those in full light."""
    rng, rows = np.random.default_rng(0), []
    for images, fps in (clip.read(100) for clip in clips[::4]):
        blinks = predictor(images, fps=fps).events.query("au == 'AU45'")["apex_start_frame"]
        noise = rng.normal(0, 1.5, (*images.shape[:3], 1)).astype(np.float32)
        for exposure in (0.25, 0.15, 0.1, 0.05):
            result = predictor(
                (images * np.float32(exposure) + noise).clip(0).astype("u1"), fps=fps
            )
            seen = result.frames["AU45_score"].notna().to_numpy()
            found = result.events.query("au == 'AU45'")["apex_start_frame"].to_numpy()
            hits = sum((np.abs(found - frame) <= 2).any() for frame in blinks)
            rows.append((exposure, len(seen), seen.sum(), seen[blinks].sum(), hits, len(found)))
    columns = ["exposure", "frames", "scored", "blinks in those", "found", "reported"]
    return pd.DataFrame(rows, columns=columns).groupby("exposure").sum().to_string()


def cost(predictor: Predictor, clips: Sequence[Footage]) -> str:
    """The share of the time that goes into all of this, and into any search after the first."""
    steps = [Visibility.forward, Whitening.forward, Identity.update]
    steps += [Identity.accepts, Identity.note_steadiness]
    codes = {step.__code__ for step in [*steps, measure_pixels, find_obstacles, left_out, levelled]}
    torch.set_num_threads(1)  # The profiler follows one thread.
    predictor(clips[0].path)
    with cProfile.Profile() as searches:
        for clip in clips:
            predictor(clip.read(1)[0], fps=25)
    with cProfile.Profile() as whole:
        for clip in clips:
            predictor(clip.path)

    def seconds(profile: cProfile.Profile, *codes: CodeType) -> float:
        return sum(entry.totaltime for entry in profile.getstats() if entry.code in codes)

    total, find = sum(entry.inlinetime for entry in whole.getstats()), FaceFinder.find.__code__
    later = seconds(whole, find) - seconds(searches, find)
    return f"Judging takes {seconds(whole, *codes) / total:.1%}, later searches {later / total:.1%}"


def sections(args: argparse.Namespace) -> Iterator[tuple[str, partial[str]]]:
    predictor = Predictor()
    clips = [
        Footage(manifest.parent / row["video"], f"{manifest}:{row['subject']}")
        for manifest in args.manifests
        for row in pd.read_csv(manifest).to_dict("records")
    ]
    yield "coverings", partial(coverings, predictor, clips)
    yield "clear", partial(clear, predictor, clips)
    yield "cuts", partial(cuts, clips)
    yield "turns", partial(turns, predictor, clips)
    yield "light", partial(light, predictor, clips)
    yield "cost", partial(cost, predictor, clips[::2])
    if args.stills:
        yield "skin", partial(skin, predictor, args.stills)
    if args.masked:
        yield "masks", partial(masks, predictor, args.masked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--stills", type=Path)
    parser.add_argument("--masked", type=Path)
    parser.add_argument("--only", nargs="+")
    args = parser.parse_args()
    for name, measure in sections(args):
        if not args.only or name in args.only:
            print(f"\n{name.capitalize()}\n{measure()}", flush=True)


if __name__ == "__main__":
    main()
