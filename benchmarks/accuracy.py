"""A model's accuracy on real people: clips, altered copies of them, and held photographs.

    python -m benchmarks.accuracy MANIFEST [--stills FOLDER] [--altered] [--model FILE]

The photographs are named ``*-neutral.jpg`` and ``*-smiling.jpg``.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd

from aupt.formats.clip import Clip
from aupt.jobs.analysis import Analyser
from aupt.model.events import EventRules
from aupt.model.model import Model
from aupt.model.storage import load_model, model_path
from aupt.report.result import Result
from aupt.training.config import load_settings
from aupt.training.evaluation import evaluate_model
from aupt.video import open_video
from benchmarks.variations import ALTERATIONS, altered_corpus, held

COLUMNS = ["events", "auc", "f1", "precision", "recall", "event_f1", "false_events_per_min"]
COLUMNS += ["f1_onset", "f1_apex", "f1_offset"]
HEADLINE = ["AU2", "AU12", "AU25", "AU45"]


def on_clips(model: Model, manifest: Path) -> pd.DataFrame:
    return evaluate_model(model, manifest, load_settings()).scores().wide[COLUMNS].drop("mean")


def on_stills(model: Model, folder: Path, scratch: Path) -> pd.DataFrame:
    """The share of the photographs of each kind in which each AU has an event."""
    analyser, checked, rows = Analyser(model, EventRules()), model.select(None).aus, []
    for photograph in sorted(folder.glob("*.jpg")):
        (result,) = analyser.analyse([Clip(photograph.stem, open_video(held(photograph, scratch)))])
        assert isinstance(result, Result)
        found = set(result.events["au"])
        row = {"kind": photograph.stem.split("-")[-1], "any checked AU": bool(found & {*checked})}
        rows.append(row | {au: au in found for au in model.aus})
    return pd.DataFrame(rows).groupby("kind").mean().T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--stills", type=Path)
    parser.add_argument("--altered", action="store_true", help="also mirror, shrink and resample")
    parser.add_argument("--model", default="starter")
    args = parser.parse_args()
    model = load_model(model_path(args.model))

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AUPT_CACHE"] = scratch
        table = on_clips(model, args.manifest)
        print(table.round(3).to_string())
        means = table.loc[table.index.intersection(HEADLINE), ["auc", "f1"]].mean()
        print(f"\nMean of {', '.join(HEADLINE)}: AUC {means['auc']:.3f}, F1 {means['f1']:.3f}\n")
        for number, alteration in enumerate(ALTERATIONS if args.altered else ()):
            copy = altered_corpus(args.manifest, alteration, Path(scratch, str(number)))
            blinks = on_clips(model.select([45]), copy).loc["AU45", "event_f1"]
            print(f"Blink event F1, {alteration}: {blinks:.3f}")
        if args.stills:
            print("\n" + on_stills(model, args.stills, Path(scratch)).round(2).to_string())


if __name__ == "__main__":
    main()
