"""How well a model times events, on footage whose timing is known.

    python -m benchmarks.phases [--stills FOLDER] [--labelled MANIFEST...] [--replayed MANIFEST]
                                [--model FILE] [--keep DIR]

``--stills`` morphs photographs named like ``003-neutral.jpg`` into smiles of known speeds.
``--labelled`` compares with the labelled events whose ends are sure, which may be real or rendered.
``--replayed`` plays a corpus's clips slower and faster, and compares each event with itself.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from aupt import Evaluation, Predictor, evaluate
from aupt.facs import Event, find_events, is_truncated
from aupt.metrics import match_events
from aupt.model.model import Model
from aupt.model.storage import open_model
from aupt.report.evaluation import TestedClip
from aupt.video import open_video
from benchmarks.footage import encode
from benchmarks.morphing import COURSES, morphed_corpus

MOMENTS = ["start_frame", "apex_start_frame", "apex_end_frame", "end_frame"]
SLOWER = (0.5, 4)
REPLAYED_AUS = (1, 2, 4, 12, 26)


def tested_clips(model: Model, manifest: Path) -> Sequence[TestedClip]:
    evaluation = evaluate(manifest, model=model)
    assert isinstance(evaluation, Evaluation)
    return evaluation.tested


def timing_table(tested: Sequence[TestedClip]) -> pd.DataFrame:
    """The ``measures`` of blinks, and of the other AUs. AU25 follows syllables, and is left out."""
    events = labelled_events(tested).query("au != 'AU25'")
    kinds = events.groupby(np.where(events["au"] == "AU45", "blinks", "others"))
    return pd.DataFrame({kind: measures(own) for kind, own in kinds}).T


def labelled_events(tested: Sequence[TestedClip]) -> pd.DataFrame:
    """A row for each labelled event that is whole, with its moments and those of its match."""
    rows = []
    for clip in tested:
        for au, estimate in clip.face.estimates.items():
            labelled = find_events(truth := clip.coding.phases(au))
            found = dict(match_events(labelled, estimate.events, truth >= 0).pairs)
            for event in labelled:
                if event.apex and not any(is_truncated(event, truth >= 0)):
                    pieces = sum(
                        e.start <= event.end and event.start <= e.end for e in estimate.events
                    )
                    rows.append([au, pieces, *moments(event), *moments(found.get(event))])
    return pd.DataFrame(rows, columns=["au", "pieces", *MOMENTS, *(f"found_{m}" for m in MOMENTS)])


def moments(event: Event | None) -> list[float]:
    return [event.start, *event.apex, event.end] if event and event.apex else [np.nan] * 4


def measures(events: pd.DataFrame) -> dict[str, float]:
    """The share of events found, and the errors of those that were."""
    own = events.dropna()
    true, found = own[MOMENTS].to_numpy(), own.filter(like="found_").to_numpy()
    table = {
        "events": len(events),
        "found": len(own) / len(events),
        "as one": (own["pieces"] == 1).sum() / len(events),
        "moments within 2 frames": (abs(found - true) <= 2).mean(),
    }
    true, found = (np.diff(points)[:, ::2] for points in (true, found))
    return table | {
        "r of onset": np.corrcoef(true[:, 0], found[:, 0])[0, 1],
        "r of offset": np.corrcoef(true[:, 1], found[:, 1])[0, 1],
        "median error": np.median(abs(found - true) / true.clip(1)),
        "onset error, frames": abs(found - true)[:, 0].mean(),
    }


def replayed(video: Path, slower: float, path: Path) -> Path:
    """The video at its own frame rate and another speed, with neighbouring frames blended."""
    images, time_s = zip(*((f.image, f.time_s) for f in open_video(video)), strict=True)
    whole, share = np.divmod(np.arange(0, len(images) - 1, 1 / slower), 1)
    blends = (
        (np.float32(1 - part) * images[frame] + np.float32(part) * images[frame + 1]).round()
        for frame, part in zip(whole.astype(int), share, strict=True)
    )
    shown = np.arange(len(whole)) * np.diff(time_s).mean()
    return encode(path, shown, (blend.astype(np.uint8) for blend in blends))


def growth(model: Model, manifest: Path, slower: float, folder: Path) -> Iterator[float]:
    """For each whole event that is found at both speeds, by how much its onset grows."""
    predictor = Predictor(model, aus=REPLAYED_AUS)
    for video in (manifest.parent / name for name in pd.read_csv(manifest)["video"]):
        if not (copy := folder / f"{video.stem}-{slower}.mp4").exists():
            replayed(video, slower, copy)
        plain, other = (predictor(path).events.query("truncated == 0") for path in (video, copy))
        for au, own in plain.groupby("au"):
            first, second = (
                # A slope runs from the frame before the onset to the first of the apex.
                {
                    Event(int(start / scale), int(end / scale)): apex - start + 1
                    for start, apex, _, end in table[MOMENTS].to_numpy()
                }
                for table, scale in ((own, 1), (other[other["au"] == au], slower))
            )
            known = np.ones(max(event.end for event in first | second) + 1, bool)
            for before, after in match_events([*first], [*second], known).pairs:
                yield second[after] / first[before]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stills", type=Path)
    parser.add_argument("--labelled", type=Path, nargs="+", default=[])
    parser.add_argument("--replayed", type=Path)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--keep", type=Path, help="keep the made clips here, for the next run")
    args = parser.parse_args()
    model, rows = open_model(args.model), {}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("AUPT_CACHE", str(folder))
        for course in COURSES if args.stills else ():
            if not (manifest := folder / course / "manifest.csv").exists():
                morphed_corpus(args.stills, course, manifest.parent)
            rows[f"morphed, {course}"] = timing_table(tested_clips(model, manifest))
        for manifest in args.labelled:
            rows[manifest.parent.name] = timing_table(tested_clips(model, manifest))
        if rows:
            print(pd.concat(rows).round(2).to_string())
        for slower in SLOWER if args.replayed else ():
            ratios = list(growth(model, args.replayed, slower, folder))
            quartiles = np.quantile(ratios, [0.25, 0.5, 0.75]).round(2).tolist()
            print(f"{slower} times as long: {len(ratios)} onsets grow by (quartiles) {quartiles}")


if __name__ == "__main__":
    main()
