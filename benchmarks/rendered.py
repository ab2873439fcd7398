"""A model's accuracy on rendered faces, in the ways that ``aupt evaluate`` does not split it.

    python -m benchmarks.rendered groups MANIFEST [--model FILE]
    python -m benchmarks.rendered poses AVATARS [--model FILE]

``groups`` scores a corpus of heads that the model has not seen by skin, sex and glasses, and checks
the sides of its one-sided actions. ``poses`` renders the same performances with the head turned,
and tests the model with no limit on the pose.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aupt import Evaluation, evaluate
from aupt.data import ManifestModule
from aupt.model.model import Model
from aupt.model.storage import open_model
from aupt.report.evaluation import TestedClip
from tools.render.__main__ import main as render

TURNS = [(0, 0), (20, 0), (35, 0), (50, 0), (65, 0), (0, -45), (0, -30), (0, 30), (0, 45)]
CORPUS = "--style posed --subjects 6 --clips 1 --frames 150 --size 256 --seed 2"
ONE_SIDED = 0.5


def groups(manifest: Path, model: Model) -> None:
    evaluation = evaluate(manifest, model=model)
    assert isinstance(evaluation, Evaluation)
    clips = {clip.name: clip for clip in ManifestModule(manifest).clips}
    columns = ["events", "auc", "f1", "event_f1", "f1_onset", "f1_apex", "f1_offset", "auc_level"]
    print(evaluation.scores.wide[columns].round(3).to_string())
    rows = {}
    for trait in ("skin", "sex", "glasses"):
        values = [clips[tested.name].extra[trait] for tested in evaluation.tested]
        for value in sorted(set(values)):
            own = [t for t, its in zip(evaluation.tested, values, strict=True) if its == value]
            rows[trait, value] = replace(evaluation, tested=own).scores.wide["auc"]
    print("\nAUC by group\n" + pd.DataFrame(rows).round(3).to_string())

    sides = pd.DataFrame(
        (event.au, event.peak_asymmetry, found)
        for tested in evaluation.tested
        for event, found in asymmetries(tested, clips[tested.name].video.path)
    ).set_axis(["au", "truth", "found"], axis=1)
    one_sided = sides[sides["truth"].abs() >= ONE_SIDED]
    right = (np.sign(one_sided["found"]) == np.sign(one_sided["truth"])).groupby(one_sided["au"])
    table = right.agg(["size", "mean"]).set_axis(["one-sided", "sign right"], axis=1)
    even = sides[sides["truth"].abs() < ONE_SIDED]
    table["size if one-sided"] = one_sided["found"].abs().groupby(one_sided["au"]).median()
    table["size if even"] = even["found"].abs().groupby(even["au"]).median()
    print(f"\nAsymmetry of the events that were found\n{table.round(2).to_string()}")
    print(f"The sign is right in {right.sum().sum()} of {len(one_sided)}")


def asymmetries(tested: TestedClip, video: Path) -> Iterator[tuple[Any, float]]:
    """Each labelled event with sides, and the model's asymmetry where its apex was found."""
    labels = pd.read_csv(video.parents[1] / "labels" / f"{video.stem}.csv")
    for event in labels.dropna(subset=["peak_asymmetry", "apex_start_frame"]).itertuples():
        estimate = tested.face.estimates[event.au]
        apex = slice(int(event.apex_start_frame), int(event.apex_end_frame) + 1)
        if (found := estimate.phases[apex] > 0).any() and estimate.asymmetry is not None:
            yield event, float(np.median(estimate.asymmetry[apex][found]))


def poses(avatars: Path, model: Model) -> None:
    model, rows = model.select([2, 4, 12, 25, 45]), {}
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
    parser.add_argument("--model", default="starter")
    args = parser.parse_args()
    (groups if args.what == "groups" else poses)(args.path, open_model(args.model))


if __name__ == "__main__":
    main()
