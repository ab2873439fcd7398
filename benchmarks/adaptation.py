"""What adapting a model gains on people whom it was not adapted to.

    python -m benchmarks.adaptation MANIFEST [--splits N] [--people N] [--habit NAME]
                                    [--untuned] [--new AU...] [--from MODEL]

For each split, the model is adapted to some people, drawn at random, and tested on the others. An
AU counts where those show it. The scores are the F1 of the frames within events, and of events.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import aupt
from aupt.data import Clip, ManifestModule
from aupt.errors import Problems
from aupt.facs import Coding, Level, Phase, Phases, Times, find_events, frame_edges
from aupt.formats.labels.builder import CodingBuilder
from aupt.model.model import Model
from aupt.model.storage import open_model
from aupt.report.evaluation import TestedClip
from tools.thresholds import VIDEO_CUTS, with_cuts

Habit = Callable[[Coding, str, slice], Phases]
"""What a coder makes of an AU's event in some frames."""


def _strong(coding: Coding, au: str, frames: slice) -> Phases:
    """Events of the levels A to C are not coded."""
    return coding.phases(au)[frames] * (not Level.A <= coding.levels(au)[frames].max() <= Level.C)


def _apex(coding: Coding, au: str, frames: slice) -> Phases:
    """Only the apex is marked, but of a blink all."""
    phases = coding.phases(au)[frames]
    return phases if au == "AU45" else Phase.ACTIVE * np.isin(phases, (Phase.APEX, Phase.ACTIVE))


HABITS: dict[str, Habit] = {
    "none": lambda coding, au, frames: coding.phases(au)[frames],
    "strong": _strong,
    "apex": _apex,
}


@dataclass(eq=False, kw_only=True)
class Recoded(ManifestModule):
    """A manifest's clips as a coder with a habit would have labelled them."""

    habit: Habit

    def find_clips(self, problems: Problems) -> Iterable[Clip]:
        for clip in super().find_clips(problems):
            yield replace(clip, labels=partial(self._recoded, clip))

    def _recoded(self, clip: Clip, time_s: Times) -> Coding:
        assert clip.labels
        coding = clip.labels(time_s)
        builder = CodingBuilder(coding.length, coding.aus, Phase.NEUTRAL)
        for au in coding.aus:
            builder.paint(au, slice(None), coding.phases(au), coding.levels(au))
            for event in find_events(coding.phases(au)):
                builder.phases[au][event.frames] = self.habit(coding, au, event.frames)
        return builder.coding()


def tested_clips(model: Model, data: Recoded) -> Sequence[TestedClip]:
    evaluation = aupt.evaluate(data, model=model)
    assert isinstance(evaluation, aupt.Evaluation)
    return evaluation.tested


def f1_scores(tested: Sequence[TestedClip]) -> pd.DataFrame:
    """The F1 of frames and of events, for each AU that the clips show."""
    table = aupt.Evaluation("", tested, {}, {}).scores.wide.drop("mean").query("events > 0")
    return table[["f1_act", "event_f1"]].set_axis(["frames", "events"], axis=1)


def without(model: Model, aus: Sequence[str]) -> Model:
    """The model as if it had never learned some AUs: without their detectors and signals."""
    assert model.probe
    kept = model.select([au for au in model.aus if au not in aus])
    silent = [model.probe.aus.index(au) for au in aus]
    weight, bias = model.probe.weight.clone(), model.probe.bias.clone()
    weight[:, silent], bias[silent] = 0, 0
    return replace(kept, probe=replace(model.probe, weight=weight, bias=bias))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--people", type=int, help="how many to adapt to; by default half")
    parser.add_argument("--habit", choices=HABITS, default="none", help="recode the labels first")
    parser.add_argument("--from", dest="base", default="starter")
    parser.add_argument("--untuned", action="store_true", help="undo the starter's thresholds")
    parser.add_argument("--new", nargs="+", default=[], help="learn these anew, as AU4 AU12")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The model was trained on a corpus that is also named")
    base = open_model(args.base)
    if args.untuned:
        base = with_cuts(base, {au: -cut for au, cut in VIDEO_CUTS.items()}, {})
    corpus = partial(Recoded, args.manifest, habit=HABITS[args.habit], aus=args.new or None)
    tested = tested_clips(base, corpus())
    subjects, scores = sorted({clip.subject for clip in tested}), {}
    start = without(base, args.new) if args.new else base

    for split in range(args.splits):
        drawn = np.random.default_rng(split).permutation(subjects).tolist()
        size = args.people or (len(drawn) + 1) // 2
        seconds = sum(frame_edges(c.time_s)[-1] for c in tested if c.subject in drawn[:size])
        began = time.process_time()
        model = aupt.train(corpus(exclude=drawn[size:]), base=start)
        took = time.process_time() - began
        before = f1_scores([clip for clip in tested if clip.subject in drawn[size:]])
        after = f1_scores(tested_clips(model, corpus(exclude=drawn[:size])))
        scores[split] = pd.concat({"before": before, "after": after}, axis=1)
        gain = after["frames"] - before["frames"]
        print(
            f"Split {split}: {before['frames'].mean():.3f} to {after['frames'].mean():.3f}, by AU"
            f" {gain.min():+.2f} to {gain.max():+.2f}; {seconds / 60:.1f} minutes of video in"
            f" {took:.0f} s of CPU",
            flush=True,
        )

    table = pd.concat(scores, names=["split", "au"])
    print(table.groupby("au", sort=False).mean().round(2).T.to_string())
    for kind in ("frames", "events"):
        before, after = table.xs(kind, axis=1, level=1).groupby("split").mean().mean()
        saved = (after - before) / (1 - before)
        print(f"Mean F1 of {kind}: {before:.3f} to {after:.3f}, which is {saved:.0%} less error")
    gains = (table["after", "frames"] - table["before", "frames"]).groupby("split")
    print(
        f"Of {args.splits} splits, the mean rises in {(gains.mean() > 0).sum()} and falls in"
        f" {(gains.mean() < 0).sum()}. An AU falls by over 0.1 in {(gains.min() < -0.1).sum()}"
    )


if __name__ == "__main__":
    main()
