"""What adapting a model gains on people whom it was not adapted to.

    python -m benchmarks.adaptation MANIFEST [--splits N] [--people N] [--habit NAME]
                                    [--untuned] [--new AU...] [--from MODEL]

For each split, the model is adapted to some people, drawn at random, and tested on the others. An
AU counts where those show it. The score is the F1 of the frames within events.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import aupt
from aupt.data import Clip, ManifestModule
from aupt.errors import Problems
from aupt.facs import Coding, Level, Phase, Times, find_events, frame_edges
from aupt.formats.labels.builder import CodingBuilder
from aupt.model.model import Model
from aupt.model.storage import open_model
from aupt.report.evaluation import TestedClip
from tools.thresholds import VIDEO_CUTS, with_cuts

Habit = Callable[[Coding, str, slice], bool]
"""Whether a coder marks the event of an AU in some frames."""


def _from_level(least: Level, coding: Coding, au: str, frames: slice) -> bool:
    return not Level.A <= coding.levels(au)[frames].max() < least


def _alone(coding: Coding, au: str, frames: slice) -> bool:
    """As if one action explained the other: no AU25 in a smile, and no AU1 with AU2."""
    other = {"AU25": "AU12", "AU1": "AU2"}.get(au)
    return not other or (coding.phases(other)[frames] > 0).mean() < 0.5


HABITS: dict[str, Habit] = {
    "from-C": partial(_from_level, Level.C),
    "from-D": partial(_from_level, Level.D),
    "alone": _alone,
}


@dataclass(eq=False, kw_only=True)
class Recoded(ManifestModule):
    """A manifest's clips as a coder with a habit would have labelled them."""

    habit: Habit | None = None

    def find_clips(self, problems: Problems) -> Iterable[Clip]:
        for clip in super().find_clips(problems):
            yield replace(clip, labels=partial(self._recoded, clip))

    def _recoded(self, clip: Clip, time_s: Times) -> Coding:
        coding = clip.labels(time_s)
        builder = CodingBuilder(coding.length, coding.aus, Phase.NEUTRAL)
        for au in coding.aus:
            builder.paint(au, slice(None), coding.phases(au), coding.levels(au))
            for event in find_events(coding.phases(au)):
                if self.habit and not self.habit(coding, au, event.frames):
                    builder.paint(au, event.frames, Phase.NEUTRAL)
        return builder.coding()


def frame_f1(tested: Sequence[TestedClip]) -> pd.Series:
    return aupt.Evaluation("", tested, {}, {}).scores.wide["f1_act"].drop("mean").dropna()


def without(model: Model, aus: Sequence[str]) -> Model:
    """The model as if it had never learned some AUs: without their detectors and signals."""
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
    parser.add_argument("--habit", choices=HABITS, help="recode the labels first")
    parser.add_argument("--from", dest="base", default="starter")
    parser.add_argument("--untuned", action="store_true", help="undo the starter's thresholds")
    parser.add_argument("--new", nargs="+", default=[], help="learn these anew, as AU4 AU12")
    args = parser.parse_args()
    base = open_model(args.base)
    if args.untuned:
        base = with_cuts(base, {au: -cut for au, cut in VIDEO_CUTS.items()}, {})
    corpus = partial(Recoded, args.manifest, habit=HABITS.get(args.habit), aus=args.new or None)
    tested = aupt.evaluate(corpus(), model=base).tested
    subjects, scores = sorted({clip.subject for clip in tested}), {}
    start = without(base, args.new) if args.new else base

    for split in range(args.splits):
        drawn = np.random.default_rng(split).permutation(subjects).tolist()
        size = args.people or (len(drawn) + 1) // 2
        seconds = sum(frame_edges(c.time_s)[-1] for c in tested if c.subject in drawn[:size])
        began = time.process_time()
        model = aupt.train(corpus(exclude=drawn[size:]), base=start)
        took = time.process_time() - began
        before = frame_f1([clip for clip in tested if clip.subject in drawn[size:]])
        after = frame_f1(aupt.evaluate(corpus(exclude=drawn[:size]), model=model).tested)
        scores[split] = own = pd.DataFrame({"before": before, "after": after})
        gain = own["after"] - own["before"]
        print(
            f"Split {split}: {before.mean():.3f} to {after.mean():.3f}, by AU {gain.min():+.2f}"
            f" to {gain.max():+.2f}; {seconds / 60:.1f} minutes of video in {took:.0f} s of CPU",
            flush=True,
        )

    table = pd.concat(scores, names=["split", "au"])
    print(table.groupby("au", sort=False).mean().round(2).T.to_string())
    means, gain = table.groupby("split").mean(), table["after"] - table["before"]
    before, after = means.mean()
    print(f"Mean F1 {before:.3f} to {after:.3f}: {1 - (1 - after) / (1 - before):.0%} less error")
    print(
        f"Of {args.splits} splits, the mean rises in {(means['after'] > means['before']).sum()} and"
        f" falls in {(means['after'] < means['before']).sum()}. An AU falls by over 0.1 in"
        f" {(gain.groupby('split').min() < -0.1).sum()}"
    )


if __name__ == "__main__":
    main()
