"""A model's accuracy on real people: clips, altered copies of them, and held photographs.

    python -m benchmarks.accuracy MANIFEST [--stills FOLDER] [--altered] [--model FILE]
                                  [--blendshapes PYTHON TASK]

The photographs are named ``*-neutral.jpg`` and ``*-smiling.jpg``. PYTHON has mediapipe==0.10.14,
and TASK is Google's ``face_landmarker.task``.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from aupt import Evaluation, Predictor, evaluate
from aupt.data import ManifestModule
from aupt.metrics import auc
from aupt.model.model import Model
from aupt.model.storage import open_model
from benchmarks.variations import ALTERATIONS, altered_corpus, held

COLUMNS = ["events", "auc", "f1", "precision", "recall", "event_f1", "false_events_per_min"]
COLUMNS += ["f1_onset", "f1_apex", "f1_offset"]
HEADLINE = ["AU2", "AU12", "AU25", "AU45"]

Peer = Callable[[list[Path]], list[np.ndarray]] | None


def on_clips(model: Model, manifest: Path, peer: Peer = None) -> pd.DataFrame:
    evaluation = evaluate(data := ManifestModule(manifest), model=model)
    assert isinstance(evaluation, Evaluation)
    table = evaluation.scores.wide[COLUMNS].drop("mean")
    if peer:
        theirs = peer([clip.video.path for clip in data.clips])
        for au in table.index.intersection(theirs[0].dtype.names):
            truth = np.concatenate([prediction.truth for prediction in evaluation.predictions(au)])
            scores = np.concatenate([own[au] for own in theirs])
            table.loc[au, "blendshapes_auc"] = auc(truth[truth >= 0] > 0, scores[truth >= 0])
    return table


def on_stills(model: Model, folder: Path, scratch: Path, peer: Peer = None) -> str:
    """In how many photographs of each kind each AU has an event, and how well smiles are ranked."""
    predictor, checked = Predictor(model, aus="all"), model.select(None).aus
    clips = [held(photograph, scratch) for photograph in sorted(folder.glob("*.jpg"))]
    rows, smiles = [], {"aupt": list[float]()}
    for path in clips:
        result = predictor(path)
        found = set(result.events["au"])
        rows.append(
            {"any checked AU": bool(found & {*checked})} | {a: a in found for a in model.aus}
        )
        smiles["aupt"].append(result.frames["AU12_score"].mean())
    if peer:
        smiles["blendshapes"] = [own["AU12"].mean() for own in peer(clips)]
    kinds = np.array([path.stem.split("-")[-1] for path in clips])
    lines, smiling = (
        [pd.DataFrame(rows).groupby(kinds).mean().T.round(2).to_string()],
        kinds == "smiling",
    )
    for name, scores in pd.DataFrame(smiles).items():
        bar = np.quantile(scores[~smiling], 0.9, method="higher")
        lines.append(
            f"AU12, {name}: AUC {auc(smiling, scores.to_numpy()):.3f}; the threshold that passes"
            f" 10% of the neutral ones finds {(scores[smiling] > bar).mean():.0%} of the smiles"
        )
    return "\n".join(lines)


def blendshapes(python: Path, task: Path, videos: list[Path]) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as scratch:
        script, output = Path(__file__).with_name("accuracy_peer.py"), Path(scratch, "scores.npz")
        subprocess.run(
            [python, "-P", script, task, output, *videos], check=True, capture_output=True
        )
        with np.load(output) as scores:
            return list(scores.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--stills", type=Path)
    parser.add_argument("--altered", action="store_true", help="also mirror, shrink and resample")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--blendshapes", type=Path, nargs=2, metavar=("PYTHON", "TASK"))
    args = parser.parse_args()
    model = open_model(args.model)
    peer = args.blendshapes and partial(blendshapes, *args.blendshapes)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AUPT_CACHE"] = scratch
        table = on_clips(model, args.manifest, peer)
        print(table.round(3).to_string())
        means = table.loc[table.index.intersection(HEADLINE), ["auc", "f1"]].mean()
        print(f"\nMean of {', '.join(HEADLINE)}: AUC {means['auc']:.3f}, F1 {means['f1']:.3f}\n")
        for number, alteration in enumerate(ALTERATIONS if args.altered else ()):
            copy = altered_corpus(args.manifest, alteration, Path(scratch, str(number)))
            blinks = on_clips(model.select([45]), copy).loc["AU45", "event_f1"]
            print(f"Blink event F1, {alteration}: {blinks:.3f}")
        if args.stills:
            print("\n" + on_stills(model, args.stills, Path(scratch), peer))


if __name__ == "__main__":
    main()
