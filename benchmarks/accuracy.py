"""A model's accuracy on real people: clips, altered copies of them, and photographs.

    python -m benchmarks.accuracy MANIFEST... [--stills FOLDER] [--altered] [--model FILE]
                                  [--blendshapes PYTHON TASK]

The starter's thresholds were set on such clips, so each person is measured with those that are best
for all the others. The photographs are named like ``003-neutral.jpg`` and ``003-smiling.jpg``. Only
the numbers divisible by 3 are used, since the starter model learned from the others. PYTHON has
mediapipe==0.10.14, and TASK is Google's ``face_landmarker.task``.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from aupt import Evaluation, Predictor
from aupt.data import ManifestModule
from aupt.metrics import auc
from aupt.model.model import Model
from aupt.model.storage import open_model
from aupt.report.evaluation import TestedClip
from aupt.training.calibration import best_f1_cut
from benchmarks.phases import tested_clips, timing_table
from benchmarks.variations import ALTERATIONS, altered_corpus, held
from tools.thresholds import VIDEO_CUTS, Sweep, with_cuts

COLUMNS = ["events", "auc", "f1_act", "precision_act", "recall_act", "event_f1"]
COLUMNS += ["false_events_per_min", "f1_onset", "f1_apex", "f1_offset"]
MEANS = {
    "the expressive AUs": [f"AU{au}" for au in (1, 2, 4, 5, 6, 7, 9, 10, 12, 15, 17, 18, 26, 45)],
    "AU2, 12, 25 and 45": ["AU2", "AU12", "AU25", "AU45"],
}

Peer = Callable[[list[Path]], list[np.ndarray]] | None


def on_clips(tested: Sequence[TestedClip], manifest: Path, peer: Peer = None) -> pd.DataFrame:
    """A row of measures for each AU that both the model and the labels have."""
    evaluation = Evaluation("", tested, {}, {})
    table = evaluation.scores.wide[COLUMNS].drop("mean")
    people = np.repeat([clip.subject for clip in tested], [len(clip.time_s) for clip in tested])
    truth = {au: np.concatenate([c.coding.phases(au) for c in tested]) for au in evaluation.aus}
    table.insert(0, "people", [len(set(people[truth[au] > 0])) for au in table.index])
    if {"AU6", "AU12"} <= truth.keys():
        scores = np.concatenate([clip.face.estimates["AU6"].score for clip in tested])
        smiling = (truth["AU12"] > 0) & (truth["AU6"] >= 0) & ~np.isnan(scores)
        table.loc["AU6", "auc_in_smiles"] = auc(truth["AU6"][smiling] > 0, scores[smiling])
    if peer:
        paths = {clip.name: clip.video.path for clip in ManifestModule(manifest).clips}
        theirs = np.concatenate(peer([paths[clip.name] for clip in tested]))
        for au in table.index.intersection(theirs.dtype.names):
            known = truth[au] >= 0
            active, scores = truth[au][known] > 0, theirs[au][known]
            table.loc[au, "blendshapes_auc"] = auc(active, scores)
            table.loc[au, "blendshapes_f1"] = tuned_f1(active, scores, people[known])
    return table


def tuned_f1(active: np.ndarray, scores: np.ndarray, people: np.ndarray) -> float:
    """The F1 when each person gets the threshold that is best for all the others."""
    called = np.zeros_like(active)
    for own in (people == person for person in set(people)):
        cut = best_f1_cut(torch.from_numpy(scores[~own]), torch.from_numpy(active[~own]))
        called[own] = scores[own] >= cut
    return 2 * (called & active).sum() / (called.sum() + active.sum())


def on_stills(model: Model, folder: Path, scratch: Path, peer: Peer = None) -> str:
    """In how many photographs of each kind each AU is active, and how well smiles are ranked."""
    photographs = [path for path in sorted(folder.glob("*.jpg")) if int(path.name[:3]) % 3 == 0]
    predictor = Predictor(model, aus="all")
    rows = pd.concat([predictor(path).frames for path in photographs], ignore_index=True)
    active = rows.filter(like="_active").rename(columns=lambda name: name.split("_")[0]) == 1
    active["any default AU"] = active[list(model.select(None).aus)].any(axis=1)
    smiling = np.array(["smiling" in path.name for path in photographs])
    lines = [active.groupby(np.where(smiling, "smiling", "neutral")).mean().T.round(2).to_string()]
    strength = rows["AU12_intensity"][smiling & active["AU12"]]
    lines.append(f"Intensity of the smiles found: {strength.min():.2f} to {strength.max():.2f}")
    smiles = {"aupt": rows["AU12_score"].to_numpy()}
    if peer:
        clips = [held(photograph, scratch, seconds=0.2) for photograph in photographs]
        smiles["blendshapes"] = np.array([own["AU12"].mean() for own in peer(clips)])
    lines += [f"AU12, {name}: AUC {auc(smiling, scores):.3f}" for name, scores in smiles.items()]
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
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--stills", type=Path)
    parser.add_argument("--altered", action="store_true", help="also alter the first corpus")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--blendshapes", type=Path, nargs=2, metavar=("PYTHON", "TASK"))
    args = parser.parse_args()
    model = open_model(args.model)
    peer = args.blendshapes and partial(blendshapes, *args.blendshapes)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("AUPT_CACHE", scratch)
        sweep = None
        if args.model == "starter":
            as_trained = with_cuts(model, {au: -cut for au, cut in VIDEO_CUTS.items()}, {})
            sweep = Sweep(as_trained, args.manifests)
            print(f"The best cuts on all people: {sweep.best_cuts()}")
        for manifest in args.manifests:
            tested = sweep.held_out(manifest) if sweep else tested_clips(model, manifest)
            table = on_clips(tested, manifest, peer)
            print(f"\n{manifest.parent.name}\n{table.round(3).to_string()}")
            for name, aus in MEANS.items():
                if set(aus) - {"AU6"} <= set(table.index):  # The first starter model lacks AU6.
                    own = table.reindex(aus).filter(regex="^(blendshapes_)?(auc|f1|f1_act)$")
                    means = own.fillna({"auc": 0.5, "f1_act": 0}).mean().round(3)
                    print(f"Mean of {name}: {means.to_dict()}")
            print(timing_table(tested).round(2).to_string())
        for number, alteration in enumerate(ALTERATIONS if args.altered else ()):
            copy = altered_corpus(args.manifests[0], alteration, Path(scratch, str(number)))
            blinks = on_clips(tested_clips(model.select([45]), copy), copy).loc["AU45", "event_f1"]
            print(f"Blink event F1, {alteration}: {blinks:.3f}")
        if args.stills:
            print("\n" + on_stills(model, args.stills, Path(scratch), peer))


if __name__ == "__main__":
    main()
