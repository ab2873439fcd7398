"""Accuracy on rendered corpora, in the ways that ``aupt evaluate`` does not split it.

    python -m benchmarks.rendered groups MANIFEST [OVERRIDE...]
    python -m benchmarks.rendered poses AVATARS

``groups`` cross-validates with the starter's settings and scores by skin, sex and glasses.
``poses`` renders the same performances with the head turned, and tests the starter with no limit
on the pose.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from aupt import Evaluation, evaluate
from aupt.data import ManifestModule
from aupt.model.storage import STARTER, load_model
from tools.build_starter import SETTINGS
from tools.render.__main__ import main as render

TURNS = [(0, 0), (20, 0), (35, 0), (50, 0), (65, 0), (0, -45), (0, -30), (0, 30), (0, 45)]
CORPUS = "--style posed --subjects 6 --clips 1 --frames 150 --size 256 --seed 2"


def groups(manifest: Path, overrides: list[str]) -> None:
    evaluation = evaluate(manifest, overrides=[*SETTINGS, *overrides])
    assert isinstance(evaluation, Evaluation)
    traits = {clip.name: clip.extra for clip in ManifestModule(manifest).clips}
    columns = ["events", "auc", "f1", "event_f1", "f1_onset", "f1_apex", "f1_offset"]
    print(evaluation.scores.wide[columns].round(2).to_string())
    rows = {}
    for trait in ("skin", "sex", "glasses"):
        values = [traits[tested.name][trait] for tested in evaluation.tested]
        for value in sorted(set(values)):
            own = [t for t, its in zip(evaluation.tested, values, strict=True) if its == value]
            rows[trait, value] = replace(evaluation, tested=own).scores.wide["auc"]
    print("\nAUC by group\n" + pd.DataFrame(rows).T.round(3).to_string())


def poses(avatars: Path) -> None:
    model, rows = load_model(STARTER).select(None), {}
    model = replace(model, features=replace(model.features, max_yaw=90, max_pitch=90))
    for turn in TURNS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["AUPT_CACHE"] = scratch
            render([str(avatars), "-o", scratch, *CORPUS.split(), "--turn", *map(str, turn)])
            evaluation = evaluate(Path(scratch, "manifest.csv"), model=model)
        assert isinstance(evaluation, Evaluation)
        faces = [tested.face for tested in evaluation.tested]
        angles = np.concatenate([face.placement[face.tracked, 3:5] for face in faces])
        measured = dict(zip(("yaw read", "pitch read"), np.median(angles, 0), strict=True))
        scores = evaluation.scores.wide.loc["mean", ["tracked", "auc", "f1", "event_f1"]]
        rows[turn] = measured | scores.to_dict()
    print(pd.DataFrame(rows).T.rename_axis(["yaw", "pitch down"]).round(2).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["groups", "poses"])
    parser.add_argument("path", type=Path)
    parser.add_argument("overrides", nargs="*")
    args = parser.parse_args()
    if args.what == "groups":
        groups(args.path, args.overrides)
    else:
        poses(args.path)


if __name__ == "__main__":
    main()
